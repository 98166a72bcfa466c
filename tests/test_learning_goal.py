import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import QUICK, records, write

from explore import api
from explore.errors import InputError
from explore.learning.racing.checkpoint import Checkpoint
from explore.learning.recipe import plan_recipe
from explore.tuning.parameters import Scale
from explore.tuning.surrogate.model import Problem, Trial
from explore.tuning.surrogate.rated import RatedModel
from explore.tuning.surrogate.space import Space

SMALL = """
goal: learning
game: hex
board_size: 5
start: random
iterations: 2
model: {blocks: 1, channels: 16}
train: {epochs: 2, batch_size: 64, learning_rate: 0.01}
confirm_halvings: 0
params:
"""


def test_a_recipe_that_learns_is_confirmed_over_one_that_does_not():
    write("s.yaml", SMALL + "  train.learning_rate: [0.000001, 0.02]")
    result = api.sweep(
        *("s.yaml", *QUICK, "train.learning_rate=0.000001", "selfplay.games=60"),
        *("trials=2", "trial_compute=0.5", "games=24", "confirm_games=160", "confirm_seeds=4"),
    )
    found = result["recommended"]
    assert (result["advice_for"], result["verdict"]) == ("training", "better")
    assert len(found["elo_by_seed"]) == 4
    assert plan_recipe(found["recipe"], []).learning.settings().train.learning_rate == 0.02


def test_trials_get_equal_compute_and_a_lost_network_is_trained_again():
    keys = "  search.simulations: [2, 8]\n  iterations: [2, 3]\n  train.epochs: interval(0.5, 3)"
    write("s.yaml", SMALL + keys)
    words = ("s.yaml", *QUICK, "selfplay.games=24", "games=4", "confirm_games=4", "confirm_seeds=2")
    result = api.sweep(*words, trials=3)
    assert {trial["params"]["search.simulations"] for trial in result["trials"]} == {2, 8}
    folder = Path(result["report"]).with_name("trainings")
    work = [Checkpoint.read(path).work for path in folder.glob("*.zip")]
    assert len(work) == 4 + 3 + 2 * 2
    assert work == pytest.approx([np.mean(work)] * len(work), rel=0.12)

    games, network = records(result)[:12], (folder / "trial-0.safetensors").read_bytes()
    shutil.rmtree(folder)
    assert records(api.sweep(*words, trials=3))[:12] == games
    assert (folder / "trial-0.safetensors").read_bytes() == network


def test_the_model_estimates_luck_and_finds_the_hill():
    rng, space = np.random.default_rng(0), Space(dict.fromkeys("xy", Scale(0, 1)))
    points = rng.random((64, 2))
    elo = 300 - 1500 * ((points - [0.3, 0.7]) ** 2).sum(1) + rng.normal(0, 90, len(points))
    trials = [Trial(dict(zip("xy", point, strict=True)), [], None) for point in points]
    model = RatedModel(Problem(space, None, luck=40), trials, elo.tolist(), 0)
    assert model.luck == pytest.approx(90, rel=0.3)
    assert model.best() / 100 == pytest.approx([0.3, 0.7], abs=0.15)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["temperature", "train.epochs=2"], "train.epochs: .* because goal is tradeoff"),
        (["temperature", "params.train.td_lambda=0,1"], "because goal is tradeoff"),
        (["temperature", "goal=learning", "model.blocks=2"], "size is that of `start`"),
        (["temperature", "goal=learning", "params.selfplay.games=1,2"], "selfplay.games"),
    ],
)
def test_bad_settings_are_refused(words, message):
    with pytest.raises(InputError, match=message):
        api.sweep(*words)
