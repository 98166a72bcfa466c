"""Real Dask and MLflow servers on loopback."""

import contextlib
import os
import socket
import subprocess
import sys
import tempfile
import time

import psutil

from explore.processes import kill_descendants
from explore.reporting.server import server_environment


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


def is_listening(port, host="127.0.0.1"):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@contextlib.contextmanager
def running(*command, **options):
    process = subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options
    )
    try:
        yield process
    finally:
        kill_descendants(process.pid)
        process.kill()
        process.wait()


@contextlib.contextmanager
def dask_scheduler(host="127.0.0.1"):
    port = free_port()
    addresses = "--host", host, "--port", str(port), "--dashboard-address", "127.0.0.1:0"
    with running(sys.executable, "-m", "dask", "scheduler", *addresses, "--no-dashboard"):
        wait_until(lambda: is_listening(port, host))
        yield f"tcp://{host}:{port}"


@contextlib.contextmanager
def dask_worker(scheduler, *more, host="127.0.0.1", within=(), **environment):
    """In a folder of its own, which it is given as `folder`."""
    options = "--host", host, "--dashboard-address", f"{host}:0", "--no-dashboard", "--no-nanny"
    with (
        tempfile.TemporaryDirectory() as folder,
        running(
            *(*within, sys.executable, "-m", "dask", "worker", scheduler, *options, *more),
            *("--nthreads", "1", "--local-directory", folder),
            cwd=folder,
            env=os.environ | environment,
        ) as process,
    ):
        process.folder = folder
        yield process


@contextlib.contextmanager
def mlflow_server(folder, port):
    options = "--host", "127.0.0.1", "--port", str(port), "--workers", "1"
    environment = server_environment("sqlite:///team.db")
    with running(sys.executable, "-m", "mlflow", "server", *options, cwd=folder, env=environment):
        wait_until(lambda: is_listening(port))
        yield f"http://127.0.0.1:{port}"
