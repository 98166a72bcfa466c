"""Time limits, estimates, and confirming at another size than the trials'."""

import itertools
import json
import re
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from helpers import QUICK, SHOGI, mlflow_client, player, records, report_moves_every

from explore import api
from explore.arena import deadline, pace
from explore.arena.arena import Arena
from explore.cli import progress
from explore.errors import InputError

HEX = (*QUICK, "game=hex", "board_size=5")
SWEEP = ("temperature", *HEX, "trials=3", "games=4", "probes=16", "confirm_games=4")


def pairs_played(result):
    lines = Path(result["records"]).with_name("journal.jsonl").read_text("utf-8").splitlines()
    return [entry["match"] for entry in map(json.loads, lines) if "games" in entry]


def test_a_larger_confirmation_replays_no_trial():
    small = api.sweep(*SWEEP)
    deep = api.sweep(*SWEEP, "confirm.search.simulations=16")
    long = api.sweep(*SWEEP, "confirm_games=12")
    assert small["trials"] == deep["trials"] == long["trials"]
    assert small["run_id"] == deep["run_id"] == long["run_id"]
    assert pairs_played(long)[6:] == [f"confirmation-{n}" for n in (0, 0, 1, 1, *[2] * 6)]
    assert [x["recommended"]["looks"] for x in (small, deep, long)] == [1, 1, 2]
    assert "at 16 simulations" in deep["conditions"] != deep["trial_conditions"]
    assert deep["recommended"]["variety"] != small["recommended"]["variety"]

    again = api.sweep(*SWEEP, "confirm.search.simulations=16")
    assert (again["recommended"], pairs_played(again)) == (deep["recommended"], pairs_played(long))
    assert max(visits for game in records(again)[-4:] for visits in game["visits"]) > 4
    player = yaml.safe_load(Path(again["recommended"]["file"]).read_text("utf-8"))
    assert player["search"]["simulations"] == 16
    assert (
        mlflow_client().get_run(again["run_id"]).data.metrics["elo"] == again["recommended"]["elo"]
    )


def test_a_sweep_for_strength_measures_no_variety():
    result = api.sweep(*SWEEP, "goal=strength")
    journal = Path(result["records"]).with_name("journal.jsonl").read_text("utf-8")
    assert (result["recommended"]["variety"], result["front"]) == (None, [])
    assert '"probes"' not in journal.partition("\n")[2]


def test_a_match_reports_variety_on_request():
    result = api.match("greedy", "alphazero", *HEX, games=2, probes=64)
    assert result["variety"]["a"] == 0 < result["variety_error"]["b"] < 2 * result["variety"]["b"]


