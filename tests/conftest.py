import shutil

import pytest
import torch

from explore.reporting import store

torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)

    def copy_empty_store(path, create=store._create):
        """Making one takes over a second."""
        if not (empty := tmp_path_factory.getbasetemp() / "empty.db").exists():
            create(empty)
        shutil.copy(empty, path)

    monkeypatch.setattr(store, "_create", copy_empty_store)
