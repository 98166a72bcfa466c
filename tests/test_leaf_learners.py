import json
from pathlib import Path

import numpy as np
import pytest
from helpers import explore, mlflow_client, write

from explore import api
from explore.commands.match import Match
from explore.errors import InputError
from explore.learning.recipe import plan_recipe
from explore.linear.weights import SIZE, Weights
from explore.networks.files import NetworkFile
from explore.tuning.planning import plan_sweep

TINY = ("iterations=2", "selfplay.games=12", "train.batch_games=4", "max_plies=120")
RATED = ("rating.games=2", "rating.final_games=4")


def test_training_logs_its_curves_resumes_exactly_and_leaves_a_player():
    result = api.train("tdleaf", *TINY, *RATED, workers=2)
    learned = Weights.find(result["weights"])
    assert learned.vector.any()
    for name in ("pieces.rook", "curve.elo"):
        history = mlflow_client().get_metric_history(result["run_id"], name)
        assert [point.step for point in history] == [1, 2]
    assert "Piece values" in Path(result["report"]).read_text("utf-8")
    assert Match(result["player"], "alphabeta", []).a.weights.data == learned.data

    # Cut in the middle of a batch, with every progress file left ahead of it.
    journal = Path(result["records"]).with_name("journal.jsonl")
    journal.write_text("".join(journal.read_text("utf-8").splitlines(keepends=True)[:4]))
    again = api.train("tdleaf", *TINY, *RATED, workers=1)
    assert Weights.find(again["weights"]).data == learned.data
    lines = [json.loads(line) for line in journal.read_text("utf-8").splitlines()]
    assert sum(line.get("match") == "selfplay-1" for line in lines) == 6


def test_a_learning_sweep_rates_leaf_learners_and_survives_a_wild_rate():
    result = api.sweep(
        *("pgleaf", "trials=2", "games=2", "selfplay.games=2", "train.batch_games=2"),
        *("iterations=2", "confirm_games=4", "confirm_seeds=2", "max_plies=100"),
        "params.train.learning_rate=choice(0.1, 10)",
    )
    assert len(result["recommended"]["elo_by_seed"]) == 2
    trained = Path(result["records"]).with_name("trainings").glob("*.safetensors")
    assert len({Weights.find(str(path)).data for path in trained}) > 3


def test_it_beats_zero_weights_and_meets_a_network_in_a_tournament():
    write("zero.yaml", "weights: zero")
    result = api.tournament(["zero.yaml", "alphabeta", "raw"], games=8, max_plies=200)
    assert result["ratings"][1]["elo"] > 100
    assert result["games"] == 24


def test_it_plays_as_a_usi_engine():
    commands = "usi\nisready\nposition sfen 4k4/9/4P4/9/9/9/9/9/4K4 b G 1\ngo byoyomi 9000\n"
    answer = explore("usi", "alphabeta", "search.depth=2", input=commands).stdout
    assert answer.splitlines()[-1] == "bestmove G*5b"


@pytest.mark.parametrize(
    ("plan", "words", "message"),
    [
        (
            Match,
            ["a.search.simulations=8"],
            "because search.algorithm is alphabeta",
        ),
        (Match, ["b.weights=zero"], "no effect, because search.algorithm is puct"),
        (Match, ["game=hex"], "alphabeta plays shogi"),
        (Match, ["a.weights=missing"], "there is no weights file"),
        (Match, [f"a.weights={NetworkFile.find('default').path}"], "A network goes in"),
        (Match, ["a.weights=nan.safetensors"], "not a number"),
        (plan_recipe, ["expert=greedy"], "needs search.algorithm to be alphabeta"),
        (plan_recipe, ["expert=alphabeta"], "learns nothing at T = 0"),
        (plan_recipe, ["student=greedy"], "cannot be puct"),
        (plan_recipe, ["train.epochs=2"], "because learner is pgleaf"),
        (plan_recipe, ["start=textbook", "expert.weights=zero"], "use start=zero"),
        (plan_sweep, ["params.train.epochs=choice(1, 2)"], "because learner is pgleaf"),
    ],
)
def test_bad_input_is_refused(plan, words, message):
    Weights.of("", np.full(SIZE, np.nan)).write(Path("nan.safetensors"))
    with pytest.raises(InputError, match=message):
        plan(*(("alphabeta", "greedy") if plan is Match else ("pgleaf",)), words)
