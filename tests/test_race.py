import json
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers import Listener, mlflow_client, write

from explore import api
from explore.arena.arena import Arena
from explore.commands import estimate
from explore.config.players import player_yaml
from explore.errors import InputError, RunError
from explore.learning.racing import pace, wording
from explore.learning.racing.planning import plan_race
from explore.rating.elo import Rating
from explore.tuning.goals.strength import recipes_for
from explore.tuning.planning import plan_sweep

RECIPE = """
game: hex
board_size: 5
iterations: 3
window: 2
model: {blocks: 1, channels: 8}
expert: alphazero
expert.search.simulations: 4
selfplay: {games: 16}
train: {epochs: 1, batch_size: 64}
"""
RACE = ("r.yaml", "r.yaml", "seeds=2", "games=4", "precision=fp32", "device=cpu", "workers=1")
UNRATED = ("rating.games=0", "rating.final_games=2", *RACE[4:])


@pytest.fixture(autouse=True)
def recipe(empty_folder):
    write("r.yaml", RECIPE)


def networks(result):
    return {run["name"]: Path(run["file"]).read_bytes() for run in result["runs"]}


def test_both_sides_get_equal_compute_and_every_run_is_in_mlflow():
    result = api.race(*RACE, "a.search.simulations=12", "a.train.epochs=2", "halvings=1")
    runs = {run["name"]: run for run in result["runs"]}
    assert len(runs) == 8
    for run in runs.values():
        whole = runs[f"b-{run['pair']}"]
        assert run["seed"] == whole["seed"]
        assert run["compute"] == pytest.approx(run["share"] * whole["compute"], rel=0.15)
    assert runs["b-1"]["games"] == 48 > 2 * runs["a-1"]["games"]
    gaps = [runs[f"a-{n}"]["elo"] - runs[f"b-{n}"]["elo"] for n in (1, 2)]
    assert result["elo_by_seed"] == pytest.approx(gaps)
    assert result["elo_low"] < result["elo"] == pytest.approx(sum(gaps) / 2)
    assert result["differences"] == {"train.epochs": [2, 1], "expert.search.simulations": [12, 4]}
    parent = f"tags.mlflow.parentRunId = '{result['run_id']}'"
    children = mlflow_client().search_runs([result["experiment_id"]], parent)
    logged = sorted(child.data.metrics["elo"] for child in children)
    assert logged == pytest.approx(sorted(run["elo"] for run in runs.values()))


def test_a_run_of_a_race_trains_the_network_that_train_does():
    levers = ("restarts.share=0.5", "selfplay.full_searches=0.5", "first_simulations=0.5")
    result = api.race(*RACE, *levers, "halvings=0")
    run = result["runs"][-1]
    trained = api.train("r.yaml", *levers, *UNRATED, seed=run["seed"])
    assert Path(trained["network"]).read_bytes() == Path(run["file"]).read_bytes()
    assert (result["verdict"], result["speedup"]) == ("no_difference", None)
    assert plan_race(result["recipe"], "r.yaml", []).a.learning.settings().restarts.share == 0.5


def test_a_stopped_race_goes_on_and_takes_more_seeds():
    def stop():
        raise KeyboardInterrupt

    words = *RACE, "a.noise.epsilon=0", "halvings=0"
    (listener := Listener()).after_games(3, stop)
    with pytest.raises(KeyboardInterrupt):
        api.race(*words, observer=listener)
    resumed = api.race(*words)
    before = networks(resumed)
    grown = api.race(*words, seeds=3)
    assert (grown["run_id"], grown["seeds"], grown["looks"]) == (resumed["run_id"], 3, 2)
    assert networks(grown).items() > before.items()
    unbroken = api.race(*words, fresh=True, workers=2)
    assert networks(unbroken) == before
    assert unbroken["elo"] == resumed["elo"]
    assert json.loads(Path(unbroken["report"]).with_name("result.json").read_text("utf-8"))["runs"]


