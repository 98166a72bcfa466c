from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from architectures import export
from helpers import NETWORK, SHOGI, START, game_jobs, network, player, run_jobs, search, searcher
from test_networks import outputs

from explore.errors import InputError
from explore.games.hex.rules import Hex
from explore.networks import device, loading, rounding
from explore.networks.files import NetworkFile
from explore.networks.formats.native import write_native
from explore.networks.graph import runner
from explore.networks.graph.calibration import Calibration
from explore.networks.graph.convolution import Convolution
from explore.networks.graph.int8 import Int8Convolution
from explore.networks.graph.resnet import new_resnet
from explore.networks.loading import choose_hardware, load_network

pytestmark = pytest.mark.skipif(not device.has_int8_instructions(), reason="needs AVX2")


def chosen(files, precision="auto", game=SHOGI):
    return choose_hardware(files, game, "cpu", precision)[1:]


def is_int8(loaded):
    return any(isinstance(function, Int8Convolution) for function, *_ in loaded._calls)


def too_sharp():
    """Its logits are so large that the rounding of int8 shows."""
    graph = loading.read_graph(NETWORK)
    head = next(x for x in graph.constants.values() if x.shape == (27, 32, 1, 1))
    head *= 30
    return NetworkFile.find(str(write_native(graph, Path("sharp.safetensors"))))


@pytest.mark.parametrize(
    ("name", "game"), [("default", SHOGI), ("reference", SHOGI), ("default", Hex(9))]
)
def test_auto_plays_the_bundled_networks_in_int8_with_room_to_spare(name, game):
    file = NetworkFile.find(name, game=game.name)
    assert chosen([file], game=game) == ("int8", "")
    exact, rounded = (load_network(file, game, "cpu", x) for x in ("fp32", "int8"))
    divergence, value_gap = rounding.rounding_errors(game, exact, rounded)
    assert 0 < divergence < rounding.MAX_DIVERGENCE / 1.5
    assert 0 < value_gap < rounding.MAX_VALUE_GAP / 1.25


def test_the_check_uses_no_position_of_the_calibration():
    check, calibration = (
        {x.identity() for x in rounding._positions(SHOGI, use)}
        for use in (rounding.CHECK, rounding.CALIBRATION)
    )
    assert check.isdisjoint(calibration)


def test_a_network_that_fails_the_check_is_refused_or_falls_back():
    file = too_sharp()
    with pytest.raises(InputError, match=r"sharp\.safetensors cannot play in int8: its policy"):
        chosen([file], "int8")
    assert chosen([NETWORK, file])[0] != "int8"
    assert not is_int8(load_network(file, SHOGI, "cpu", "int8"))


@pytest.mark.parametrize("shape", [(32, 62, 1, 1), (32, 32, 3, 3), (32,)])
def test_rounding_does_not_hide_a_broken_network(shape):
    graph = loading.read_graph(NETWORK)
    next(x for x in graph.constants.values() if x.shape == shape).view(-1)[0] = torch.inf
    file = NetworkFile.find(str(write_native(graph, Path("broken.safetensors"))))
    assert chosen([file])[0] != "int8"


def test_auto_leaves_int8_alone_where_it_would_gain_little(monkeypatch):
    monkeypatch.setattr(device, "_has_bf16_instructions", lambda: False)
    file = NetworkFile.find(export("model.onnx", "wide head"))
    assert chosen([file]) == chosen([]) == ("fp32", "")
    assert chosen([file], "int8") == ("int8", "")


@pytest.mark.parametrize("native", ["bf16", "fp32"])
def test_training_and_older_runs_keep_a_float_precision(monkeypatch, native):
    monkeypatch.setattr(device, "_has_bf16_instructions", lambda: native == "bf16")
    assert device.training_precision("cpu", "int8") == native
    assert device.training_precision("cpu", "fp16") == "fp16"
    assert chosen([NETWORK], "auto:bf16") == (native, "")
    assert chosen([NETWORK], "auto:fp16") == ("fp32", "")
    assert chosen([NETWORK], "auto:int8") == ("int8", "")


def test_int8_is_refused_on_a_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    with pytest.raises(InputError, match="int8 is for CPUs"):
        device.resolve("cuda", "int8")


def test_games_depend_on_neither_the_batch_nor_the_loading():
    jobs = game_jobs(player(simulations=8), player(simulations=8), 24, max_plies=8)
    expected = run_jobs(jobs, searcher(width=3, precision="int8"))
    network.cache_clear()
    loading.checked.cache_clear()
    assert run_jobs(jobs[::-1], searcher(width=64, precision="int8"))[::-1] == expected
    assert run_jobs(jobs) != expected


@pytest.mark.parametrize("activation", ["Relu", "Swish"])
def test_a_large_network_skips_padding_and_gives_the_same_outputs(monkeypatch, activation):
    monkeypatch.setattr(runner, "LARGE", 0)
    graph = new_resnet(SHOGI.shape, 2, 24, 0)
    steps = [replace(x, operator=activation) if x.operator == "Relu" else x for x in graph.steps]
    file = NetworkFile.find(str(write_native(replace(graph, steps=steps), Path("network"))))
    lane, logits, values = outputs(file, 48, precision="int8")
    assert lane.batch_size(5) == 8
    for count in (1, 5, 16, 17):
        _, some_logits, some_values = outputs(file, count, precision="int8")
        assert (some_logits == logits[:count]).all()
        assert (some_values == values[:count]).all()


@pytest.mark.parametrize(
    "options",
    [
        {"kind": "swish", "scalars": 119},
        {"kind": "rare"},
        {"kind": "se", "fixed_batch": 5},
        {"kind": "transformer"},
    ],
    ids=str,
)
def test_other_architectures_stay_close_to_fp32(options):
    file = NetworkFile.find(export("model.onnx", **options))
    assert is_int8(network(file, "cpu", "int8"))
    exact, rounded = (outputs(file, 20, precision=x)[1] for x in ("fp32", "int8"))
    assert 0 < np.abs(exact - rounded).mean() < 0.03 * exact.std(0).mean()


@pytest.mark.parametrize("low", [0, -0.3])
def test_the_largest_inputs_do_not_saturate(low):
    torch.manual_seed(0)
    layer = Convolution(torch.rand(8, 21, 3, 3) + 1, pads=[1] * 4)
    calibration = Calibration(layer, reads_bits=False)
    calibration(low + torch.rand(32, 21, 9, 9))
    form = calibration.quantized()
    x = ((255 - form.zeros) * form.steps)[:, None, None].expand(16, -1, 9, 9)
    rounded = Int8Convolution(layer, form, None, False)
    torch.testing.assert_close(rounded(16, x), layer(x), rtol=0.005, atol=0)
    assert torch.equal(rounded(16, 10 * x), rounded(16, x))  # larger ones are clipped


@pytest.mark.parametrize("algorithm", ["pgs", "pgs_unfrozen"])
def test_policy_gradient_search_adapts_as_it_does_in_fp32(algorithm):
    who = player(algorithm=algorithm, simulations=32)
    exact, rounded = (search(START, who, using=searcher(precision=x)) for x in ("fp32", "int8"))
    assert rounded.value == pytest.approx(exact.value, abs=0.02)
    assert np.abs(rounded.visits - exact.visits).sum() <= 8
