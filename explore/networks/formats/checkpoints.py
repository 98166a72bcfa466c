"""Builds graphs from the weight files of dlshogi and python-dlshogi2.

Those files hold tensors by name and no architecture, so the names say which one it is.
"""

import pickle
import re
import zipfile
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from explore.networks.graph.steps import Graph, GraphBuilder, scale_and_shift

NPZ_NAMES = {
    "W": "weight",
    "gamma": "weight",
    "b": "bias",
    "beta": "bias",
    "avg_mean": "running_mean",
    "avg_var": "running_var",
    "N": "num_batches_tracked",
}
PIECE_PLANES = 28  # python-dlshogi2's one input starts with these; its other planes are constant
# For each of dlshogi's label planes, python-dlshogi2's. Its drops go gold, bishop, rook.
DLSHOGI2_LABEL_PLANES = [*range(24), 25, 26, 24]
VALUE_HEAD = ("value_conv1", "value_norm1", "value_fc1", "value_fc2")
NUMBERED_HEADS = ("l22", "l22_2"), ("l22_v", "norm22_v", "l23_v", "l24_v")
_WRAPPERS = re.compile(r"^((model|module|_orig_mod)\.)+")


def read_checkpoint(path: Path, activation: str | None) -> Graph:
    weights, architecture = _read_weights(path)
    if "conv1.weight" in weights and "policy_conv.weight" in weights:
        return _dlshogi2(_Builder(weights, _fixed("relu", activation)))
    if "l22_v.bias" in weights:
        return _wide_resnet(_Builder(weights, _fixed("relu", activation), epsilon=2e-5))
    if "l22_v.weight" in weights:
        return _numbered_resnet(_Builder(weights, _fixed("swish", activation)))
    if "l1_1_1.weight" not in weights or "blocks.0.conv1.weight" not in weights:
        raise ValueError("its tensors are not those of a ResNet from dlshogi or python-dlshogi2")
    if re.match(r"(resnet|senet)\d", architecture):
        activation = _fixed("swish" if architecture.endswith("_swish") else "relu", activation)
    if activation is None:
        raise ValueError(
            "the file does not record whether it was trained with ReLU or swish. "
            "Set the player's `activation` to relu or swish"
        )
    net = _Builder(weights, activation)
    return net.finish(net.blocks(net.act(net.stem("norm1"))), ("policy", "policy_bias"), VALUE_HEAD)


def _read_weights(path: Path) -> tuple[dict[str, Tensor], str]:
    """With the architecture's name, which only Lightning records. No code in the file can run."""
    if not zipfile.is_zipfile(path):
        raise ValueError(
            "it is cut short, or has the format from before torch 1.6, which cannot be read "
            "safely. If you trust it, load it in Python and save it again with torch.save"
        )
    with zipfile.ZipFile(path) as archive:
        is_npz = all(name.endswith(".npy") for name in archive.namelist())
    if is_npz:
        with np.load(path, allow_pickle=False) as arrays:
            weights = {_npz_name(name): torch.from_numpy(arrays[name]) for name in arrays}
        return _unwrapped(weights), ""
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise ValueError("it holds more than tensors, and loading it could run code") from error
    if "state_dict" not in saved:
        return _unwrapped(saved.get("model", saved)), ""
    weights = {name: x for name, x in saved["state_dict"].items() if name.startswith("model.")}
    return _unwrapped(weights), str(saved.get("hyper_parameters", {}).get("network", ""))


