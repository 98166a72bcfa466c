import json
import re
from pathlib import Path

import pytest
from helpers import QUICK, invoke, mlflow_client, records, write

from explore import api
from explore.commands.match import Match

SMALL = (*QUICK, "games=8", "confirm_games=16", "probes=32", "max_plies=80")
TINY = (*SMALL, "all.network=reference", "games=4", "probes=16", "variety_plies=8", "max_plies=30")


def openings_of(games, match):
    return {tuple(game["opening"]) for game in games if game["match"] == match}


def test_a_sweep_from_the_command_line_to_mlflow():
    result = json.loads(invoke("sweep", "exploration", "trials=5", "--json", *SMALL).stdout)
    found, games = result["recommended"], records(result)
    assert result["games"] == len(games) == 5 * 8 + 16
    assert all(0 < trial["variety"] < 1 for trial in result["trials"])
    assert openings_of(games, "trial-0") == openings_of(games, "trial-4")
    assert openings_of(games, "trial-0").isdisjoint(openings_of(games, "confirmation-0"))
    player = Match(found["best_found_file"], "alphazero", []).a
    assert player.temperature.start == found["params"]["temperature.start"]
    assert (player.noise.alpha, player.search.simulations) == (found["params"]["noise.alpha"], 4)

    client = mlflow_client()
    runs = {
        re.split("[: ]", run.info.run_name)[0]: run
        for run in client.search_runs([result["experiment_id"]])
    }
    parent = runs.pop("sweep")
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
            "games.jsonl",
            "report.html",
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
    assert {name for trial in direct["trials"] for name in trial["opponents"]} > {"alphazero"}
    assert direct["recommended"]["params"] == extended["recommended"]["params"]
    assert len({str(trial["params"]) for trial in direct["trials"][:8]}) == 8


def test_a_range_too_narrow_to_matter_keeps_the_baseline():
    write("narrow.yaml", "params: {temperature.start: 'interval(0.999, 1.001)'}")
    done = invoke("sweep", "narrow.yaml", "trials=9", *SMALL, "confirm_games=40")
    assert "Keep alphazero: the best setting found is not clearly stronger" in done.stdout
    (result,) = Path().glob("*/*/result.json")
    assert json.loads(result.read_text("utf-8"))["verdict"] == "no_difference"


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
    assert "Dirichlet noise" in invoke("sweep").stdout
