import cuda_stand_ins
import numpy as np
import pytest
import torch
from architectures import export
from helpers import NETWORK, SHOGI, game_jobs, network, player, run_jobs, searcher
from test_networks import DEVICES, assert_matches_onnxruntime, needs_gpu, outputs
from torch.nn import functional

from explore.learning.data.samples import Batch
from explore.learning.recorded import RecordedPass
from explore.learning.settings import TrainSettings
from explore.learning.trainer import Trainer
from explore.networks import evaluator
from explore.networks.files import NetworkFile
from explore.networks.graph import convolution
from explore.networks.graph.resnet import new_resnet
from explore.networks.graph.runner import Network
from explore.networks.loading import read_graph

SHAPES = (8, 9, 9, 62), (8, 57)


@pytest.mark.parametrize(
    ("algorithm", "games", "plies"), [("puct", 140, 2), ("puct", 2, 320), ("pgs", 2, 6)]
)
def test_two_lanes_of_graphs_play_the_cpus_games(monkeypatch, algorithm, games, plies):
    who = player(simulations=4, algorithm=algorithm)
    jobs = game_jobs(who, who, games, max_plies=plies)
    expected = run_jobs(jobs)
    cuda_stand_ins.install(monkeypatch)
    assert run_jobs(jobs, searcher(lanes=2, width=80 if games > 2 else 1)) == expected


def test_a_launch_does_not_wait(monkeypatch):
    cuda_stand_ins.install(monkeypatch)
    lane = evaluator.make_evaluator(network(), 16)
    lane.launch(16)
    lane.collect()[1][:] = 0
    lane.launch(16)
    assert not lane._outputs[1].any()
    assert lane.collect()[1].all()


@pytest.mark.parametrize("device", DEVICES)
def test_a_recorded_training_pass_learns_as_a_plain_one(monkeypatch, device):
    def trained(recorded):
        graph, rng = new_resnet(SHOGI.shape, 1, 8, 0), np.random.default_rng(0)
        trainer = Trainer(SHOGI, graph, TrainSettings(), device, "fp32")
        trainer._recorded = RecordedPass([*trainer.model.parameters()]) if recorded else None
        figures = []
        for width in (30, 64, 20, 100, 7):
            planes, scalars = (rng.integers(2, size=x, dtype=np.uint8) for x in SHAPES)
            labels, policy = rng.integers(2187, size=(8, width)), rng.dirichlet([1] * width, 8)
            batch = Batch(planes, scalars, labels, np.float32(policy), rng.random(8, np.float32))
            figures.append(trainer.step(batch, 0).tolist())
        return figures, [x.grad for x in trainer.model.parameters()]

    expected = trained(recorded=False)
    if device == "cpu":
        cuda_stand_ins.install(monkeypatch)
    torch.testing.assert_close(trained(recorded=True), expected, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("options", [{"kind": "transformer"}, {"kind": "se", "fixed_batch": 5}])
def test_other_architectures_can_be_recorded(monkeypatch, options):
    file = NetworkFile.find(export("model.onnx", **options))
    cuda_stand_ins.install(monkeypatch)
    assert_matches_onnxruntime(file, "cpu", batch=options.get("fixed_batch", 20))


@pytest.mark.parametrize("fault", [None, "wrong", "raises", "raises for large batches"])
def test_fused_kernels_are_used_only_where_they_agree(monkeypatch, fault):
    def add_relu(x, weight, z, alpha, bias, *geometry):
        if fault == "raises" or (fault == "raises for large batches" and len(x) > 2):
            raise RuntimeError("CUDNN_STATUS_NOT_SUPPORTED")
        calls.append(len(x))
        y = functional.conv2d(x, weight, bias, *geometry) + alpha * z
        return y.relu() * (1.01 if fault == "wrong" else 1)

    def relu(x, weight, *rest):
        return add_relu(x, weight, 0, 0, *rest)

    calls, (lane, logits, _) = [], outputs(NETWORK, 16)
    monkeypatch.setattr(convolution, "_onednn_runs", lambda weight: False)
    monkeypatch.setattr(convolution, "_cudnn_runs", lambda weight: True)
    monkeypatch.setattr(torch, "cudnn_convolution_add_relu", add_relu)
    monkeypatch.setattr(torch, "cudnn_convolution_relu", relu)
    fused = Network(read_graph(NETWORK), torch.device("cpu"), torch.float32)
    for _ in range(2):  # the first includes the trials
        calls.clear()
        answer, _ = fused(torch.tensor(lane.planes), torch.tensor(lane.scalars))
        torch.testing.assert_close(answer, torch.tensor(logits), atol=1e-4, rtol=0)
    assert len(calls) == (0 if fault else 8)


@needs_gpu
@pytest.mark.parametrize("activation", ["relu", "swish", "none"])
def test_a_gpu_agrees_with_its_fused_kernels(activation):
    if activation != "relu":
        pytest.importorskip("triton")
    weight, bias = (torch.randn(x, device="cuda").half() for x in ((64, 64, 3, 3), 64))
    layer = convolution.Convolution(weight, bias, activation=activation, pads=[1] * 4)
    x = torch.randn(64, 64, 9, 9, device="cuda").half().to(memory_format=torch.channels_last)
    assert layer._fused_agrees(x, None)
    assert layer._fused_agrees(x, x)
    assert layer._fused_agrees(x, x[:, :, :1, :1])
