import hashlib
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from architectures import export, with_external_data
from helpers import NETWORK, SHOGI, game_jobs, network, player, random_line, run_jobs, searcher

from explore.commands.match import Match
from explore.config.players import differences
from explore.errors import InputError
from explore.networks import cache
from explore.networks.evaluator import make_evaluator
from explore.networks.files import NetworkFile
from explore.networks.formats.onnx_reader import read_onnx
from explore.networks.graph.runner import Network
from explore.networks.graph.trainable import Trainable
from explore.networks.loading import read_graph

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
DEVICES = ["cpu", pytest.param("cuda:0", marks=needs_gpu)]


def outputs(file, count, device="cpu", precision="fp32"):
    evaluator = make_evaluator(network(file, device, precision), count)
    encoder = SHOGI.encoder(evaluator.planes, evaluator.scalars)
    for row in range(count):
        encoder.encode(SHOGI.position(random_line(row, row % 80)), row)
    evaluator.launch(count)
    logits, values = evaluator.collect()
    return evaluator, logits[:count, evaluator.places], values[:count]


def assert_matches_onnxruntime(file, device, precision="fp32", tolerance=1e-4, batch=20):
    evaluator, logits, values = outputs(file, 20, device, precision)
    first = evaluator.planes.transpose(0, 3, 1, 2).astype(np.float32)
    second = np.tile(evaluator.scalars[:, :, None, None], (9, 9)).astype(np.float32)
    session = onnxruntime.InferenceSession(file.path)
    for start in range(0, 20, batch):
        rows = slice(start, start + batch)
        expected = session.run(None, {"input1": first[rows], "input2": second[rows]})
        np.testing.assert_allclose(logits[rows], expected[0], atol=tolerance * 10)
        np.testing.assert_allclose(values[rows], expected[1][:, 0], atol=tolerance)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("precision", "tolerance"), [("fp32", 1e-5), ("fp16", 0.005), ("bf16", 0.04)]
)
def test_the_bundled_network_matches_onnxruntime(device, precision, tolerance):
    assert_matches_onnxruntime(NETWORK, device, precision, tolerance)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "options",
    [
        {"kind": "relu", "opset": 9},
        {"kind": "swish", "scalars": 119},
        {"kind": "rare", "opset": 13},
        {"kind": "rare", "opset": 18},
        {"kind": "se", "opset": 11},
        {"kind": "se", "fixed_batch": 5},
        {"kind": "transformer", "opset": 14},
        {"kind": "transformer", "opset": 20},
    ],
    ids=str,
)
def test_other_architectures_match_onnxruntime(device, options):
    file = NetworkFile.find(export("model.onnx", **options))
    assert_matches_onnxruntime(file, device, batch=options.get("fixed_batch", 20))
    assert_matches_onnxruntime(file, device, "bf16", 0.04, batch=options.get("fixed_batch", 20))

    # Like a CUDA graph, the meta device refuses to mix with the CPU or to be read by it.
    meta = Network(read_onnx(file.path), torch.device("meta"), torch.float16)
    inputs = (
        torch.empty(shape, dtype=torch.uint8, device="meta")
        for shape in ((64, 9, 9, 62), (64, meta.scalars))
    )
    assert [output.shape for output in meta(*inputs)] == [(64, 2187), (64,)]


def test_fp32_outputs_do_not_depend_on_the_batch():
    _, logits, values = outputs(NETWORK, 128)
    for count in (1, 16, 17, 50, 112):
        _, some_logits, some_values = outputs(NETWORK, count)
        assert (some_logits == logits[:count]).all()
        assert (some_values == values[:count]).all()


@needs_gpu
def test_overlapped_gpu_lanes_choose_the_cpus_moves():
    jobs = game_jobs(player(), player(), 200, max_plies=1)
    on_gpu = run_jobs(jobs, searcher(lanes=2, width=64, device="cuda:0"))
    same = sum(a.moves == b.moves for a, b in zip(on_gpu, run_jobs(jobs), strict=True))
    assert same >= 198  # rounding may turn a near tie


def test_files_that_cannot_play_say_why():
    with pytest.raises(InputError, match="gives 810 logits"):
        network(NetworkFile.find(export("other-game.onnx", labels=10)))
    model = onnx.load(NETWORK.path)
    model.graph.node[-1].op_type = "Mystery"
    onnx.save(model, "unknown.onnx")
    with pytest.raises(InputError, match=r"unknown\.onnx.*Mystery"):
        network(NetworkFile.find("unknown.onnx"))


def test_external_data_is_part_of_a_network():
    first, second = (with_external_data(NETWORK.path, f"v{n}/model.onnx", n) for n in (1, 2))
    assert Path(first).read_bytes() == Path(second).read_bytes()
    plan = Match("greedy", "greedy", [f"a.network={first}", f"b.network={second}"])
    assert "network" in differences(plan.a, plan.b)
    assert NETWORK.sha256 == hashlib.sha256(NETWORK.path.read_bytes()).hexdigest()

    file = plan.a.network
    Path("sent").write_bytes(file.content())
    assert (sent := NetworkFile.find("sent")).sha256 == file.sha256
    assert (outputs(sent, 4)[1] == outputs(NETWORK, 4)[1]).all()

    Path(f"{second}.data").replace(f"{first}.data")
    with pytest.raises(InputError, match="has changed since the run began"):
        read_graph(file)
    with pytest.raises(InputError, match=r"model\.onnx\.data, and there is no such file"):
        NetworkFile.find(second)


def test_a_network_with_a_constant_gather_trains_after_it_has_played():
    file = NetworkFile.find(export("model.onnx", "gather"))
    evaluator, *_ = outputs(file, 16)
    model = Trainable(read_graph(file), torch.device("cpu"))
    logits, _ = model(torch.tensor(evaluator.planes), torch.tensor(evaluator.scalars))
    logits.sum().backward()
    assert model.weights[0].grad is not None


def test_the_cache_never_returns_another_positions_moves():
    store, rng, truth, hits = cache.make_cache(40_000), np.random.default_rng(0), {}, 0
    for key in rng.integers(1, 150, 20_000).tolist():
        if (index := cache.find(store, key)) >= 0:
            start, hits = cache.ring_start(store, index), hits + 1
            assert (
                store.ring["move"][start:][: store.entries[index]["move_count"]].tolist()
                == truth[key]
            )
        else:
            truth[key] = rng.integers(
                1, 1 << 20, rng.choice([0, 30, 90, 593], p=[0.1, 0.6, 0.28, 0.02])
            ).tolist()
            start = cache.store(store, key, 0.5, len(truth[key]), cache.NOT_ENDING)
            store.ring["move"][start : start + len(truth[key])] = truth[key]
    assert 2000 < hits < 18_000
