"""Small networks with the layers that dlshogi's are made of, exported as ONNX."""

import warnings
from pathlib import Path

import onnx
import torch
from torch import nn

WIDTH = 16
RARE = nn.Sequential(
    nn.SELU(), nn.LeakyReLU(0.3), nn.ELU(), nn.Hardswish(), nn.Mish(), nn.Hardtanh(-0.1, 1)
)


class Block(nn.Module):
    def __init__(self, activation, squeeze):
        super().__init__()
        self.activation = activation
        self.body = nn.Sequential(
            *(nn.Conv2d(WIDTH, WIDTH, 3, padding=1), nn.BatchNorm2d(WIDTH), activation),
            *(nn.Conv2d(WIDTH, WIDTH, 3, padding=1), nn.BatchNorm2d(WIDTH)),
        )
        self.gate = squeeze and nn.Sequential(
            nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(WIDTH, WIDTH, bias=False), nn.Sigmoid()
        )

    def forward(self, x):
        y = self.body(x)
        if self.gate:
            y = y * self.gate(y).view(x.size(0), WIDTH, 1, 1).expand_as(y)
        return self.activation(x + y)


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.TransformerEncoderLayer(WIDTH, 2, 32, activation="gelu", batch_first=True)

    def forward(self, x):
        return self.layer(x.flatten(2).transpose(1, 2)).transpose(1, 2).reshape(-1, WIDTH, 9, 9)


class Norm(nn.Module):
    """Before opset 17 it is exported step by step, and squares its inputs."""

    def __init__(self, scale, shift):
        super().__init__()
        self.scale, self.shift, self.norm = scale, shift, nn.LayerNorm([WIDTH, 9, 9])

    def forward(self, x):
        return self.norm(x * self.scale + self.shift)


class Shuffle(nn.Module):
    def forward(self, x):
        return x.index_select(1, torch.tensor([*range(1, WIDTH), 0]))


LAST_LAYERS = {
    "transformer": Attention,
    "beyond fp16": lambda: Norm(10_000, 0),
    "beyond bf16": lambda: Norm(1, 1000),
    "gather": Shuffle,
    "wide head": lambda: nn.Sequential(nn.Conv2d(WIDTH, 256, 1), nn.Conv2d(256, WIDTH, 1)),
}


class Network(nn.Module):
    def __init__(self, kind, scalars, labels):
        super().__init__()
        activation = {"relu": nn.ReLU(), "rare": RARE}.get(kind, nn.SiLU())
        self.board, self.hands = nn.Conv2d(62, WIDTH, 3, padding=1), nn.Conv2d(scalars, WIDTH, 1)
        last = LAST_LAYERS[kind]() if kind in LAST_LAYERS else Block(activation, kind == "se")
        self.trunk = nn.Sequential(
            nn.BatchNorm2d(WIDTH), activation, Block(activation, False), last
        )
        self.policy = nn.Sequential(nn.Conv2d(WIDTH, labels, 1), nn.Flatten())
        self.value = nn.Sequential(nn.Flatten(), nn.Linear(81 * WIDTH, 1), nn.Sigmoid())

    def forward(self, first, second):
        trunk = self.trunk(self.board(first) + self.hands(second))
        return self.policy(trunk), self.value(trunk)


def with_external_data(source, path, scale=1.0):
    """A copy of a network, with the first weights that are not small multiplied."""
    model = onnx.load(source)
    large = next(x for x in model.graph.initializer if len(x.raw_data) > 1024)
    large.raw_data = (onnx.numpy_helper.to_array(large) * scale).tobytes()
    Path(path).parent.mkdir(exist_ok=True)
    Path(f"{path}.data").unlink(missing_ok=True)
    onnx.save(model, path, save_as_external_data=True, location=f"{Path(path).name}.data")
    return path


def export(path, kind="relu", scalars=57, fixed_batch=0, opset=17, labels=27, seed=0):
    torch.manual_seed(seed)
    model = Network(kind, scalars, labels)
    inputs = tuple(torch.rand(fixed_batch or 2, planes, 9, 9) for planes in (62, scalars))
    model(*inputs)  # gives batch norm some statistics
    names = ["input1", "input2", "output_policy", "output_value"]
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            model.eval(),
            inputs,
            path,
            dynamo=False,
            opset_version=opset,
            input_names=names[:2],
            output_names=names[2:],
            dynamic_axes=None if fixed_batch else {name: {0: "batch_size"} for name in names},
        )
    return path
