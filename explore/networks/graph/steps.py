"""A network as plain steps, whichever kind of file it came from."""

import itertools
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor

OUTPUTS = ("output_policy", "output_value")
CORNER = "input2/corner"  # one square of the constant planes
# A function, the names that it reads, the names that it writes, and those nothing reads later.
Call = tuple[Callable[..., Any], list[str], list[str], list[str]]


@dataclass
class Step:
    operator: str
    inputs: list[str]  # "" stands for an optional input that is left out
    outputs: list[str]
    attributes: dict[str, Any] = field(default_factory=dict)
    residual: str = ""  # a convolution adds this to its result


@dataclass
class Graph:
    steps: list[Step]
    constants: dict[str, Tensor]
    planes: tuple[int, ...]  # the first input's planes, ranks and files; 0 for any number
    scalars: int  # the second input's planes, each of which is constant across the board
    fixed_batch: int = 0  # 0 when any size will do
    opset: int = 0  # of the ONNX file that it came from


class GraphBuilder:
    """Each method adds steps and returns the name of their result."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.constants: dict[str, Tensor] = {}

    def step(
        self, operator: str, *inputs: str | Tensor, output: str = "", **attributes: Any
    ) -> str:
        names = [x if isinstance(x, str) else self._constant(x) for x in inputs]
        self.steps.append(Step(operator, names, [output or f"x{len(self.steps)}"], attributes))
        return self.steps[-1].outputs[0]

    def _constant(self, x: Tensor) -> str:
        self.constants[name := f"weight{len(self.constants)}"] = x
        return name


def graph_inputs(
    planes: Tensor, scalars: Tensor, dtype: torch.dtype, as_bytes: bool = False
) -> dict[str, Tensor]:
    """From bytes `planes[batch, rank, file, plane]` and `scalars[batch, n]`."""
    corner = scalars.to(dtype)[:, :, None, None]
    return {
        "input1": (planes if as_bytes else planes.to(dtype)).permute(0, 3, 1, 2),
        "input2": corner.expand(-1, -1, *planes.shape[1:3]),
        CORNER: corner,
    }


def run_calls(calls: list[Call], tensors: dict[str, Any]) -> dict[str, Any]:
    for function, inputs, outputs, spent in calls:
        result = function(*[tensors[name] for name in inputs])
        if type(result) is tuple:
            tensors.update(zip(outputs, result, strict=True))
        else:
            tensors[outputs[0]] = result
        for name in spent:
            del tensors[name]
    return tensors


def scale_and_shift(norm: list[Tensor], epsilon: float) -> tuple[Tensor, Tensor]:
    """What a batch norm does to each channel, once its statistics are fixed."""
    gain, bias, mean, variance = norm
    scale = gain / (variance + epsilon).sqrt()
    return scale, bias - mean * scale


def fold_batch_norms(graph: Graph) -> Graph:
    """A copy, in which a convolution's weights do the work of the batch norm after it."""
    readers, constants = _readers(graph.steps), graph.constants.copy()
    steps: list[Step] = []
    for step in graph.steps:
        last = steps[-1] if steps else step
        if (step.operator, last.operator) != ("BatchNormalization", "Conv") or (
            step.inputs[:1] != last.outputs or readers[last.outputs[0]] > 1
        ):
            steps.append(replace(step))
            continue
        norm = [constants[name] for name in step.inputs[1:]]
        scale, shift = scale_and_shift(norm, step.attributes.get("epsilon", 1e-5))
        weight, *own_bias = (constants[name] for name in last.inputs[1:] if name)
        names = [f"{step.outputs[0]}/{part}" for part in ("weight", "bias")]
        constants[names[0]] = weight * scale[:, None, None, None]
        constants[names[1]] = shift + sum(own_bias) * scale
        last.inputs, last.outputs = [last.inputs[0], *names], step.outputs
    return replace(graph, steps=steps, constants=constants)


def join_swishes(graph: Graph) -> Graph:
    """ONNX spells swish as a Sigmoid and a Mul."""
    gates = {step.outputs[0]: step.inputs for step in graph.steps if step.operator == "Sigmoid"}
    readers, joined, steps = _readers(graph.steps), set(), []
    for step in graph.steps:
        for x, gate in itertools.permutations(step.inputs) if step.operator == "Mul" else ():
            if gates.get(gate) == [x] and readers[gate] == 1:
                step = Step("Swish", [x], step.outputs)
                joined.add(gate)
        steps.append(step)
    return replace(graph, steps=[step for step in steps if step.outputs[0] not in joined])


