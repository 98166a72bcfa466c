"""A new policy-value ResNet, as a graph with random weights."""

import torch
from torch import Tensor

from explore.games.protocol import NetworkShape
from explore.networks.graph.steps import Graph, GraphBuilder


def new_resnet(shape: NetworkShape, blocks: int, channels: int, seed: int) -> Graph:
    net = _Builder(seed)
    x = net.normed_conv("input1", shape.planes, channels, 3)
    if shape.scalars:
        # These planes are constant, so one square of them says it all.
        corner = net.step("Slice", "input2", *torch.tensor([[0, 0], [1, 1], [2, 3]]))
        x = net.step("Add", x, net.conv(corner, shape.scalars, channels, 1))
    x = net.step("Relu", x)
    for _ in range(blocks):
        y = net.step("Relu", net.normed_conv(x, channels, channels, 3))
        y = net.normed_conv(y, channels, channels, 3, gain=blocks**-0.5)
        x = net.step("Relu", net.step("Add", y, x))

    policy = net.conv(x, channels, shape.policy_planes, 1, gain=0.1)
    squares = shape.side**2
    if shape.any_size:
        net.step("Flatten", policy, output="output_policy")
        features = net.step("Relu", net.normed_conv(x, channels, channels, 1))
        width, summary = channels, net.step("GlobalAveragePool", features)
    else:
        by_label = torch.zeros(shape.policy_planes * squares)
        net.step("Add", net.step("Flatten", policy), by_label, output="output_policy")
        planes = max(4, channels // 8)
        width, summary = planes * squares, net.step("Relu", net.normed_conv(x, channels, planes, 1))
    hidden = net.step("Relu", net.linear(net.step("Flatten", summary), width, 2 * channels))
    net.step("Sigmoid", net.linear(hidden, 2 * channels, 1, gain=0.1), output="output_value")
    side = 0 if shape.any_size else shape.side
    return Graph(net.steps, net.constants, (shape.planes, side, side), shape.scalars)


class _Builder(GraphBuilder):
    def __init__(self, seed: int) -> None:
        super().__init__()
        self._generator = torch.Generator().manual_seed(seed)

    def conv(self, x: str, inputs: int, outputs: int, size: int, gain: float = 1.0) -> str:
        weight = self._random(gain, outputs, inputs, size, size)
        return self.step("Conv", x, weight, pads=[size // 2] * 4)

    def normed_conv(self, x: str, inputs: int, outputs: int, size: int, gain: float = 1.0) -> str:
        scale_bias_mean_variance = (torch.full([outputs], value) for value in (gain, 0.0, 0.0, 1.0))
        convolved = self.conv(x, inputs, outputs, size)
        return self.step("BatchNormalization", convolved, *scale_bias_mean_variance)

    def linear(self, x: str, inputs: int, outputs: int, gain: float = 1.0) -> str:
        weight = self._random(gain, outputs, inputs)
        return self.step("Gemm", x, weight, torch.zeros(outputs), transB=1)

    def _random(self, gain: float, *size: int) -> Tensor:
        weight = torch.randn(size, generator=self._generator)
        return weight * (gain / weight[0].numel() ** 0.5)
