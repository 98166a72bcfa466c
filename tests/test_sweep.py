import json
from pathlib import Path

import numpy as np
import pytest
from helpers import QUICK, explore, mlflow_client, records, write

from explore import api
from explore.commands.match import Match
from explore.rating.elo import score_of
from explore.tuning.effects import effects_of, front_of, gain_from_doubling
from explore.tuning.gaussian_process import GaussianProcess
from explore.tuning.model import Trial
from explore.tuning.parameters import Choice, Scale
from explore.tuning.space import Space
from explore.tuning.study import Tuner

SMALL = (*QUICK, "games=8", "confirm_games=16", "probes=32", "max_plies=80")
TINY = (*SMALL, "all.network=reference", "games=4", "probes=16", "variety_plies=8")


def openings_of(games, match):
    return {tuple(game["opening"]) for game in games if game["match"] == match}


def test_a_sweep_from_the_command_line_to_mlflow():
    result = json.loads(explore("sweep", "exploration", "trials=5", "--json", *SMALL).stdout)
    found, games = result["recommended"], records(result)
    assert result["games"] == len(games) == 5 * 8 + 16
    assert all(0 < trial["variety"] < 1 for trial in result["trials"])
    assert openings_of(games, "trial-0") == openings_of(games, "trial-4")
    assert openings_of(games, "trial-0").isdisjoint(openings_of(games, "confirmation-0"))
    player = Match(found["best_found_file"], "alphazero", []).a
    assert player.temperature.start == found["params"]["temperature.start"]
    assert (player.noise.alpha, player.search.simulations) == (found["params"]["noise.alpha"], 4)

    client = mlflow_client()
    runs = {run.info.run_name: run for run in client.search_runs([result["experiment_id"]])}
    parent = runs.pop("sweep exploration")
    assert parent.data.metrics["elo"] == runs["confirmation-0"].data.metrics["elo"] == found["elo"]
    assert "elo_against_variety.png" in {
        file.path for file in client.list_artifacts(result["run_id"])
    }
    assert len(runs) == 6
    for run in runs.values():
        assert (run.info.status, run.data.tags["mlflow.parentRunId"]) == (
            "FINISHED",
            result["run_id"],
        )
        assert [file.path for file in client.list_artifacts(run.info.run_id)] == [
            "games.csa",
            "games.jsonl",
        ]
    trial = result["trials"][3]
    assert runs["trial-3"].data.metrics["temperature.start"] == trial["params"]["temperature.start"]


def test_an_extended_sweep_equals_a_direct_one_and_confirms_afresh():
    short = api.sweep("noise", "trials=3", *TINY)
    first_openings = openings_of(records(short), "confirmation-0")
    extended = api.sweep("noise", "trials=10", *TINY)
    assert extended["run_id"] == short["run_id"]
    assert len(first_openings | openings_of(records(extended), "confirmation-1")) == 16
    assert api.sweep("noise", "trials=10", *TINY) == extended
    direct = api.sweep("noise", "trials=10", *TINY, "workers=2", fresh=True)
    assert direct["trials"] == extended["trials"]
    assert direct["recommended"]["params"] == extended["recommended"]["params"]
    assert len({str(trial["params"]) for trial in direct["trials"][:8]}) == 8


def test_a_range_too_narrow_to_matter_keeps_the_baseline():
    write("narrow.yaml", "params: {temperature.start: 'interval(0.999, 1.001)'}")
    done = explore("sweep", "narrow.yaml", "trials=16", *SMALL, "confirm_games=100")
    assert "Keep alphazero: the best setting found is not clearly stronger" in done.stdout
    (result,) = Path().glob("*/*/result.json")
    assert json.loads(result.read_text())["verdict"] == "no_difference"


@pytest.mark.parametrize(
    ("goal", "verdict"), [("tradeoff", "no_difference"), ("strength", "better")]
)
def test_strength_bought_with_variety_is_better_only_for_strength(goal, verdict):
    write("hot.yaml", "temperature: {start: 50, plies: 200}\nsearch: {algorithm: raw}")
    write("cold.yaml", "baseline: hot.yaml\nparams: {temperature.start: 'interval(0.01, 0.1)'}")
    result = api.sweep(
        "cold.yaml",
        f"goal={goal}",
        "trials=2",
        "games=4",
        "confirm_games=40",
        "probes=32",
        workers=1,
    )
    assert result["recommended"]["elo_low"] > 0
    assert result["verdict"] == verdict


def test_sweeps_are_listed():
    assert "Dirichlet noise" in explore("sweep").stdout


def tune(parameters, elo, variety, least_variety, waves=5):
    rng, tuner = np.random.default_rng(0), Tuner(Space(parameters), least_variety, seed=0)
    for _ in range(waves):
        for params in tuner.propose_wave():
            game = [1 - score_of(elo(params)), 0, score_of(elo(params))]
            tuner.tell(
                Trial(
                    params, rng.multinomial(100, np.convolve(game, game)).tolist(), variety(params)
                )
            )
    return tuner.recommend(variety)


def test_the_tuner_finds_a_peak_and_what_matters():
    def elo(params):
        return 100 * (params["kind"] == "good") - 60 * np.log10(params["rate"] / 0.01) ** 2

    parameters = {
        "rate": Scale(1e-4, 1.0, log=True),
        "kind": Choice(("bad", "good", "worse")),
        "idle": Scale(1, 9, step=1, whole=True),
    }
    best, model = tune(parameters, elo, lambda _: 0.5, None)
    assert elo(best) > 85
    effects = effects_of(model, best)
    assert effects["rate"].elo_span > effects["kind"].elo_span > 2 * effects["idle"].elo_span
    assert effects["kind"].as_good == ["good"]
    assert effects["rate"].as_good[0] < 0.01 < effects["rate"].as_good[1]
    _, early = tune(parameters, elo, lambda _: 0.5, None, waves=1)
    assert gain_from_doubling(early) > gain_from_doubling(model)


def test_the_tuner_buys_variety_where_it_is_cheap():
    def variety(params):
        return (params["cheap"] + params["dear"]) / 2

    parameters = {"cheap": Scale(0.0, 1.0), "dear": Scale(0.0, 1.0)}
    best, model = tune(parameters, lambda p: 200 - 50 * p["cheap"] - 300 * p["dear"], variety, 0.7)
    assert (best["cheap"], best["dear"]) == pytest.approx((1, 0.4), abs=0.05)
    front = front_of(model)
    assert (
        np.diff([point.variety for point in front]).min()
        > 0
        > np.diff([p.elo for p in front]).max()
    )


def test_the_surrogate_interpolates_and_its_two_views_agree():
    rng = np.random.default_rng(0)
    points, elsewhere = rng.random((40, 2)), rng.random((30, 2))

    def truth(x):
        return 0.5 + 0.2 * np.sin(3 * x[:, 0]) * x[:, 1]

    model = GaussianProcess(points, truth(points), np.full(40, 1e-6), np.zeros(2, bool), rng)
    (mean, deviation), (joint_mean, covariance) = model.marginal(elsewhere), model.joint(elsewhere)
    assert mean == pytest.approx(truth(elsewhere), abs=0.01)
    assert mean == pytest.approx(joint_mean) == model.mean(elsewhere)
    assert deviation == pytest.approx(np.sqrt(covariance.diagonal()))
