"""A network as plain steps, whichever kind of file it came from."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

INPUTS = ("input1", "input2")
OUTPUTS = ("output_policy", "output_value")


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
    planes: tuple[int, ...]  # the first input's planes, ranks and files
    scalars: int  # the second input's planes, each of which is constant across the board
    fixed_batch: int = 0  # 0 when any size will do


def fuse_convolutions(steps: list[Step], shapes: dict[str, torch.Size]) -> list[Step]:
    """Fold a residual Add and a Relu into the convolution before them, where nothing else looks."""
    readers = Counter([*OUTPUTS, *(name for step in steps for name in step.inputs)])
    fused: list[Step] = []
    for step in steps:
        last = fused[-1] if fused else None
        if (
            last is None
            or last.operator != "Conv"
            or last.attributes.get("relu")
            or last.outputs[0] not in step.inputs
            or readers[last.outputs[0]] > 1
        ):
            fused.append(step)
        elif step.operator == "Relu":
            last.attributes["relu"] = True
            last.outputs = step.outputs
        elif (
            step.operator == "Add"
            and not last.residual
            and shapes.get(step.inputs[0]) == shapes.get(step.inputs[1])
        ):
            (last.residual,) = set(step.inputs) - set(last.outputs)
            last.outputs = step.outputs
        else:
            fused.append(step)
    return fused