def shrink_constant_planes(graph: Graph, shapes: dict[str, torch.Size]) -> Graph:
    """Convolve one square of them, where the result is only added to whole planes."""
    readers = _readers(graph.steps)
    convolutions = {
        step.outputs[0]: step
        for step in graph.steps
        if (step.operator, step.inputs[0]) == ("Conv", "input2")
        and graph.constants[step.inputs[1]].shape[2:] == (1, 1)
        and not any(step.attributes.get("pads", ()))
    }
    shrunk = {}
    for step in graph.steps:
        for x, other in itertools.permutations(step.inputs) if step.operator == "Add" else ():
            whole = other not in convolutions and shapes.get(other) == shapes.get(x)
            if x in convolutions and readers[x] == 1 and whole:
                shrunk[x] = replace(convolutions[x], inputs=[CORNER, *convolutions[x].inputs[1:]])
    return replace(graph, steps=[shrunk.get(step.outputs[0], step) for step in graph.steps])


def fuse_convolutions(steps: list[Step], shapes: dict[str, torch.Size]) -> list[Step]:
    """Fold a residual Add and an activation into a convolution, where nothing else looks."""
    readers = _readers(steps)
    fused: dict[str, Step] = {}  # by first output, in the order that they run

    def is_open(name: str) -> bool:
        maker = fused.get(name)
        if not maker or maker.operator != "Conv" or "activation" in maker.attributes:
            return False
        return readers[name] == 1

    for step in steps:
        if step.operator in ("Relu", "Swish") and not step.attributes and is_open(step.inputs[0]):
            maker = fused.pop(step.inputs[0])
            attributes = maker.attributes | {"activation": step.operator.lower()}
            step = replace(maker, outputs=step.outputs, attributes=attributes)
        for x, other in itertools.permutations(step.inputs) if step.operator == "Add" else ():
            if is_open(x) and not fused[x].residual:
                whole, by_channel = shapes[x], (*shapes[x][:2], 1, 1)
                if shapes.get(other) in (whole, by_channel):
                    step = replace(fused.pop(x), outputs=step.outputs, residual=other)
                    break
        fused[step.outputs[0]] = step
    return list(fused.values())


def unflatten_policy(graph: Graph, shapes: dict[str, torch.Size]) -> Graph:
    """Leave logits that end in a Flatten and a bias as planes, which saves a transpose."""
    makers, readers = {step.outputs[0]: step for step in graph.steps}, _readers(graph.steps)
    add = makers["output_policy"]
    if add.operator != "Add" or readers["output_policy"] > 1:
        return graph
    flatten, bias = makers.get(add.inputs[0]), graph.constants.get(add.inputs[1])
    if bias is None or not flatten or flatten.operator not in ("Flatten", "Reshape"):
        return graph
    planes = shapes.get(flatten.inputs[0], torch.Size())[1:]
    if len(planes) != 3 or not planes.numel() == bias.numel() == shapes["output_policy"][-1]:
        return graph
    bias = bias.reshape(1, *planes).contiguous(memory_format=torch.channels_last)
    on_planes = replace(add, inputs=[flatten.inputs[0], "output_policy/bias"])
    steps = [on_planes if step is add else step for step in graph.steps]
    return replace(graph, steps=steps, constants=graph.constants | {"output_policy/bias": bias})


def policy_trunk(graph: Graph, shapes: dict[str, torch.Size]) -> str:
    """The input of the 1×1 convolution that makes the logits; "" for any other head."""
    name = "output_policy"
    for step in reversed(graph.steps):
        if name not in step.outputs:
            continue
        computed = [x for x in step.inputs if x not in graph.constants]
        if step.operator == "Conv":
            trunk, weight = step.inputs[0], graph.constants[step.inputs[1]]
            on_the_board = shapes[trunk][2:] == shapes[name][2:] == graph.planes[1:]
            return trunk if on_the_board and weight.shape[1:] == (shapes[trunk][1], 1, 1) else ""
        if step.operator in ("Flatten", "Reshape", "Identity"):
            name = step.inputs[0]
        elif step.operator == "Add" and len(computed) == 1:
            name = computed[0]
        else:
            break
    return ""


def _readers(steps: list[Step]) -> Counter[str]:
    return Counter([*OUTPUTS, *(name for step in steps for name in step.inputs)])


def multiplications(graph: Graph, side: int) -> int:
    """For one position, roughly: a convolution uses its weights on every square."""
    weights = (x for x in graph.constants.values() if x.ndim > 1)
    return sum(x.numel() * (side**2 if x.ndim == 4 else 1) for x in weights)