def test_runs_that_another_race_has_finished_are_copied_and_not_in_the_estimate(monkeypatch):
    def race(*words):
        listener, seconds = Listener(), []
        listener.expect = seconds.append
        return api.race(*RACE, "halvings=1", *words, observer=listener), seconds[0]

    monkeypatch.setattr(estimate, "SMALL_WORK", 0)
    monkeypatch.setattr(Arena, "seconds_a_move", lambda *_: 1000)
    first, alone = race("a.noise.epsilon=0")
    second, sharing = race("a.noise.epsilon=0.5")
    seconds = [[x["cpu_seconds"] for x in r["runs"] if x["side"] == "b"] for r in (first, second)]
    assert seconds[0] == seconds[1]
    one_run = 1000 * pace.moves_of_run(plan_race(*RACE[:2], RACE[2:]).b)
    assert (alone - sharing) / one_run == pytest.approx(2 * 1.5, abs=0.01)


def test_both_sides_are_compared_with_a_trained_start():
    write("r.yaml", RECIPE.replace("model: {blocks: 1, channels: 8}", "start: default"))
    result = api.race(*RACE, "iterations=1", "halvings=0")
    a, b = result["over_start"].values()
    assert b["elo"] == pytest.approx(-result["start_elo"])
    assert a["elo"] - b["elo"] == pytest.approx(result["elo"])
    assert all(x["elo_low"] + 100 < x["elo"] < x["elo_high"] - 100 for x in (a, b))
    assert "Against the start" in Path(result["report"]).read_text("utf-8")


@pytest.mark.parametrize(
    ("a", "b", "warned"), [(-25, -150, True), (-150, -90, True), (90, -150, False), (9, -9, False)]
)
def test_a_race_that_only_harms_its_start_says_so(a, b, warned):
    over_start = {side: Rating(x, x - 50, x + 50, 0.5) for side, x in {"a": a, "b": b}.items()}
    costs = {"cpu_seconds": {"a": 1, "b": 1}, "compute": 1, "seeds": 4, "luck": 0}
    lines = wording.details(SimpleNamespace(over_start=over_start, **costs))
    assert any("less harm" in line for line in lines) == warned


def test_a_run_that_diverges_gives_no_elo():
    wild = ("a.train.learning_rate=10", "a.train.weight_decay=10", "a.train.batch_size=2")
    with pytest.raises(RunError, match=r"A failed with seed=\d+: training diverged"):
        api.race(*RACE, *wild, "a.iterations=1", "halvings=0")


def test_a_key_that_is_set_again_changes_nothing_else():
    write("r.yaml", "expert.search.simulations: 4")
    plan = plan_race("r.yaml", "r.yaml", ["a.search.simulations=4"])
    assert plan.a.expert.fingerprint() == plan.b.expert.fingerprint()


def test_a_player_file_replaces_the_whole_expert():
    write("recommended.yaml", "temperature: {start: 2}")
    plan = plan_race("hex", "hex", ["a.expert=recommended.yaml"])
    assert (plan.a.expert.temperature.plies, plan.b.expert.temperature.plies) == (30, 10)


@pytest.mark.parametrize(
    "words",
    [["temperature", "all.network=reference"], ["noise", "game=hex"], ["boltzmann"]],
    ids=str,
)
def test_the_race_that_a_sweep_advises_is_accepted(words):
    sweep = plan_sweep(words[0], words[1:])
    write("found.yaml", player_yaml(sweep.baseline))
    a, b, *keys = recipes_for(sweep)
    plan = plan_race(a, b, [*keys, "a.expert=found.yaml", "b.expert=found.yaml"])
    assert plan.a.learners()[0].fingerprint() == sweep.baseline.fingerprint()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["hex", "expert-iteration"], "A plays .*Hex"),
        (["pgleaf", "expert-iteration"], "cannot be compared with a leaf learner's"),
        (["hex", "hex", "a.seed=1"], "both sides share it"),
        (["hex", "hex", "rating.games=4"], "rates its networks against each other"),
        (["hex", "hex", "seeds=1"], "seeds"),
        (["hex", "hex", "a.train.epoch=1"], "train.epochs"),
    ],
)
def test_bad_settings_are_refused(words, message):
    with pytest.raises(InputError, match=message):
        api.race(*words)
