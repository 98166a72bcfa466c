import json
import os
import shutil
from pathlib import Path

import pytest
import torch
from helpers import NETWORK, SHOGI, Listener
from typer.testing import CliRunner

from explore import api
from explore.cli.main import app
from explore.networks import nvidia
from explore.networks.loading import choose_hardware

no_gpu = pytest.mark.skipif(torch.cuda.is_available(), reason="needs a GPU that torch cannot use")


@pytest.fixture
def unusable_gpu(monkeypatch):
    monkeypatch.setattr(nvidia, "gpus_installed", lambda: ["GeForce X, 8192 MiB, 470.1"])
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


@no_gpu
def test_the_doctor_measures_names_an_unused_gpu_and_tells_no_secret(unusable_gpu, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "http://bob:SECRET@localhost")
    shutil.copy(NETWORK.path, "mine.onnx")
    done = CliRunner().invoke(app, ["doctor", "mine.onnx", "--json"], catch_exceptions=False)
    found = json.loads(done.stdout)
    assert (done.exit_code, found["network"]) == (1, "mine.onnx")
    (problem,) = found["problems"]
    assert "GeForce X" in problem
    assert found["versions"]["torch"] == torch.__version__
    (chosen,) = (check for check in found["precisions"] if check["is_auto"])
    assert chosen["positions_a_second"] > 0 <= chosen["policy_kl"] < 0.003
    assert not any(x in done.output for x in ("SECRET", "bob", Path.cwd().name))


@no_gpu
@pytest.mark.parametrize(
    ("cuda", "hidden", "remedy"),
    [(None, False, "CPUs only"), ("13.0", False, "Update the driver"), ("13.0", True, "Unset")],
)
def test_a_run_says_why_a_gpu_is_not_used(cuda, hidden, remedy, unusable_gpu, monkeypatch):
    monkeypatch.setattr(torch.version, "cuda", cuda)
    monkeypatch.setattr(os, "environ", os.environ | {"CUDA_VISIBLE_DEVICES": ""} if hidden else {})
    assert remedy in choose_hardware([NETWORK], SHOGI, "auto", "fp32")[2]
    assert not choose_hardware([NETWORK], SHOGI, "cpu", "fp32")[2]


def test_every_run_names_its_device():
    words = "games=2", "max_plies=2", "device=cpu", "precision=fp32"
    api.match("raw", "raw", *words, observer=(listener := Listener()))
    assert "Playing on cpu in fp32, with 1 worker." in listener.messages
