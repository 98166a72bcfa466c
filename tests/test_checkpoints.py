"""Weight files, against a plain forward pass over the same tensors."""

import os
from pathlib import Path

import cshogi
import numpy as np
import pytest
import torch
from helpers import SHOGI, network, random_line, write
from plain_puct import features
from test_networks import outputs
from torch.nn import functional

from explore.commands.match import Match
from explore.errors import InputError
from explore.networks.files import NetworkFile

WIDTH = 8


def random_weights(stem, policy):
    shapes = {f"{name}.weight": (WIDTH, *shape) for name, shape in stem.items()}
    shapes |= {f"blocks.{n}.conv{k}.weight": (WIDTH, WIDTH, 3, 3) for n in (0, 1) for k in (1, 2)}
    shapes |= {f"{name}.weight": (27, WIDTH, 1, 1) for name in (policy, "value_conv1")}
    shapes |= {"policy_bias.bias": (2187,), "value_fc1.weight": (4, 2187), "value_fc1.bias": (4,)}
    shapes |= {"value_fc2.weight": (1, 4), "value_fc2.bias": (1,)}
    torch.manual_seed(0)
    weights = {name: torch.randn(shape) / 9 for name, shape in shapes.items()}
    for norm in ("norm1", "value_norm1", *(f"blocks.{n}.bn{k}" for n in (0, 1) for k in (1, 2))):
        for part in ("weight", "bias", "running_mean", "running_var"):
            weights[f"{norm}.{part}"] = torch.rand(27 if norm == "value_norm1" else WIDTH) + 0.1
        weights[f"{norm}.num_batches_tracked"] = torch.tensor(5)
    return weights


DLSHOGI = random_weights({"l1_1_1": (62, 3, 3), "l1_1_2": (62, 1, 1), "l1_2": (57, 1, 1)}, "policy")


def forward(weights, stem_inputs, policy, act):
    def conv(x, name):
        return functional.conv2d(x, weights[f"{name}.weight"], padding="same")

    def norm(x, name):
        parts = ("running_mean", "running_var", "weight", "bias")
        return functional.batch_norm(x, *(weights[f"{name}.{part}"] for part in parts))

    def linear(x, name):
        return functional.linear(x, weights[f"{name}.weight"], weights[f"{name}.bias"])

    x = act(
        norm(
            sum(conv(torch.tensor(planes)[None], name) for name, planes in stem_inputs.items()),
            "norm1",
        )
    )
    for block in ("blocks.0", "blocks.1"):
        y = act(norm(conv(x, f"{block}.conv1"), f"{block}.bn1"))
        x = act(x + norm(conv(y, f"{block}.conv2"), f"{block}.bn2"))
    hidden = act(linear(act(norm(conv(x, "value_conv1"), "value_norm1")).flatten(), "value_fc1"))
    logits = conv(x, policy).flatten() + weights["policy_bias.bias"]
    return logits.numpy(), float(linear(hidden, "value_fc2").sigmoid())


def save_as_npz(weights, path):
    def rename(name):
        *layer, last = name.split(".")
        plain = {"weight": "W", "bias": "b"}
        in_norm = {
            "weight": "gamma",
            "bias": "beta",
            "running_mean": "avg_mean",
            "running_var": "avg_var",
        }
        return "/".join(
            [*layer, (in_norm if "norm" in name or "bn" in name else plain).get(last, "N")]
        )

    with Path(path).open("wb") as file:
        np.savez_compressed(file, **{rename(name): x.numpy() for name, x in weights.items()})


def test_torchs_oldest_format_is_refused_with_the_remedy():
    torch.save({"model": DLSHOGI}, "model", _use_new_zipfile_serialization=False)
    with pytest.raises(InputError, match="save it again"):
        outputs(NetworkFile.find(str(Path("model").absolute()), "relu"), 1)


@pytest.mark.parametrize("form", ["npz", "pth"])
@pytest.mark.parametrize(("activation", "act"), [("relu", torch.relu), ("swish", functional.silu)])
def test_dlshogi_checkpoints(form, activation, act):
    if form == "npz":
        save_as_npz(DLSHOGI, "model")
    else:
        torch.save({"epoch": 1, "model": DLSHOGI}, "model")
    _, logits, values = outputs(NetworkFile.find(str(Path("model").absolute()), activation), 12)
    for row in range(12):
        first, second = features(SHOGI.position(random_line(row, row)).board)
        expected = forward(
            DLSHOGI, {"l1_1_1": first, "l1_1_2": first, "l1_2": second}, "policy", act
        )
        assert logits[row] == pytest.approx(expected[0], abs=1e-4)
        assert values[row] == pytest.approx(expected[1], abs=1e-4)


