import os
import shutil

import pytest
import reused_workers
import torch

from explore.reporting import store
from explore.workers import local

os.environ["MLFLOW_HTTP_TCP_KEEPALIVE"] = "false"  # Wine 8 refuses its socket options

torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("TRACKING_URI", "EXPERIMENT_NAME", "EXPERIMENT_ID"):
        monkeypatch.delenv(f"MLFLOW_{name}", raising=False)

    def copy_empty_store(path, create=store._create):
        """Making one takes over a second."""
        if not (empty := tmp_path_factory.getbasetemp() / "empty.db").exists():
            create(empty)
        shutil.copy(empty, path)

    monkeypatch.setattr(store, "_create", copy_empty_store)


@pytest.fixture
def real_workers():
    """For a test that kills workers, or looks at their environment or at how they end."""


@pytest.fixture(autouse=True)
def quick_start(request, monkeypatch):
    if "real_workers" not in request.fixturenames:
        monkeypatch.setattr(local, "WorkerProcess", reused_workers.start_worker)


def pytest_sessionfinish():
    reused_workers.end_all()
