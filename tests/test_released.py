"""What release 0.1.0 stored must open, resume, grow and export."""

import json
import os
from pathlib import Path

import pytest
from helpers import mlflow_client, not_on_windows, records
from released import FINISHED, KILLED, UNTRUSTED, unpack
from typer.testing import CliRunner

from explore.cli.main import app

MAY_DIFFER = {"play_seconds", "effects", "front", "gain_from_doubling"}  # time, and the model's
UPGRADES = {"bf16": ("b.search.algorithm=puct", "~b.training")}  # as the changelog says


@pytest.fixture(autouse=True)
def folders(empty_folder, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    unpack()
    names = json.loads(Path("folders.json").read_text("utf-8"))
    return {name: Path("explore-runs", folder).absolute() for name, folder in names.items()}


def run(command, *more):
    done = CliRunner().invoke(app, [*command.split(), *more, "--json"], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)


def assert_holds(new, old):
    """All that was stored is still there. Later releases may add to it."""
    if isinstance(old, dict):
        for key in old.keys() - MAY_DIFFER:
            assert_holds(new[key], old[key])
    elif isinstance(old, list):
        for now, then in zip(new, old, strict=True):
            assert_holds(now, then)
    elif isinstance(old, str):
        assert new.replace(os.sep, "/") == old
    else:
        assert new == pytest.approx(old)


@pytest.mark.parametrize(
    ("name", "larger"),
    [
        ("match", "games=10"),
        ("bf16", None),
        ("sweep", "trials=10"),
        ("tournament", "games=6"),
        ("selfplay", "games=6"),
        ("network", "iterations=3"),
        ("weights", "iterations=2"),
    ],
)
def test_a_finished_run_gives_its_result_and_grows(name, larger, folders):
    folder = folders[f"finished {name}"]
    stored = json.loads((folder / "result.json").read_text("utf-8"))
    journal, games = (folder / "journal.jsonl").read_bytes(), records(stored)
    result = run(FINISHED[name], *UPGRADES.get(name, ()))
    assert_holds(result, stored)
    assert records(result) == games
    if larger:
        grown = run(FINISHED[name], larger)
        assert grown["run_id"] == stored["run_id"]
        assert grown["games"] > stored["games"]
        assert games[0] == records(grown)[0]
    assert (folder / "journal.jsonl").read_bytes().startswith(journal)
    client = mlflow_client()
    assert client.get_run(stored["run_id"]).info.status == "FINISHED"
    assert "report.html" in [file.path for file in client.list_artifacts(stored["run_id"])]


def test_a_learning_sweep_of_one_round_is_still_shown(folders):
    folder = folders["finished learning"]
    assert_holds(run(f"runs show {folder.name}"), json.loads((folder / "result.json").read_bytes()))


@pytest.mark.parametrize("name", KILLED)
def test_a_killed_run_ends_as_an_unbroken_one_did(name, folders):
    result = run(KILLED[name])
    assert Path(result["records"]).parent == folders[f"killed {name}"]
    games, unbroken = records(result), records({"records": f"unbroken/{name}.jsonl"})
    # A sweep's waves that were not yet planned are planned by today's tuner.
    planned = 8 * 4 if name == "sweep" else None
    assert (len(games), games[:planned]) == (len(unbroken), unbroken[:planned])


@not_on_windows(reason="the stored engine is a shell script")
@pytest.mark.parametrize("name", UNTRUSTED)
def test_a_run_whose_identity_left_out_files_is_played_again(name, folders):
    old = folders[f"untrusted {name}"]
    files = {path: path.read_bytes() for path in old.iterdir()}
    assert Path(run(UNTRUSTED[name])["records"]).parent != old
    assert files == {path: path.read_bytes() for path in old.iterdir()}


def test_games_networks_and_weights_still_export_and_play(folders):
    for name in ("finished match", "finished sweep", "untrusted engine"):
        assert CliRunner().invoke(app, ["export", "kif", str(folders[name])]).exit_code == 0
        games = records({"records": folders[name] / "games.jsonl"})
        assert len(list(folders[name].glob("kif/*.kif"))) == len(games)
    network = folders["finished network"] / "network.safetensors"
    words = ["export", "onnx", str(network), "--out", "new.onnx", "game=hex", "board_size=5"]
    assert CliRunner().invoke(app, words).exit_code == 0
    assert Path("new.onnx").read_bytes() == network.with_suffix(".onnx").read_bytes()
    learned = str(folders["finished weights"] / "player.yaml")
    advised = str(folders["finished sweep"] / "recommended.yaml")
    assert run("match", learned, advised, "games=2", "max_plies=4", "workers=1")["games"] == 2