def test_lightning_checkpoints_name_their_own_activation():
    torch.save({"model": DLSHOGI}, "plain.pth")
    state = {f"model.{name}": x for name, x in DLSHOGI.items()}
    state |= {f"ema_model.module.{name}": x * 0 for name, x in DLSHOGI.items()}
    for name, activation in (("resnet2x8", "relu"), ("resnet2x8_fcl4_swish", "swish")):
        saved = {"epoch": 3, "state_dict": state, "hyper_parameters": {"network": name}}
        torch.save(saved, f"{name}.ckpt")
        _, *found = outputs(NetworkFile.find(f"{name}.ckpt"), 4)
        _, *expected = outputs(NetworkFile.find("plain.pth", activation), 4)
        assert all(map(np.array_equal, found, expected))
    with pytest.raises(InputError, match="always uses swish, not relu"):
        network(NetworkFile.find("resnet2x8_fcl4_swish.ckpt", "relu"))


def test_the_averaged_model_that_lightning_training_ends_with():
    save_as_npz(DLSHOGI, "plain")
    with np.load("plain") as arrays:
        np.savez("averaged.npz", n_averaged=7, **{f"module/{x}": arrays[x] for x in arrays})
    found, expected = (outputs(NetworkFile.find(x, "relu"), 4) for x in ("averaged.npz", "plain"))
    assert np.array_equal(found[1], expected[1])


def test_python_dlshogi2_has_its_own_features_and_drop_order():
    weights = random_weights({"conv1": (104, 3, 3)}, "policy_conv")
    torch.save({"model": weights}, "checkpoint.pth")
    _, logits, values = outputs(NetworkFile.find("checkpoint.pth"), 80)
    for row in range(60, 80):
        board = SHOGI.position(random_line(row, row)).board
        planes = np.zeros((104, 9, 9), np.float32)
        (board.piece_planes_rotate if board.turn else board.piece_planes)(planes)
        counts = board.pieces_in_hand[board.turn] + board.pieces_in_hand[1 - board.turn]
        held = [
            n < count
            for count, most in zip(counts, cshogi.MAX_PIECES_IN_HAND * 2, strict=True)
            for n in range(most)
        ]
        planes[28:] = np.array(held)[:, None, None]
        expected, value = forward(weights, {"conv1": planes}, "policy_conv", torch.relu)
        ours, theirs = (
            dict(zip(order, x.reshape(27, 81)[20:], strict=True))
            for order, x in (("PLNSBRG", logits[row]), ("PLNSGBR", expected))
        )
        assert all(ours[piece] == pytest.approx(theirs[piece], abs=1e-4) for piece in ours)
        assert logits[row, : 20 * 81] == pytest.approx(expected[: 20 * 81], abs=1e-4)
        assert values[row] == pytest.approx(value, abs=1e-4)


def test_what_a_file_cannot_tell_is_asked_for():
    torch.save({"model": DLSHOGI}, "model.pth")
    with pytest.raises(InputError, match="Set the player's `activation`"):
        network(NetworkFile.find("model.pth"))
    plan = Match("greedy", "greedy", ["a.network=model.pth", "all.activation=swish"])
    assert (plan.a.network.activation, plan.b.network) == ("swish", NetworkFile.find("default"))
    with pytest.raises(InputError, match="records its own"):
        Match(write("a.yaml", "activation: relu"), "greedy", [])


def test_unknown_layers_are_refused_not_skipped():
    torch.save({"model": DLSHOGI | {"blocks.1.attention.weight": torch.ones(1)}}, "model.pth")
    with pytest.raises(InputError, match=r"blocks\.1\.attention"):
        network(NetworkFile.find("model.pth", "relu"))


def test_loading_runs_no_code():
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    torch.save({"model": MakesAFolder()}, "model.pth")
    np.savez("model.npz", weights=np.array([MakesAFolder()]))
    for name in ("model.pth", "model.npz"):
        with pytest.raises(InputError, match=name):
            network(NetworkFile.find(name, "relu"))
    assert not Path("ran").exists()
