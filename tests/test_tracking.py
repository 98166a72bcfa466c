"""What MLflow shows of a run, while it plays and afterwards."""

import json
import math
from pathlib import Path

import pytest
from helpers import QUICK, SMALL_HEX, Listener, invoke, mlflow_client, records, write
from servers import wait_until

from explore import api
from explore.commands.lifecycle import live
from explore.errors import InputError
from explore.networks.files import BUNDLED
from explore.reporting.store import import_mlflow, open_store
from explore.reporting.tracking.rows import Row

SWEEP = ("puct", *QUICK, "games=2", "confirm_games=4", "max_plies=6")


def row_of(result):
    return mlflow_client().get_run(result["run_id"])


def children_of(result):
    query = f"tags.`mlflow.parentRunId` = '{result['run_id']}'"
    rows = mlflow_client().search_runs([result["experiment_id"]], query)
    return sorted(rows, key=lambda row: row.info.run_name)


def file_of(row, name):
    return Path("mlruns", row.info.run_id, "artifacts", name)


def seconds_of(row):
    return (row.info.end_time - row.info.start_time) / 1000


def test_names_and_descriptions_tell_runs_apart():
    Path("mine.safetensors").write_bytes(BUNDLED["hex", "default"].read_bytes())
    results = [api.match("greedy", "alphazero", *QUICK, games=2, max_plies=2)]
    results.append(api.match("greedy", "alphazero", *SMALL_HEX, games=2))
    for c_init in (2, 3):  # the same words twice, for another file
        write("p.yaml", f"network: mine.safetensors\nsearch: {{c_init: {c_init}}}")
        results.append(api.match("p.yaml", "alphazero", *SMALL_HEX, games=2, seed=1))
    names = [row_of(result).info.run_name for result in results]
    assert len({*names}) == 4
    assert names[1].startswith("greedy vs alphazero (5×5 Hex, ")
    assert names[2].startswith("p vs alphazero (5×5 Hex, mine.safetensors, seed=1")

    tags, page = row_of(results[1]).data.tags, Path(results[1]["report"]).read_text("utf-8")
    conditions = "Played on 5×5 Hex, with the bundled network at 4 simulations."
    assert conditions in tags["mlflow.note.content"] and conditions in page
    assert tags["verdict"] == results[1]["verdict"]

    mlflow_client().update_run(results[1]["run_id"], name="renamed in the UI")
    extended = api.match("greedy", "alphazero", *SMALL_HEX, games=4)
    assert row_of(extended).info.run_name == "renamed in the UI"
    assert "of 4 games" in row_of(extended).data.tags["mlflow.note.content"]
    assert seconds_of(row_of(extended)) == pytest.approx(extended["play_seconds"], abs=0.002)


def test_a_bound_that_is_gone_leaves_no_stale_number():
    client = open_store()[0]
    run_id = client.create_run("1").info.run_id
    for step, high in enumerate([100, None]):  # as two starts of one run would
        curve = {"elo_low": 200 * step, "elo_high": high}
        Row(client, client.get_run(run_id)).log_metrics({step: {"curve": curve}})
    metrics = client.get_run(run_id).data.metrics
    assert metrics["curve.elo_low"] == 200 and math.isnan(metrics["curve.elo_high"])


def test_an_extended_tournament_has_one_row_for_each_pairing():
    for games in (2, 4):
        result = api.tournament(["raw", "puct", "mcs"], *SMALL_HEX, games=games)
    rows = children_of(result)
    names = [row.info.run_name.partition(" [")[0] for row in rows]
    assert names == ["puct vs mcs", "raw vs mcs", "raw vs puct"]
    assert {row.data.metrics["games"] for row in rows} == {4}
    assert len(records({"records": file_of(rows[0], "games.jsonl")})) == 4


