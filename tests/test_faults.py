import contextlib
import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from helpers import (
    EXPLORE,
    NETWORK,
    QUICK,
    Listener,
    explore,
    mlflow_client,
    records,
    report_moves_every,
    write,
)
from servers import free_port, mlflow_server, wait_until
from typer.testing import CliRunner

from explore import api
from explore.cli.main import app
from explore.errors import InputError, RunError
from explore.networks.files import NetworkFile
from explore.records.journal import Journal
from explore.reporting.store import import_mlflow, open_store
from explore.workers import local
from explore.workers.pool import Pool

MATCH = ("greedy", "alphazero", *QUICK, "games=160", "max_plies=40")
SMALL_SWEEP = ("temperature", *QUICK, "trials=10", "games=4", "confirm_games=4", "probes=16")
SHORT_OF_MEMORY = """
import torch
from explore.workers import worker
from explore.networks.evaluator import Evaluator

launch = Evaluator.launch
def launch_if_small(self, count):
    if count > 128:
        raise torch.OutOfMemoryError("CUDA out of memory")
    launch(self, count)
Evaluator.launch = launch_if_small
worker.main()
"""


def kill_workers():
    for child in psutil.Process().children():
        with contextlib.suppress(psutil.Error):
            if "explore.workers.worker" in child.cmdline():
                child.kill()


def test_a_lost_worker_is_replaced_and_its_games_are_the_same(monkeypatch, real_workers):
    expected, listener = records(api.match(*MATCH)), Listener()
    listener.after_games(2, kill_workers)
    assert records(api.match(*MATCH, fresh=True, observer=listener)) == expected
    assert "died, with exit status" in listener.messages[-1]

    monkeypatch.setattr(local, "WORKER", ("-c", SHORT_OF_MEMORY))
    assert records(api.match(*MATCH, fresh=True, observer=listener)) == expected
    assert sum("ran out of memory" in message for message in listener.messages) == 1


def test_a_stopped_run_takes_up_its_games_where_they_were(monkeypatch):
    def play(**options):
        counted.clear()
        api.selfplay("alphazero", *QUICK, "games=40", "seed=0", out="a.hcpe3", **options)
        return Path("a.hcpe3").read_bytes(), counted[0]

    def interrupt():
        raise KeyboardInterrupt

    counted, close = [], Pool.close
    monkeypatch.setattr(Pool, "close", lambda pool: (counted.append(pool.evaluations), close(pool)))
    report_moves_every(0.01, monkeypatch)
    data, evaluations = play()
    (listener := Listener()).after_games(6, interrupt)
    with pytest.raises(KeyboardInterrupt):
        play(fresh=True, observer=listener)
    before = counted[0]
    Path("a.hcpe3").unlink()
    again, after = play()
    assert again == data
    assert before > evaluations / 2
    assert before + after < 1.2 * evaluations
    assert not list(Path().rglob("unfinished.jsonl"))


def test_a_worker_that_always_dies_ends_the_run(monkeypatch):
    monkeypatch.setattr(local, "WORKER", ("-c", "raise SystemExit(7)"))
    with pytest.raises(RunError, match="exit status 7, 4 times in a row"):
        api.match(*MATCH)


def test_a_network_that_is_overwritten_mid_run_plays_no_game(real_workers):
    def overwrite():
        shutil.copy(NetworkFile.find("default").path, "own.onnx")
        kill_workers()

    shutil.copy(NETWORK.path, "own.onnx")
    (listener := Listener()).after_games(2, overwrite)
    with pytest.raises(RunError, match="has changed since the run began"):
        api.match(*MATCH, "all.network=own.onnx", observer=listener)


def test_a_full_disk_is_named_and_the_journal_resumes(monkeypatch):
    append = Journal._append

    def append_until_full(self, entry):
        if self._file.tell() > 20_000:
            self._file.write(b'{"match":"mat')
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        append(self, entry)

    with monkeypatch.context() as patch:
        patch.setattr(Journal, "_append", append_until_full)
        patch.setattr("signal.signal", lambda *_: None)
        done = CliRunner().invoke(app, ["match", *MATCH, "games=60"])
    assert (done.exit_code, "the disk is full" in done.output) == (1, True)
    pairs = [game["pair"] for game in records(api.match(*MATCH, "games=60"))]
    assert pairs == sorted([*range(30)] * 2)


