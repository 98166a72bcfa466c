"""Runs a graph in torch."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from explore.networks.convolution import Convolution
from explore.networks.graph import (
    OUTPUTS,
    Call,
    Graph,
    Step,
    fold_batch_norms,
    fuse_convolutions,
    graph_inputs,
    run_calls,
)
from explore.networks.operators import bound


class Network:
    """Maps bytes `planes[batch, rank, file, plane]` and `scalars[batch, n]` to logits and values.

    Both results are float32, and a value is the mover's chance of winning.
    """

    def __init__(self, graph: Graph, device: torch.device, dtype: torch.dtype) -> None:
        self.device, self.dtype = device, dtype
        graph = fold_batch_norms(graph)
        self.planes, self.scalars, self._fixed_batch = (
            graph.planes,
            graph.scalars,
            graph.fixed_batch,
        )
        self._constants: dict[str, Any] = {"": None} | {
            name: tensor.to(device, dtype) if tensor.is_floating_point() else tensor
            for name, tensor in graph.constants.items()
        }
        shapes = self._trace(graph.steps)
        self.policy_size = shapes["output_policy"][1:].numel()
        self._calls = self._compile(fuse_convolutions(graph.steps, shapes))

    def __call__(self, planes: Tensor, scalars: Tensor) -> tuple[Tensor, Tensor]:
        count, size = len(planes), self._fixed_batch
        if not size or size == count:
            return self._forward(planes, scalars)
        rows = torch.arange(-(-count // size) * size, device=self.device) % count
        parts = [self._forward(planes[chunk], scalars[chunk]) for chunk in rows.split(size)]
        logits, values = zip(*parts, strict=True)
        return torch.cat(logits)[:count], torch.cat(values)[:count]

    def _forward(self, planes: Tensor, scalars: Tensor) -> tuple[Tensor, Tensor]:
        tensors = self._run(self._calls, planes, scalars)
        logits, values = (tensors[name].float() for name in OUTPUTS)
        return logits.reshape(len(planes), -1), values.reshape(len(planes))

    def _run(self, calls: list[Call], planes: Tensor, scalars: Tensor) -> dict[str, Any]:
        return run_calls(calls, self._constants | graph_inputs(planes, scalars, self.dtype))

    def _trace(self, steps: list[Step]) -> dict[str, torch.Size]:
        """The shape of every computed tensor, from one run that also proves the graph works."""
        blank = functools.partial(torch.zeros, dtype=torch.uint8, device=self.device)
        count = self._fixed_batch or 2
        calls: list[Call] = [(*self._bind(step), step.outputs, []) for step in steps]
        planes = blank(count, *self.planes[1:], self.planes[0])
        tensors = self._run(calls, planes, blank(count, self.scalars))
        return {name: x.shape for name, x in tensors.items() if name not in self._constants}

    def _compile(self, steps: list[Step]) -> list[Call]:
        calls: list[Call] = []
        needed = set(OUTPUTS)
        for step in reversed(steps):
            if needed.isdisjoint(step.outputs):
                continue
            function, inputs = self._bind(step)
            calls.append((function, inputs, step.outputs, list(set(inputs) - needed)))
            needed.update(inputs)
        return calls[::-1]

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
