import shutil

import pytest
import torch
import warm_workers

from explore.reporting import store
from explore.workers import local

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


@pytest.fixture(scope="session")
def warm_worker():
    with warm_workers.warm_worker() as words:
        yield words


@pytest.fixture
def real_workers():
    """For a test that kills workers, or checks that none of their engines is left."""


@pytest.fixture(autouse=True)
def quick_start(request, monkeypatch):
    if warm_workers.AVAILABLE and "real_workers" not in request.fixturenames:
        monkeypatch.setattr(local, "WORKER", request.getfixturevalue("warm_worker"))
