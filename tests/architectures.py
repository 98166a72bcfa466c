"""Small networks with the layers that dlshogi's are made of, exported as ONNX."""

import warnings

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


class Network(nn.Module):
    def __init__(self, kind, scalars, labels):
        super().__init__()
        activation = {"relu": nn.ReLU(), "rare": RARE}.get(kind, nn.SiLU())
        self.board, self.hands = nn.Conv2d(62, WIDTH, 3, padding=1), nn.Conv2d(scalars, WIDTH, 1)
        last = Attention() if kind == "transformer" else Block(activation, kind == "se")
        self.trunk = nn.Sequential(
            nn.BatchNorm2d(WIDTH), activation, Block(activation, False), last
        )
        self.policy = nn.Sequential(nn.Conv2d(WIDTH, labels, 1), nn.Flatten())
        self.value = nn.Sequential(nn.Flatten(), nn.Linear(81 * WIDTH, 1), nn.Sigmoid())

    def forward(self, first, second):
        trunk = self.trunk(self.board(first) + self.hands(second))
        return self.policy(trunk), self.value(trunk)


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
