"""A verdict claims only what the games show."""

import json
import math
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from helpers import QUICK, invoke, mlflow_client, write

from explore import api
from explore.errors import RunError
from explore.rating import sprt
from explore.rating.elo import rate
from explore.rating.tally import Ending, PairResult, Tally

# With `Crash` on, it dies whenever it has White. Otherwise it plays the first legal move.
ENGINE = """
import sys, cshogi
board, crash = cshogi.Board(), False
for line in sys.stdin:
    word, _, rest = line.strip().partition(" ")
    if word == "usi":
        print("option name Crash type check default false\\nusiok")
    elif word == "setoption":
        crash = rest.endswith("true")
    elif word == "isready":
        print("readyok")
    elif word == "position":
        board.set_position(rest)
    elif word == "go":
        if crash and board.move_number == 14:
            sys.exit(1)
        print("bestmove", cshogi.move_to_usi(next(iter(board.legal_moves))))
    sys.stdout.flush()
"""
TINY = (*QUICK, "games=4", "probes=16", "variety_plies=8")


def crashing_player():
    write("engine.py", ENGINE)
    engine = {"command": [sys.executable, "engine.py"], "nodes": 1, "options": {"Crash": True}}
    return write("crashing.yaml", json.dumps({"engine": engine}))


def test_wins_by_a_crash_are_counted_and_earn_no_verdict():
    write("s.yaml", f"baseline: {crashing_player()}\nparams: {{engine.options.Crash: ['false']}}")
    sizes = "trials=1 games=2 confirm_games=24 probes=16 variety_plies=1 max_plies=2 workers=1"
    result = api.sweep("s.yaml", "goal=strength", *sizes.split())
    found = result["recommended"]
    assert (found["elo_low"] > 0, result["verdict"]) == (True, "no_difference")
    assert (found["forfeits"], result["forfeits_by_player"]) == (12, {"a": 0, "b": 13})
    assert "crashing lost 13 games by forfeit" in Path(result["report"]).read_text("utf-8")
    assert mlflow_client().get_run(result["run_id"]).data.metrics["forfeits_by_player.b"] == 13


def test_a_tournament_has_no_winner_by_crashes():
    words = ("a.engine.options.Crash=false", "games=24", "max_plies=2", "workers=1")
    result = api.tournament([crashing_player()] * 2, *words)
    assert result["ratings"][1]["elo_high"] < 0
    assert (result["strongest"], list(result["forfeits_by_player"].values())) == (None, [0, 12])


def test_a_verdict_and_an_sprt_stand_when_the_other_pairs_agree():
    def judged(played):
        tally, crash = Tally(), (Ending.FORFEIT, Ending.PLAYED)
        for number in range(100):
            tally.add(PairResult((2, 2), 1, -number, crash))
            tally.add(PairResult(played[number % len(played)], 1, 1 + number))
        return tally.verdict(), sprt.judge(tally, 0, 30, 0.05, 0.05)[1]

    assert judged([(2, 2), (2, 0)]) == ("better", "h1")
    assert judged([(2, 2), (0, 0), (2, 0), (2, 0)]) == ("no_difference", "undecided")


def test_equal_players_are_seldom_called_different_however_often_a_run_is_extended():
    rng, runs = np.random.default_rng(0), 3000
    counts = rng.multinomial(200, [0.25, 0, 0.5, 0, 0.25], (runs, 11))
    for looks in (counts.cumsum(axis=1), counts):  # a match adds games; a sweep confirms afresh
        wrong = np.array(
            [
                [rate(x, look).verdict != "no_difference" for look, x in enumerate(run, 1)]
                for run in looks.tolist()
            ]
        )
        assert 0.035 < wrong[:, 0].mean() < 0.06
        assert wrong.any(axis=1).mean() < 0.09


def test_an_extended_match_has_a_wider_interval_than_a_direct_one():
    words = ("greedy", "raw", *QUICK, "game=hex", "board_size=5")
    assert api.match(*words, games=20)["confidence"] == 0.95
    extended, direct = api.match(*words, games=40), api.match(*words, games=40, fresh=True)
    assert extended["pentanomial"] == direct["pentanomial"]
    assert extended["elo_low"] < direct["elo_low"]
    assert (extended["looks"], direct["looks"]) == (2, 1)


def test_a_match_says_when_the_limit_drew_its_games():
    done = invoke("match", "greedy", "raw", *QUICK, "max_plies=2", "games=20")
    assert "20 of the 20 games were drawn at the move limit" in done.stdout.split("\n")[1]


def test_a_sweep_that_keeps_the_baseline_recommends_the_baseline():
    words = ("temperature", *TINY, "trials=12", "confirm_games=2", "game=hex", "board_size=5")
    result = api.sweep(*words)
    found, baseline = result["recommended"], result["baseline"]["params"]
    assert (result["verdict"], result["advice_for"]) == ("no_difference", "play")
    advised, rejected = (
        yaml.safe_load(Path(found[key]).read_text("utf-8"))["temperature"]["start"]
        for key in ("file", "best_found_file")
    )
    assert advised == baseline["temperature.start"] != rejected
    assert rejected == found["params"]["temperature.start"]
    logged = mlflow_client().get_run(result["run_id"]).data
    assert logged.tags["verdict"] == "no_difference"
    assert logged.metrics["recommended.temperature.start"] == advised
    assert "about play only" in Path(result["report"]).read_text("utf-8")

    trials = result["trials"]
    curves = [[point["elo"] for point in result["front"]]]
    for key, effect in result["effects"].items():
        tried = [trial["params"][key] for trial in [*trials, found]]
        assert (effect["values"][0], effect["values"][-1]) == (min(tried), max(tried))
        curves.append(effect["elo"])
    elo = [trial["elo"] for trial in trials]
    assert min(elo) - 1e-6 <= min(map(min, curves)) <= max(map(max, curves)) <= max(elo) + 1e-6
    assert {x["variety"] for x in result["front"]} <= {trial["variety"] for trial in trials}


def test_a_run_that_diverges_is_a_failed_trial():
    write(
        "s.yaml",
        "goal: learning\ngame: hex\nboard_size: 5\nstart: random\nmodel: {blocks: 1, channels: 8}\n"
        "train: {epochs: 6, batch_size: 4, weight_decay: 10}\nselfplay: {games: 8}\n"
        "iterations: 1\nconfirm_halvings: 0\n"
        "params: {train.learning_rate: [0.001, 10]}",
    )
    words = ("s.yaml", *TINY, "trials=2", "confirm_games=4", "confirm_seeds=2")
    result = api.sweep(*words)
    by_rate = {trial["params"]["train.learning_rate"]: trial for trial in result["trials"]}
    assert (by_rate[10]["failed"], by_rate[10]["elo"], result["failed_trials"]) == (True, None, 1)
    assert math.isfinite(by_rate[0.001]["elo"])
    assert result["recommended"]["params"] == {"train.learning_rate": 0.001}
    assert "1 trial failed" in Path(result["report"]).read_text("utf-8")
    with pytest.raises(RunError, match="the baseline failed"):
        api.sweep(*words, "train.learning_rate=10")
