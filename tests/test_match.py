import json
import shutil
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest
import torch
from architectures import export
from helpers import (
    EXPLORE,
    QUICK,
    SHOGI,
    WINDOWS,
    explore,
    invoke,
    mlflow_client,
    not_on_windows,
    records,
    write,
)
from servers import is_gone, wait_until

from explore import api
from explore.arena.match import FIRST_SPRT_PAIRS
from explore.errors import InputError
from explore.games.protocol import Line
from explore.networks.files import NetworkFile
from explore.rating import sprt

SIDES = {0: "black", 1: "white", None: "draw"}


def test_a_match_from_the_command_line_to_mlflow(monkeypatch):
    (folder := Path("実験 50% %20" if WINDOWS else "実験 50%? %20")).mkdir()
    monkeypatch.chdir(folder)
    strong, weak = (
        write("z.yaml", "search: {simulations: 16}"),
        write("a.yaml", "search: {algorithm: raw}"),
    )
    done = explore("match", strong, weak, "games=24", "--json")
    result = json.loads(done.stdout)
    assert "search.algorithm" in done.stderr
    assert result["elo_low"] > 0
    assert result["wins"] + result["draws"] + result["losses"] == result["games"] == 24
    assert (sum(result["pentanomial"]), result["distinct_pairs"], result["sprt"]) == (12, 12, None)

    games = records(result)
    assert [(game["pair"], game["black"]) for game in games] == [
        (n, side) for n in range(12) for side in "ab"
    ]
    assert sum(len(game["moves"]) for game in games) == result["plies"]
    assert (
        len({SHOGI.position(Line(g["start"], tuple(g["opening"]))).identity() for g in games}) == 12
    )
    assert result["wins"] == sum(
        g["result"] == ("black" if g["black"] == "a" else "white") for g in games
    )
    for game in games:
        position = SHOGI.position(Line(game["start"]))
        for move in game["opening"] + game["moves"]:
            assert position.outcome(1) is None
            position.play({position.notation(m): m for m in position.legal_moves()}[move])
        winner, reason, _ = position.outcome(320 - len(game["moves"]))
        assert (SIDES[winner], reason) == (game["result"], game["reason"])
        assert len(game["moves"]) == len(game["values"]) == len(game["visits"]) == len(game["top"])

    client = mlflow_client()
    run = client.get_run(result["run_id"])
    assert (run.info.status, run.info.run_name) == ("FINISHED", "z vs a")
    assert run.data.metrics["elo"] == result["elo"]
    assert run.data.params["a.search.simulations"] == "16"
    assert run.data.params["b.network_sha256"] == NetworkFile.find("default").sha256
    assert run.data.params["code.version"]
    assert {"games.jsonl", "report.html"} <= {
        file.path for file in client.list_artifacts(run.info.run_id)
    }

    again = invoke("match", strong, weak, "games=24")
    assert "z is stronger than a: +" in again.stdout
    assert "explore ui {0}{1}{0}".format('"' if WINDOWS else "'", Path.cwd()) in again.stdout
    assert "This run is already finished" in again.stderr
    assert len(client.search_runs([run.info.experiment_id])) == 1
    assert "a is weaker than z: -" in invoke("match", weak, strong, "games=24").stdout


def test_the_seed_alone_decides_the_games():
    def games(*words, **options):
        return records(api.match("katago", "alphazero", *QUICK, *words, **options))

    expected = games("games=24")
    assert games("games=8", "workers=2", fresh=True) == expected[:8]
    assert games("games=24", "workers=2") == expected
    assert games("games=2", "seed=1") != expected[:2]


