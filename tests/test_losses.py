"""No command loses a file, a game or a secret."""

import json
import os
import shutil
import signal
import sqlite3
import sys
from pathlib import Path

import pytest
from helpers import QUICK, ROOT, Listener, mlflow_client, records, write
from servers import free_port
from typer.testing import CliRunner

from explore import api
from explore.cli.main import app
from explore.errors import InputError

SMALL = (*QUICK, "max_plies=6")
MATCH = ("greedy", "alphazero", *SMALL, "games=6")


@pytest.fixture
def command():
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    yield lambda *words: CliRunner().invoke(app, words)
    for number, handler in handlers.items():
        signal.signal(number, handler)


def selfplay(out, **keys):
    result = api.selfplay("alphazero", *SMALL, out=out, **{"games": 4} | keys)
    return result, Path(out).read_bytes()


def test_each_output_has_games_of_its_own_and_never_shrinks():
    (first, monday), (_, tuesday) = selfplay("mon.hcpe3"), selfplay("tue.hcpe3")
    assert monday != tuesday
    again, unchanged = selfplay("mon.hcpe3", games=2)
    assert (again["run_id"], again["games"], unchanged) == (first["run_id"], 4, monday)
    Path("mon.hcpe3").rename("kept.hcpe3")
    assert selfplay("mon.hcpe3")[1] != monday
    assert selfplay("copy.hcpe3", seed=first["seed"])[1] == monday


def test_an_output_has_one_writer_and_outlives_a_stop_and_a_fresh_start():
    def interfere():
        with pytest.raises(InputError, match="another run is writing"):
            selfplay("a.hcpe3", seed=5)
        raise KeyboardInterrupt

    write("a.hcpe3", "a stranger's")
    (listener := Listener()).after_games(2, interfere)
    with pytest.raises(KeyboardInterrupt):
        selfplay("a.hcpe3", fresh=True, observer=listener)
    assert selfplay("a.hcpe3")[0]["games"] == 4
    assert len(list(Path("explore-runs").iterdir())) == 1
    assert Path("a.hcpe3.replaced-1").read_text("utf-8") == "a stranger's"


def test_a_fresh_start_keeps_the_earlier_run():
    old = api.match(*MATCH)
    folder = Path(old["records"]).parent
    journal = (folder / "journal.jsonl").read_bytes()
    new = api.match(*MATCH, fresh=True)
    assert Path(f"{folder}.replaced-1", "journal.jsonl").read_bytes() == journal
    replaced = mlflow_client().get_run(old["run_id"])
    assert replaced.data.tags["explore.replaced_by"] == new["run_id"]
    assert replaced.info.run_name.endswith("(replaced)")


def test_an_export_overwrites_no_edit_and_mixes_no_runs(command):
    games = records(api.match(*MATCH))

    def export(chosen):
        write("games.jsonl", "\n".join(map(json.dumps, chosen)))
        return command("export", "kif", "games.jsonl", "--out", "out").exit_code

    assert [export(games[:2]), export(games[:4]), export(games[:2])] == [0, 0, 2]
    assert export(games[::-1]) == 2
    edited = Path("out/00002.kif").read_bytes() + b"*a good move\n"
    Path("out/00002.kif").write_bytes(edited)
    assert export(games) == 2
    assert (Path("out/00002.kif").read_bytes(), len([*Path("out").iterdir()])) == (edited, 4)


@pytest.mark.parametrize(
    "words",
    [
        "sweep temperature trials=9 games=2 confirm_games=4 probes=16",
        "train hex iterations=4 board_size=5 selfplay.games=4 rating.games=2 rating.final_games=2 "
        "model.blocks=1 model.channels=8",
    ],
)
def test_damaged_journal_lines_are_set_aside_and_played_again(words):
    name, *words = words.split()
    first = getattr(api, name)(*words, *SMALL)
    folder, games = Path(first["records"]).parent, records(first)
    lines = (folder / "journal.jsonl").read_bytes().splitlines(keepends=True)
    marks = b'"format"', b'"wave/8"', b'"trial-2"', b'"trained/2"', b'"selfplay-3"', b"final-4"
    hit = {next((n for n, line in enumerate(lines) if mark in line), 0) for mark in marks}
    damaged = [
        x.replace(b'"seconds":', b'"seconds":1') if n in hit else x for n, x in enumerate(lines)
    ]
    del damaged[max(n for n, line in enumerate(lines) if b'"pair":0' in line) - 1]
    (folder / "journal.jsonl").write_bytes(b"".join(damaged))
    (folder / "result.json").unlink()

    again = getattr(api, name)(*words, *SMALL)
    assert records(again) == games
    assert json.loads((folder / "result.json").read_text("utf-8"))["verdict"] == first["verdict"]
    assert len((folder / "damaged.jsonl").read_bytes().splitlines()) >= len(hit) - 1


def test_a_dry_run_starts_nothing_and_lists_what_a_run_would(monkeypatch):
    program = [sys.executable, "-c", "open('started', 'w')"]
    write("theirs/conf/player/own.yaml", json.dumps({"engine": {"command": program, "nodes": 1}}))
    write("theirs/s.yaml", "baseline: own\nparams: {engine.nodes: [1, 2]}")
    address = f"tcp://127.0.0.1:{free_port()}"
    api.sweep("theirs/s.yaml", dry_run=True)
    assert not list(Path().rglob("started"))
    listed = api.sweep("theirs/s.yaml", cluster=address, dry_run=True)
    assert [engine["command"] for engine in listed["would_start"]] == [program]
    assert listed["would_connect"] == [address]

    write("far.yaml", f"cluster: {address}\nparams: {{search.c_init: [1, 2]}}")
    with pytest.raises(InputError, match=r"far.yaml:1: cluster: .* command line"):
        api.sweep("far.yaml", dry_run=True)


@pytest.mark.parametrize(
    "uri",
    [
        "bob:Hunter22@127.0.0.1:{}",
        "http://127.0.0.1:{}?auth=Hunter22",
        "odd://127.0.0.1:{}/db?Hunter22",
    ],
)
def test_a_secret_in_the_stores_address_is_never_shown(uri, command, monkeypatch, caplog):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri.format(free_port()))
    shown = command("match", *MATCH).output + command("match", *MATCH, "--dry-run").output
    assert "Error" in shown
    assert "hunter22" not in (shown + caplog.text).lower()
    assert not list(Path().iterdir())


def test_a_full_disk_under_the_store_is_named(command, monkeypatch):
    def full(*_):
        raise sqlite3.OperationalError("database or disk is full")

    monkeypatch.setattr("explore.reporting.store._create", full)
    done = command("match", *MATCH)
    assert (done.exit_code, "Error: the disk is full" in done.output) == (1, True)


def test_a_stop_that_a_library_disguises_still_exits_130(command, monkeypatch):
    def interrupted_read(*_, **__):
        try:
            signal.raise_signal(signal.SIGTERM)
        except KeyboardInterrupt:
            raise ValueError("could not determine the shape") from None

    monkeypatch.setattr("explore.networks.loading.read_native", interrupted_read)
    assert command("export", "onnx", "default", "--out", "a.onnx").exit_code == 130


@pytest.mark.skipif(sys.platform != "linux", reason="other systems' names are always Unicode")
def test_names_in_shift_jis_work():
    name = os.fsdecode("水匠".encode("cp932"))
    shutil.copy(ROOT / "explore/networks/bundled/shogi.safetensors", name)
    result = api.match(write(f"{name}.yaml", ""), *MATCH[1:], f"a.network={name}")
    assert mlflow_client().get_run(result["run_id"]).info.status == "FINISHED"
