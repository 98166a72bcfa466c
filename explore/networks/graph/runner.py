"""Runs a graph in torch."""

import copy
import functools
from collections import Counter
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from explore.networks.graph.calibration import Calibration
from explore.networks.graph.convolution import Convolution
from explore.networks.graph.int8 import ROWS, gains_from_int8, in_int8
from explore.networks.graph.operators import bound
from explore.networks.graph.steps import (
    OUTPUTS,
    Call,
    Graph,
    Step,
    fold_batch_norms,
    fuse_convolutions,
    graph_inputs,
    join_swishes,
    policy_trunk,
    run_calls,
    shrink_constant_planes,
    unflatten_policy,
)

# Below 16 rows, and between its multiples, fp32 results vary with the batch size.
ROW_STEP = 16
# In int8 a large network needs less padding. For a small one, each call's own cost matters more.
INT8_ROW_STEP, LARGE = 4, 30_000_000  # multiplications a position


class Network:
    """Maps bytes `planes[batch, rank, file, plane]` and `scalars[batch, n]` to logits and values.

    A value is the mover's chance of winning. With `with_trunk`, a third result is what the policy
    head was fed, as `[batch, square × channel]`. All are float32, but with `bf16_trunk` the trunk
    is the bits of bf16 numbers.
    """

    def __init__(self, graph: Graph, device: torch.device, dtype: torch.dtype) -> None:
        self.device, self.dtype = device, dtype
        self.bf16_trunk = dtype == torch.bfloat16
        self.row_step, self._takes_bytes = ROW_STEP, False
        graph = join_swishes(fold_batch_norms(graph))
        self.planes, self.scalars = graph.planes, graph.scalars
        self.fixed_batch = graph.fixed_batch
        shapes = self._trace(graph)
        self.policy_size = shapes["output_policy"][1:].numel()
        self.weight_count = sum(x.numel() for x in graph.constants.values())
        self.trunk = policy_trunk(graph, shapes)
        self.trunk_shape = shapes[self.trunk][1:] if self.trunk else torch.Size()
        graph = shrink_constant_planes(unflatten_policy(graph, shapes), shapes)
        self._shapes = shapes = self._trace(graph)
        steps = fuse_convolutions(graph.steps, shapes)
        self._calls, self._products = self._compile(steps), self._count_products(steps)
        self.unordered(*self._blank_inputs())  # so that a graph which cannot run is refused now
        labels = torch.arange(self.policy_size).reshape(1, *shapes["output_policy"][1:])
        self.places = _by_square(labels).flatten().argsort().numpy()

    def __call__(
        self, planes: Tensor, scalars: Tensor, with_trunk: bool = False
    ) -> tuple[Tensor, ...]:
        logits, *rest = self.unordered(planes, scalars, with_trunk)
        return logits[:, self.places], *rest

    def unordered(
        self, planes: Tensor, scalars: Tensor, with_trunk: bool = False, wanted: int = 0
    ) -> tuple[Tensor, ...]:
        """Faster, with each label's logit in the column that `places` gives.

        If only the first rows are `wanted`, the results in the others may be nonsense.
        """
        count, size = len(planes), self.fixed_batch
        if not size or size == count:
            return self._forward(planes, scalars, with_trunk, wanted or count)
        rows = torch.arange(-(-count // size) * size, device=self.device) % count
        parts = [self._forward(planes[x], scalars[x], with_trunk, size) for x in rows.split(size)]
        return tuple(torch.cat(outputs)[:count] for outputs in zip(*parts, strict=True))

    @property
    def int8_share(self) -> float:
        """How much of its arithmetic `quantized` would do in bytes."""
        rounded = sum(self._products[name] for name in self._roundable())
        return rounded / max(1, self._products.total())

    def quantized(self, planes: Tensor, scalars: Tensor) -> "Network":
        """A copy of this fp32 network with int8 convolutions, calibrated on these positions."""
        network, roundable = copy.copy(self), self._roundable()
        network._calls = [
            (roundable.get(outputs[0], function), inputs, outputs, spent)
            for function, inputs, outputs, spent in self._calls
        ]
        network.unordered(planes, scalars)
        network._calls = in_int8(network._calls, {*OUTPUTS, self.trunk})
        network._takes_bytes = all(
            outputs[0] in roundable and "input1" not in inputs[1:]
            for _, inputs, outputs, _ in self._calls
            if "input1" in inputs
        )
        if self._products.total() >= LARGE * self._shapes["input1"][0]:
            network.row_step = INT8_ROW_STEP
        return network

    def _roundable(self) -> dict[str, Calibration]:
        """By output, the convolutions that int8 would speed up."""
        return {
            outputs[0]: Calibration(function, x == "input1")
            for function, (x, *_), outputs, _ in self._calls
            if isinstance(function, Convolution)
            and self._shapes.get(x, ())[:1] == self._shapes["input1"][:1]  # a row a position
            and gains_from_int8(function, self._shapes[x], x == "input1")
        }

    def _forward(
        self, planes: Tensor, scalars: Tensor, with_trunk: bool, wanted: int
    ) -> tuple[Tensor, ...]:
        tensors, count = self._run(self._calls, planes, scalars, wanted), len(planes)
        logits, values = (tensors[name].float() for name in OUTPUTS)
        outputs = _by_square(logits).reshape(count, -1), values.reshape(count)
        if with_trunk:
            trunk = _by_square(tensors[self.trunk]).reshape(count, -1)
            stored = trunk.bfloat16().view(torch.uint16) if self.bf16_trunk else trunk.float()
            return *outputs, stored
        return outputs

    def _run(
        self, calls: list[Call], planes: Tensor, scalars: Tensor, wanted: int = 0
    ) -> dict[str, Any]:
        inputs = graph_inputs(planes, scalars, self.dtype, self._takes_bytes)
        return run_calls(calls, self._constants | inputs | {ROWS: wanted})

    def _blank_inputs(self) -> tuple[Tensor, Tensor]:
        blank = functools.partial(torch.zeros, dtype=torch.uint8, device=self.device)
        count = self.fixed_batch or 2
        return blank(count, *self.planes[1:], self.planes[0]), blank(count, self.scalars)

    def _trace(self, graph: Graph) -> dict[str, torch.Size]:
        """Put the constants on the device, and find the shape of every computed tensor."""
        self._constants: dict[str, Any] = {"": None} | {
            name: tensor.to(self.device, self.dtype) if tensor.is_floating_point() else tensor
            for name, tensor in graph.constants.items()
        }
        calls: list[Call] = [(*self._bind(step), step.outputs, []) for step in graph.steps]
        tensors = self._run(calls, *self._blank_inputs())
        return {name: tensors[name].shape for name in tensors.keys() - {*self._constants, ROWS}}

    def _compile(self, steps: list[Step]) -> list[Call]:
        calls: list[Call] = []
        needed = {*OUTPUTS, *filter(None, [self.trunk])}
        for step in reversed(steps):
            if needed.isdisjoint(step.outputs):
                continue
            function, inputs = self._bind(step)
            calls.append((function, inputs, step.outputs, list(set(inputs) - needed)))
            needed.update(inputs)
        return calls[::-1]

    def _count_products(self, steps: list[Step]) -> Counter[str]:
        """The multiplications that go into each result."""
        products: Counter[str] = Counter()
        for step in steps:
            if step.operator in ("Conv", "Gemm", "MatMul"):
                first, second = (
                    self._shapes.get(x) or self._constants[x].shape for x in step.inputs[:2]
                )
                each = second[1:].numel() if step.operator == "Conv" else first[-1]
                products[step.outputs[0]] = each * self._shapes[step.outputs[0]].numel()
        return products

    def _bind(self, step: Step) -> tuple[Callable[..., Any], list[str]]:
        if step.operator == "Conv":
            weights = [self._constants[name] for name in step.inputs[1:]]
            inputs = [step.inputs[0], step.residual] if step.residual else step.inputs[:1]
            return Convolution(*weights, **step.attributes), inputs
        if step.operator == "Sigmoid" and step.outputs == ["output_value"]:
            # bf16 has only 128 steps between 0.5 and 1, and fp32's last bit varies with the batch.
            return lambda logit: logit.double().sigmoid(), step.inputs
        like = torch.empty(0, device=self.device, dtype=self.dtype)
        return bound(step.operator, step.attributes, like), step.inputs


def _by_square(x: Tensor) -> Tensor:
    """The order in which convolutions leave planes in memory."""
    return x.permute(0, 2, 3, 1) if x.ndim == 4 else x