@pytest.mark.parametrize(
    "stop", ["kill", pytest.param("terminate", marks=not_on_windows(reason="it has no SIGTERM"))]
)
def test_a_stopped_match_resumes(stop):
    words = ("match", "greedy", "alphazero", *QUICK, "games=600", "max_plies=4")
    with subprocess.Popen([*EXPLORE, *words], stderr=subprocess.DEVNULL) as process:
        while not any(path.stat().st_size > 20_000 for path in Path().glob("*/*/journal.jsonl")):
            assert process.poll() is None
            time.sleep(0.02)
        workers = psutil.Process(process.pid).children(recursive=True)
        getattr(process, stop)()
    assert process.returncode == (130 if stop == "terminate" else 1 if WINDOWS else -signal.SIGKILL)
    wait_until(lambda: all(map(is_gone, workers)), 5)
    (journal,) = Path().glob("*/*/journal.jsonl")
    journal.write_bytes(journal.read_bytes()[:-30])  # as if killed in the middle of a line

    resumed = api.match(*words[1:])
    pairs = [json.loads(line).get("pair") for line in journal.read_text().splitlines()]
    assert sorted(pair for pair in pairs if pair is not None) == list(range(300))
    assert [run.info.status for run in mlflow_client().search_runs([resumed["experiment_id"]])] == [
        "FINISHED"
    ]
    if stop == "kill":
        assert records(resumed) == records(api.match(*words[1:], fresh=True))


def test_copies_are_announced_and_are_no_evidence():
    words = ("match", "greedy", "greedy", "openings=none", "--json", *QUICK)
    two = json.loads(invoke(*words, "games=2").stdout)
    done = invoke(*words, "games=100", "seed=1")
    hundred = json.loads(done.stdout)
    assert "only 1 of the 50 pairs can be distinct" in done.stderr
    assert (hundred["games"], hundred["distinct_pairs"], hundred["elo"]) == (100, 1, 0)
    assert (hundred["elo_low"], hundred["elo_high"]) == (two["elo_low"], two["elo_high"])


def test_a_list_is_used_up_before_it_repeats():
    write("list.sfen", "\n".join(f"startpos moves {file}g{file}f" for file in "12345"))
    games = records(
        api.match("greedy", "alphazero", *QUICK, "games=20", "openings=list.sfen", "max_plies=4")
    )
    openings = [game["opening"][0] for game in games[::2]]
    assert len(set(openings[:5])) == len(set(openings[5:])) == 5
    assert {(len(game["moves"]), game["reason"]) for game in games} == {(4, "max_plies")}


def test_two_networks_meet_and_a_changed_file_is_a_new_run():
    words = ("greedy", "greedy", "b.network=model.onnx", "games=20", *QUICK)
    export("model.onnx", "swish", scalars=119)
    first = api.match(*words)
    assert first["wins"] >= 16
    shutil.copy(NetworkFile.find("default").path, "model.onnx")
    second = api.match(*words)
    assert (second["pentanomial"], second["differences"]) == ([0, 0, 10, 0, 0], {})
    assert second["run_id"] != first["run_id"]


def test_an_sprt_stops_at_the_first_pair_that_crosses_a_bound():
    result = api.match("greedy", "raw", *QUICK, "sprt.elo0=0", "sprt.elo1=50")
    assert result["sprt"] == "h1"
    played = Path(result["records"]).with_name("journal.jsonl").read_text().count('"match":"match"')
    assert result["games"] / 2 <= played <= max(FIRST_SPRT_PAIRS, result["games"])
    games, counts, llrs = records(result), [0] * 5, []
    for first, second in zip(games[::2], games[1::2], strict=True):
        points = ["white", "draw", "black"].index(first["result"]) + [
            "black",
            "draw",
            "white",
        ].index(second["result"])
        counts[points] += 1
        llrs.append(sprt.log_likelihood_ratio(counts, 0, 50))
    assert max(llrs[:-1]) < 2.9444 < llrs[-1] == pytest.approx(result["llr"])