def test_two_commands_share_a_new_folder_and_a_killed_one_does_not_stay_running():
    def statuses():
        return sorted(run.info.status for run in mlflow_client().search_runs(["1"]))

    endless = [
        [*EXPLORE, "match", *MATCH, "games=1000000", "max_plies=2", f"seed={seed}"]
        for seed in (1, 2)
    ]
    first, second = (subprocess.Popen(words, stderr=subprocess.DEVNULL) for words in endless)
    try:
        wait_until(
            lambda: sum(x.stat().st_size > 9000 for x in Path().glob("*/*/journal.jsonl")) == 2
        )
        first.kill()
        with pytest.raises(InputError, match="already running"):
            api.match(*MATCH, "max_plies=2", "seed=2")
        api.match(*MATCH, "games=2")
        assert statuses() == ["FINISHED", "KILLED", "RUNNING"]
        states = {run["command_line"][-1]: run["state"] for run in api.runs()["runs"]}
        assert states == {"games=2": "finished", "seed=1": "stopped", "seed=2": "running"}
    finally:
        first.kill()
        second.kill()


def test_a_teams_server_gets_everything_though_it_goes_down_mid_run(monkeypatch):
    port, listener, server = free_port(), Listener(), contextlib.ExitStack()
    (team := Path("team")).mkdir()

    def warnings():
        return [message for message in listener.messages if "MLflow" in message]

    def restart():
        wait_until(warnings)
        server.enter_context(mlflow_server(team, port))

    with server:
        uri = server.enter_context(mlflow_server(team, port))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", uri.replace("://", "://someone:hunter22@"))
        listener.after_games(2, server.close)
        listener.after_games(40, restart)
        result = api.sweep(*SMALL_SWEEP, "max_plies=10", observer=listener)

        client = import_mlflow().MlflowClient(uri)
        runs = client.search_runs([result["experiment_id"]])
        assert [run.info.status for run in runs] == ["FINISHED"] * 12
        report = client.download_artifacts(result["run_id"], "report.html", str(team))
    assert Path(report).read_bytes() == Path(result["report"]).read_bytes()
    assert [message.endswith("The run continues.") for message in warnings()] == [True]
    assert not Path("mlflow.db").exists()
    files = [path.read_bytes() for path in Path().rglob("*") if path.is_file()]
    assert not any(b"hunter22" in text for text in [*files, warnings()[0].encode()])


@pytest.mark.parametrize(
    "uri",
    [
        "http://me:hunter22%41@127.0.0.1:{}",
        "postgresql://me:hunter22@127.0.0.1:{}/db",
        "odd://me:hunter22/x@127.0.0.1:{}/db",
        "odd://127.0.0.1:{}/db?password=hunter22",
    ],
)
def test_a_store_that_cannot_be_opened_is_named_without_its_password(uri, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri.format(free_port()))
    with pytest.raises(InputError, match="cannot open the MLflow store") as caught:
        open_store()
    assert "hunter22" not in str(caught.value)


# Every Python that starts with this on its path notes each address, and reaches no outside one.
WATCH_SOCKETS = """
import os, sys

def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        address = arguments[0] if "get" in event else arguments[1][0]
        note(address)
        if address not in ("127.0.0.1", "::1", "localhost"):
            raise PermissionError(address)

def note(text):
    with open(os.environ["SOCKET_LOG"], "a", encoding="utf-8") as log:
        print(text, file=log)

sys.addaudithook(watch)
note("watching")
"""
PLAIN_VARIABLES = ("PATH", "HOME", "SYSTEMROOT", "USERPROFILE", "USERNAME", "TEMP", "KMP_AFFINITY")


def test_a_sweep_opens_no_connection_outside_tests_and_ci(real_workers):
    write("site/sitecustomize.py", WATCH_SOCKETS)
    log = Path("sockets.log").absolute()
    plain = {name: os.environ[name] for name in PLAIN_VARIABLES if name in os.environ}
    path = [str(Path("site").absolute()), *filter(None, [os.environ.get("PYTHONPATH")])]
    plain |= {"PYTHONPATH": os.pathsep.join(path), "SOCKET_LOG": str(log)}
    sizes = "trials=2", "games=2", "confirm_games=2", "probes=16", "max_plies=4", "workers=2"
    assert explore("sweep", "temperature", *sizes, env=plain).returncode == 0
    lines = log.read_text().split()
    assert lines.count("watching") >= 3
    assert set(lines) <= {"watching", "127.0.0.1", "::1", "localhost"}

    control = f"import socket; socket.socket().connect_ex(('127.0.0.1', {free_port()}))"
    subprocess.run([sys.executable, "-c", control], env=plain, check=True)
    assert log.read_text().split()[-1] == "127.0.0.1"