def _unwrapped(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """Without what Lightning, torch.compile and weight averaging add to the names."""
    return {_WRAPPERS.sub("", name): x for name, x in weights.items() if name != "n_averaged"}


def _npz_name(name: str) -> str:
    *layer, last = name.split("/")
    return ".".join([*layer, NPZ_NAMES.get(last, last)])


def _fixed(activation: str, asked: str | None) -> str:
    if asked not in (None, activation):
        raise ValueError(f"this architecture always uses {activation}, not {asked}")
    return activation


class _Builder(GraphBuilder):
    def __init__(self, weights: dict[str, Tensor], activation: str, epsilon: float = 1e-5) -> None:
        super().__init__()
        self.weights, self._activation, self._epsilon = weights, activation, epsilon
        self._unread = {x for x in weights if "num_batches" not in x and "_aux" not in x}

    def act(self, x: str) -> str:
        return self.step("Relu" if self._activation == "relu" else "Swish", x)

    def conv(self, x: str, layer: str, norm: str = "", shifts: bool = True) -> str:
        """With its batch norm folded in. Of several that share one, only one `shifts`."""
        weight, bias = self._take(f"{layer}.weight"), self._take(f"{layer}.bias", optional=True)
        if norm:
            scale, shift = self._norm(norm)
            weight, bias = weight * scale[:, None, None, None], bias * scale + shift * shifts
        return self.step("Conv", x, weight, bias, pads=[weight.shape[-1] // 2] * 4)

    def normed(self, x: str, norm: str) -> str:
        scale, shift = self._norm(norm)
        return self.step("Add", self.step("Mul", x, scale[:, None, None]), shift[:, None, None])

    def stem(self, norm: str) -> str:
        board = self.step(
            "Add", self.conv("input1", "l1_1_1", norm), self.conv("input1", "l1_1_2", norm, False)
        )
        return self.step("Add", board, self.conv("input2", "l1_2", norm, False))

    def block(
        self, x: str, first: tuple[str, str], second: tuple[str, str], squeeze: str = ""
    ) -> str:
        y = self.conv(self.act(self.conv(x, *first)), *second)
        if f"{squeeze}.fc1.weight" in self.weights:
            y = self.act(y)
            gate = self.act(self.conv(self.step("GlobalAveragePool", y), f"{squeeze}.fc1"))
            y = self.step("Mul", y, self.step("Sigmoid", self.conv(gate, f"{squeeze}.fc2")))
        return self.act(self.step("Add", y, x))

    def blocks(self, x: str) -> str:
        count = len({name.split(".")[1] for name in self.weights if name.startswith("blocks.")})
        for name in (f"blocks.{index}" for index in range(count)):
            x = self.block(
                x, (f"{name}.conv1", f"{name}.bn1"), (f"{name}.conv2", f"{name}.bn2"), f"{name}.se"
            )
        return x

    def finish(self, x: str, policy: tuple[str, str], value: tuple[str, ...]) -> Graph:
        logits = self.step("Flatten", self.conv(x, policy[0]))
        self.step("Add", logits, self._take(f"{policy[1]}.bias"), output="output_policy")
        hidden = self.step("Flatten", self.act(self.conv(x, value[0], value[1])))
        logit = self._linear(self.act(self._linear(hidden, value[2])), value[3])
        self.step("Sigmoid", logit, output="output_value")
        if self._unread:
            raise ValueError(
                f"it has layers that a plain ResNet lacks, such as {min(self._unread)}. "
                "Export it as ONNX"
            )
        if "conv1.weight" in self.weights:  # python-dlshogi2's, with one input
            planes, scalars = PIECE_PLANES, self.weights["conv1.weight"].shape[1] - PIECE_PLANES
        else:
            planes, scalars = (self.weights[f"{x}.weight"].shape[1] for x in ("l1_1_1", "l1_2"))
        return Graph(self.steps, self.constants, (planes, 9, 9), scalars)

    def _linear(self, x: str, layer: str) -> str:
        weight, bias = self._take(f"{layer}.weight"), self._take(f"{layer}.bias")
        return self.step("Gemm", x, weight, bias, transB=1)

    def _norm(self, layer: str) -> tuple[Tensor, Tensor]:
        parts = "weight", "bias", "running_mean", "running_var"
        return scale_and_shift([self._take(f"{layer}.{part}") for part in parts], self._epsilon)

    def _take(self, name: str, optional: bool = False) -> Tensor:
        """A bias that is `optional` and absent is zeros."""
        self._unread.discard(name)
        if name in self.weights:
            return self.weights[name].float()
        if not optional:
            raise ValueError(f"it lacks the tensor {name}")
        return torch.zeros(len(self.weights[name.removesuffix("bias") + "weight"]))


def _numbered_resnet(net: _Builder) -> Graph:
    """dlshogi's resnet10_swish."""
    x = net.act(net.stem("norm1"))
    for n in range(2, 22, 2):
        x = net.block(x, (f"l{n}", f"norm{n}"), (f"l{n + 1}", f"norm{n + 1}"))
    return net.finish(x, *NUMBERED_HEADS)


def _wide_resnet(net: _Builder) -> Graph:
    """dlshogi's wideresnet10, whose blocks normalise first."""
    x = net.stem("")
    for n in range(2, 22, 2):
        y = net.act(net.conv(net.act(net.normed(x, f"norm{n - 1}")), f"l{n}", f"norm{n}"))
        x = net.step("Add", net.conv(y, f"l{n + 1}"), x)
    return net.finish(net.act(net.normed(x, "norm21")), *NUMBERED_HEADS)


def _dlshogi2(net: _Builder) -> Graph:
    # Reordering the policy's weights lets every network share dlshogi's labels.
    weight, bias = net.weights["policy_conv.weight"], net.weights["policy_bias.bias"]
    net.weights["policy_conv.weight"] = weight[DLSHOGI2_LABEL_PLANES]
    net.weights["policy_bias.bias"] = bias.view(-1, 81)[DLSHOGI2_LABEL_PLANES].flatten()
    x = net.act(net.conv(net.step("Concat", "input1", "input2", axis=1), "conv1", "norm1"))
    return net.finish(net.blocks(x), ("policy_conv", "policy_bias"), VALUE_HEAD)
