"""The Optuna study, as Optuna's own tools see it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import QUICK

from explore import api
from explore.tuning.parameters import Choice, Scale
from explore.tuning.study import Tuner
from explore.tuning.surrogate.model import Duel, Problem, Trial
from explore.tuning.surrogate.space import Space

READ = """
import json, sys, optuna
study = optuna.load_study(study_name=sys.argv[1], storage=sys.argv[2])
assert "explore" not in sys.modules
print(json.dumps([[x.state.name, x.params, x.value, x.user_attrs] for x in study.trials]))
"""
SPACE = Space({"plies": Scale(2, 40, step=2, whole=True), "kind": Choice(("a", "b", None))})


def test_optuna_alone_opens_the_study_which_the_journal_rebuilds():
    words = ("temperature", *QUICK, "game=hex", "board_size=5", "sampler=tpe", "trials=10")
    sizes = {"games": 4, "confirm_games": 4, "probes": 16}
    first = api.sweep(*words, **sizes)
    Path(first["report"]).with_name("study.db").write_text("damaged")
    result = api.sweep(*words, **sizes)
    assert result["trials"] == first["trials"]
    stored = subprocess.check_output([sys.executable, "-c", READ, *result["study"].values()])
    for (state, params, elo, attrs), trial in zip(
        json.loads(stored), result["trials"], strict=True
    ):
        assert (state, params, elo) == ("COMPLETE", trial["params"], trial["elo"])
        assert (attrs["variety"], attrs["elo_error"] > 0) == (trial["variety"], True)


def proposals(sampler, path=None, lead=0):
    tuner, seen = Tuner(Problem(SPACE, 0.5), seed=0, games=100, sampler=sampler), []
    if path:
        tuner.store_in(path, "test")
    for _ in range(2):
        wave = []
        for params, (opponent,) in tuner.propose_wave(1):
            duel = Duel(opponent, [20, 0, 20, 0, params["plies"] + lead])
            wave.append(Trial(params, [duel], 1 - params["plies"] / 50))
            seen.append(params)
        tuner.tell(wave)
    tuner.close()
    return seen


@pytest.mark.parametrize("sampler", ["explore", "tpe", "gp", "random"])
def test_every_sampler_repeats_itself_and_keeps_to_the_steps(sampler):
    seen = proposals(sampler)
    assert seen == proposals(sampler, Path("study.db"))
    assert {params["plies"] for params in seen} <= set(range(2, 42, 2))
    assert seen[:8] != seen[8:]


def test_a_stored_study_that_disagrees_with_the_journal_is_corrected():
    proposals("explore", Path("study.db"), lead=-2)
    assert proposals("explore", Path("study.db"), lead=50) == proposals("explore", lead=50)
    stored = subprocess.check_output([sys.executable, "-c", READ, "test", "sqlite:///study.db"])
    assert [attrs["duels"][0][1][4] > 50 for *_, attrs in json.loads(stored)] == [True] * 16
