"""Starts MLflow's UI on a folder's store, for this machine only."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from explore.errors import InputError, RunError
from explore.processes import kill_descendants
from explore.reporting.credentials import without_credentials
from explore.reporting.store import (
    PRIVATE_MLFLOW,
    STORE_NAME,
    connected,
    find_experiment,
    is_chosen,
    local_uri,
    shared_uri,
)
from explore.reporting.tracking import views
from explore.reporting.tracking.tags import KEY_TAG

HOST = "127.0.0.1"


def serve(folder: Path, port: int, announce: Callable[[str], None]) -> None:
    """Runs until interrupted. `announce` gets the address once the UI answers."""
    uri, folder = shared_uri(), folder.resolve()
    if uri and uri.startswith(("http://", "https://")):
        # That server has a UI of its own.
        announce(
            f"{without_credentials(uri).partition('?')[0].rstrip('/')}/{_landing(folder, uri)}"
        )
        return
    if not uri and not (folder / STORE_NAME).is_file():
        raise InputError(f"there is no {STORE_NAME} in {folder}. Give the folder that you ran in.")
    if _is_open(port):
        raise InputError(f"port {port} is in use. Pick another with --port.")

    command = [sys.executable, "-P", "-m", "mlflow", "server", "--host", HOST, "--port", str(port)]
    options = ["--workers", "1", "--no-serve-artifacts", "--uvicorn-opts", "--log-level warning"]
    environment = server_environment(uri or local_uri(folder / STORE_NAME))
    # A healthy server logs warnings and errors too, so its log is shown only if it stops.
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(
            [*command, *options], env=environment, cwd=folder, stdout=log, stderr=log
        ) as server,
    ):
        try:
            landing = _landing(folder, uri)  # while the server starts
            while server.poll() is None and not _is_open(port):
                time.sleep(0.2)
            if server.poll() is None:
                announce(f"http://{HOST}:{port}/{landing}")
            if server.wait():
                log.seek(0)
                ending = without_credentials(log.read().decode(errors="replace"))[-1500:]
                raise RunError(f"MLflow's server stopped:\n{ending}")
        finally:
            kill_descendants(server.pid)  # on Windows, it cannot pass a stop on to its child
            server.terminate()


def _landing(folder: Path, uri: str | None) -> str:
    """The table of runs. In a folder's own store, it is the one with the latest run."""
    with connected(folder, uri) as client:
        experiment, _ = find_experiment(client)
        if not (uri or is_chosen()):
            numbers = [x.experiment_id for x in client.search_experiments()]
            for run in client.search_runs(numbers, f"tags.`{KEY_TAG}` != ''", max_results=1):
                experiment = client.get_experiment(run.info.experiment_id)
        if not experiment:
            return views.EXPERIMENTS
        saved = views.save_overview(client, experiment)
        return views.address(experiment.experiment_id, views.OVERVIEW if saved else "")


def server_environment(uri: str) -> dict[str, str]:
    # MLflow's server contacts the Docker daemon whenever it finds `docker`.
    path = [x for x in os.get_exec_path() if not shutil.which("docker", path=x or ".")]
    return {
        **os.environ,
        **PRIVATE_MLFLOW,
        "PATH": os.pathsep.join(path),
        "MLFLOW_BACKEND_STORE_URI": uri,  # not an argument, where a password would show in `ps`
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # 14 fewer processes
        "MLFLOW_ENABLE_AI_GATEWAY": "false",
    }


def _is_open(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