def test_a_sweep_can_be_watched_and_extended(monkeypatch):
    def watch():
        (run,) = api.runs()["runs"]
        (row,) = mlflow_client().search_runs(["1"], "tags.`mlflow.parentRunId` IS NULL")
        wait_until(lambda: "trial-1" in file_of(row, "report.html").read_text("utf-8"))
        seen.extend([run["state"], run["progress"], row.info.status])
        seen.append(len(mlflow_client().get_metric_history(row.info.run_id, "curve.elo")))

    seen, listener = [], Listener()
    with monkeypatch.context() as patch:
        patch.setattr(live, "PAGE_SECONDS", 0)
        patch.setattr(live, "PAGE_SHARE", math.inf)
        listener.after_games(6, watch)
        api.sweep(*SWEEP, trials=2, observer=listener)
    assert seen == ["running", "Confirmation: 2/4 games", "RUNNING", 2]

    result = api.sweep(*SWEEP, trials=3)
    parent, rows, folder = row_of(result), children_of(result), Path(result["report"]).parent
    labels = [row.info.run_name.partition(":")[0] for row in rows]
    assert labels == ["confirmation-1", "trial-0", "trial-1", "trial-2"]
    assert parent.data.tags["finding"] == "keep greedy"
    for metrics in (row.data.metrics for row in [parent, *rows]):
        assert metrics["wins"] + metrics["draws"] + metrics["losses"] == metrics["games"]
    assert parent.data.metrics["total_games"] == result["games"] == 10
    assert all(0.01 < seconds_of(row) < seconds_of(parent) for row in rows)
    for trial, row in zip(result["trials"], rows[1:], strict=True):
        assert row.data.metrics["elo"] == trial["elo"]
        swept = {key[6:] for key in row.data.params if key.startswith("swept.")}
        assert swept == trial["params"].keys()

    # This goal has no variety.
    page = Path(result["report"]).read_text("utf-8")
    assert "variety" not in page.lower() and not [*folder.glob("*variety*")]
    assert page.count("<img") == 1 + len(result["effects"])

    # MLflow's files take no room of their own, and a game keeps its number in each.
    for row in [parent, *rows]:
        assert {file_of(row, name).stat().st_nlink for name in ("report.html", "games.jsonl")} == {
            2
        }
    own = records({"records": file_of(rows[2], "games.jsonl")})
    assert [records(result)[game.pop("number") - 1] for game in own] == own
    for source, out in ((folder.name, "all"), (folder / "matches/trial-1", "one")):
        invoke("export", "kif", source, "--out", out)
    assert sorted(path.name for path in Path("one").iterdir()) == ["00003.kif", "00004.kif"]
    assert Path("one/00004.kif").read_bytes() == Path("all/00004.kif").read_bytes()


def test_a_trained_network_is_logged_with_its_run():
    tiny = "iterations=1", "selfplay.games=2", "model.blocks=1", "model.channels=8"
    result = api.train("hex", *SMALL_HEX, *tiny, "rating.games=0", "rating.final_games=2")
    assert file_of(row_of(result), "network.safetensors").samefile(result["network"])
    (output,) = row_of(result).outputs.model_outputs
    model = mlflow_client().get_logged_model(output.model_id)
    loaded = import_mlflow().onnx.load_model(model.artifact_location)
    assert loaded.SerializeToString() == Path(result["onnx"]).read_bytes()
    api.delete(Path(result["report"]).parent)
    assert not [path for path in Path("mlruns").rglob("*") if path.is_file()]


def test_the_environment_chooses_the_experiment(monkeypatch):
    words = "raw", "raw", "game=hex", "board_size=5", "workers=1", "games=2"
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "佐藤's runs")
    named = api.match(*words)
    assert mlflow_client().get_experiment(named["experiment_id"]).name == "佐藤's runs"
    monkeypatch.delenv("MLFLOW_EXPERIMENT_NAME")
    assert api.resume(Path(named["report"]).parent)["run_id"] == named["run_id"]

    number = mlflow_client().create_experiment("other", Path("elsewhere").absolute().as_uri())
    monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", number)
    assert api.match(*words)["experiment_id"] == number
    (stored,) = Path("elsewhere").rglob("result.json")
    assert json.loads(stored.read_text("utf-8"))["experiment_id"] == number
    monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", "77")
    with pytest.raises(InputError, match="MLFLOW_EXPERIMENT_ID: there is no experiment '77'"):
        api.match(*words)