@pytest.mark.parametrize("guess", [0.6, 1, 1.6])
def test_a_match_fills_its_time_though_the_first_guess_is_off(guess, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(deadline.time, "monotonic", lambda: clock[0])
    arena = SimpleNamespace(tail_games=12, journal=SimpleNamespace(result=lambda *_: None))

    def play_to(pairs, played=[0]):  # noqa: B006
        clock[0] += 0.5 * (pairs - played[0] + 6) * (pairs > played[0])
        played[0] = pairs
        return SimpleNamespace(pairs=pairs)

    deadline.Deadline(600).fill(arena, "match", 10**6, 0.5 * guess, play_to)
    assert 560 < clock[0] < 600


@pytest.mark.parametrize("words", [("match", "greedy", "alphazero", *HEX), ("sweep", *SWEEP)])
def test_a_run_with_a_time_limit_repeats_at_the_size_that_fitted(words, monkeypatch):
    left = itertools.chain([0.2, 0.2], itertools.repeat(0))
    monkeypatch.setattr(deadline.Deadline, "left", lambda _: next(left))
    first = getattr(api, words[0])(*words[1:], time_limit="10m")
    monkeypatch.setattr(deadline.Deadline, "left", lambda _: 600)
    assert getattr(api, words[0])(*words[1:], time_limit="600s") == first


def test_a_dry_run_estimates_more_time_for_more_games():
    few, many = (api.match("greedy", "raw", *HEX, games=n, dry_run=True) for n in (2, 10**6))
    assert 0 < 10 * few["estimated_seconds"] < many["estimated_seconds"]


@pytest.mark.parametrize(
    "words", [("race", "hex-small", "hex-small"), ("sweep", "hex-small-learning")]
)
def test_training_is_timed_with_a_network_of_the_recipes_size(monkeypatch, words):
    timed = []

    def seconds_a_move(_, players):
        timed.append(players[0].network.path)
        return len(players[0].network.content()) * 1e-6

    monkeypatch.setattr(Arena, "seconds_a_move", seconds_a_move)
    small, large = (
        getattr(api, words[0])(*words[1:], f"model.channels={n}", dry_run=True) for n in (16, 64)
    )
    assert large["estimated_seconds"] > 8 * small["estimated_seconds"]
    assert not any(path.exists() for path in timed)


def test_the_pace_of_many_engines_leaves_out_their_starts(monkeypatch):
    clock, running = [0.0], set()

    def play(jobs):
        """A start takes 5 seconds, a move 0.01, and two engines stay for the next games."""
        wanted = {x.name for job in jobs for x in job.players}
        clock[0] += 5 * len(wanted - running) + 0.01 * sum(job.stop_after for job in jobs)
        running.clear()
        running.update(sorted(wanted)[:2])
        return [SimpleNamespace(moves=range(job.stop_after)) for job in jobs]

    monkeypatch.setattr(pace, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    monkeypatch.setattr(pace, "_games_in_progress", lambda _play, _game, count, _: [()] * count)
    engines = [replace(player(algorithm="usi"), name=name) for name in "abcdefg"]
    assert pace.seconds_a_move(play, SHOGI, engines, 2, 320) == pytest.approx(0.01)


def test_a_log_counts_moves_until_the_first_pair_ends(monkeypatch, capsys, real_workers):
    monkeypatch.setattr(progress, "LOG_SECONDS", -1)
    report_moves_every(-1, monkeypatch)
    with progress.shown() as observer:
        api.match("greedy", "alphazero", *HEX, "games=4", observer=observer)
    lines = [x for x in capsys.readouterr().err.splitlines() if x.startswith("Playing:")]
    counts = [int(found[1]) for x in lines if (found := re.search(r"(\d+) moves so far", x))]
    assert counts == sorted(counts)
    assert 9 <= counts[-1] <= 4 * 25
    assert all("0/4 games" in x for x in lines[: len(counts)])
    assert all(" =" in x for x in lines[len(counts) :])


def test_a_log_shows_progress_while_variety_is_measured(monkeypatch, capsys):
    monkeypatch.setattr(progress, "LOG_SECONDS", -1)
    with progress.shown() as observer:
        api.sweep(*SWEEP, observer=observer)
    lines = capsys.readouterr().err.splitlines()
    for stage in ("Measuring variety:", "Trials", "Measuring variety on new"):
        assert any(x.startswith(stage) and " probes" in x for x in lines)


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("time_limit=20", "time_limit: give a time with its unit"),
        ("time_limit=1s", "10s or more"),
        ("confirm.temperature.start=1", "it is swept"),
        ("confirm.search.depth=2", "confirm.search.depth: it would have no effect"),
        ("confirm.search.simulation=2", "Did you mean"),
    ],
)
def test_bad_sizes_are_refused(word, message):
    with pytest.raises(InputError, match=message):
        api.sweep("temperature", word)


def test_durations():
    assert [deadline.parse_duration(x) for x in ("90s", "1.5 H", "1h30m")] == [90, 5400, 5400]
    assert [*map(deadline.duration_text, (9, 200, 5400))] == ["9 s", "3 min 20 s", "1 h 30 min"]