def test_an_sprt_in_normalised_elo_with_draws_by_score():
    test = "sprt.elo0=0", "sprt.elo1=150", "sprt.elo_model=normalized"
    draws = "draw.score=300", "draw.plies=4", "draw.after=30"
    result = api.match("greedy", "raw", *QUICK, *test, *draws, "games=16")
    counts = result["pentanomial"]
    assert result["llr"] == pytest.approx(sprt.log_likelihood_ratio(counts, 0, 150, "normalized"))
    assert result["nelo"] == pytest.approx(sprt.normalized_elo(counts))
    drawn = [game for game in records(result) if game["reason"] == "adjudication"]
    assert 0 < len(drawn) == result["by_reason"]["adjudication"]["draws"] < result["games"]
    for game in drawn:
        assert len(game["moves"]) >= 30
        assert all(0.4 < value < 0.6 for value in game["values"][-4:])
    with pytest.raises(InputError, match=r"sprt\.elo1.*within ±200"):
        api.match("greedy", "raw", *test, "sprt.elo1=300")


def test_resignation_is_checked_in_games_played_out():
    result = api.match(
        "alphazero", "alphazero", *QUICK, "games=80", "resign.threshold=0.3", "resign.playout=0.5"
    )
    games = records(result)
    resigned = [game for game in games if game["reason"] == "resignation"]
    assert len(resigned) > 30
    for game in resigned:
        assert min(game["values"], default=1) >= 0.3
        assert game["result"] == ("white", "black")[len(game["moves"]) % 2]
    checked = [game for game in games if "would_resign" in game]
    false = sum(game["result"] in ("draw", game["would_resign"]) for game in checked)
    assert all(game["reason"] != "resignation" for game in checked)
    assert 0 < false < len(checked) / 2
    assert result["resignation"] == {
        "checked": len(checked),
        "false": false,
        "false_rate": false / len(checked),
    }


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["match", "missing.yaml", "greedy"], "missing.yaml"),
        (["match", "greedy", "greedy", "a.noise.epsilon=25"], "0 to 1"),
        (["match", "greedy", "greedy", "a.network=text.onnx"], "text.onnx cannot be loaded"),
        (["sweep", "temprature"], "Did you mean temperature"),
        (["sweep", "temperature", "all.network=text.onnx"], "text.onnx cannot be loaded"),
        (["ui"], "there is no mlflow.db"),
        pytest.param(
            ["match", "greedy", "greedy", "device=cuda"],
            "sees no GPU",
            marks=pytest.mark.skipif(torch.cuda.is_available(), reason="needs no GPU"),
        ),
    ],
)
def test_bad_input_exits_2_with_one_message_and_leaves_nothing(words, message):
    write("text.onnx", "not a network")
    done = explore(*words)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert message in done.stderr
    assert [path.name for path in Path().iterdir()] == ["text.onnx"]


def test_a_dry_run_prints_the_settings_and_writes_nothing():
    done = invoke("match", "greedy", "alphazero", "b.noise.alpha=0.3", "--dry-run", "--json")
    assert json.loads(done.stdout)["b"]["noise.alpha"] == 0.3
    assert not list(Path().iterdir())


def test_a_moved_folder_or_a_deleted_experiment_is_caught_up(monkeypatch):
    def play_in(folder):
        monkeypatch.chdir(folder)
        result = api.match("greedy", "alphazero", *QUICK, games=2)
        assert list(Path("mlruns", result["run_id"]).rglob("games.jsonl"))
        return result

    old, new = Path("old").absolute(), Path("new").absolute()
    old.mkdir()
    first = play_in(old)
    monkeypatch.chdir("..")
    old.rename(new)
    moved = play_in(new)
    mlflow_client().delete_experiment(moved["experiment_id"])
    assert play_in(new)["play_seconds"] == first["play_seconds"]
    assert not old.exists()


def test_multirun_checks_every_run_and_then_plays_each():
    words = (
        "match",
        "greedy",
        "alphazero",
        *QUICK,
        "games=2",
        "max_plies=2",
        "--multirun",
        "--json",
    )
    assert invoke(*words, "b.noise.epsilon=0.1,25").exit_code == 2
    assert not list(Path().iterdir())
    results = [json.loads(line) for line in invoke(*words, "seed=1,2").stdout.splitlines()]
    runs = [mlflow_client().get_run(result["run_id"]) for result in results]
    assert [run.data.params["seed"] for run in runs] == ["1", "2"]
