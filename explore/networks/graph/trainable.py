"""A graph as a torch module whose weights can be trained."""

import functools
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from explore.networks.graph.operators import bound
from explore.networks.graph.steps import OUTPUTS, Call, Graph, Step, graph_inputs, run_calls


class Trainable(nn.Module):
    """Maps the same bytes as a Network does to logits, and to values as logits too."""

    def __init__(self, graph: Graph, device: torch.device) -> None:
        super().__init__()
        self._graph, self.device = graph, device
        self.inputs = graph.planes[0], graph.scalars
        learned = _learned_constants(graph)
        self._constants: dict[str, Any] = {"": None}
        self.weights = nn.ParameterList()
        for name, x in graph.constants.items():
            x = x.to(device, torch.float32, copy=True) if x.is_floating_point() else x
            if name in learned:
                layout = torch.channels_last if x.ndim == 4 else torch.contiguous_format
                self.weights.append(x := nn.Parameter(x.contiguous(memory_format=layout)))
            self._constants[name] = x
        self._calls: list[Call] = [
            (self._function(step), step.inputs, step.outputs, []) for step in graph.steps
        ]
        (last,) = (step for step in graph.steps if "output_value" in step.outputs)
        self._value_logit = last.inputs[0] if last.operator == "Sigmoid" else None

    def forward(self, planes: Tensor, scalars: Tensor) -> tuple[Tensor, Tensor]:
        kind = self.device.type
        dtype = torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else torch.float32
        tensors = run_calls(self._calls, self._constants | graph_inputs(planes, scalars, dtype))
        if self._value_logit:
            values = tensors[self._value_logit].float()
        else:
            values = tensors["output_value"].float().logit(1e-6)
        return tensors["output_policy"].reshape(len(planes), -1), values.reshape(len(planes))

    def graph(self) -> Graph:
        """With the weights as they are now."""
        constants = {name: self._constants[name].detach().cpu() for name in self._graph.constants}
        return replace(self._graph, constants=constants)

    def _function(self, step: Step) -> Any:
        if step.operator == "Conv":
            return functools.partial(_convolve, **step.attributes)
        if step.operator == "Relu":
            return functools.partial(_relu, in_place=_may_overwrite(self._graph, step.inputs[0]))
        if step.operator == "BatchNormalization":
            return functools.partial(self._batch_norm, step.attributes.get("epsilon", 1e-5))
        return bound(step.operator, step.attributes, torch.empty(0, device=self.device))

    def _batch_norm(
        self, epsilon: float, x: Tensor, scale: Tensor, bias: Tensor, mean: Tensor, variance: Tensor
    ) -> Tensor:
        return functional.batch_norm(x, mean, variance, scale, bias, self.training, eps=epsilon)


def _learned_constants(graph: Graph) -> set[str]:
    """Not batch norm's statistics, nor a lone number such as an exponent."""
    learned = set()
    for step in graph.steps:
        inputs = step.inputs[:3] if step.operator == "BatchNormalization" else step.inputs
        for name in graph.constants.keys() & inputs:
            x = graph.constants[name]
            if x.is_floating_point() and (x.numel() > 1 or step.operator in ("Conv", "Gemm")):
                learned.add(name)
    return learned


def _may_overwrite(graph: Graph, name: str) -> bool:
    """One step alone reads it, and the gradient of the step that made it does not need it."""
    makers = [step.operator for step in graph.steps if name in step.outputs]
    readers = sum(step.inputs.count(name) for step in graph.steps) + (name in OUTPUTS)
    return readers == 1 and makers in (["Conv"], ["BatchNormalization"], ["Add"])


def _relu(x: Tensor, in_place: bool) -> Tensor:
    x = functional.relu(x, in_place)
    if x.requires_grad and x.ndim == 4:
        # Pooling sends back a gradient in the other layout, which is up to 30 times slower to use.
        x.register_hook(lambda gradient: gradient.contiguous(memory_format=torch.channels_last))
    return x


def _convolve(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    pads: Any = (0, 0),
    strides: Any = 1,
    dilations: Any = 1,
    group: int = 1,
    **_implied: Any,
) -> Tensor:
    return functional.conv2d(x, weight, bias, strides, pads[:2], dilations, group)
