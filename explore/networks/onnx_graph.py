"""Reads an ONNX graph into plain steps, and simplifies them."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import onnx
import torch
from onnx import numpy_helper
from torch import Tensor

from explore.networks.onnx_operators import OPERATORS


@dataclass
class Step:
    operator: str
    inputs: list[str]  # "" stands for an optional input that is left out
    outputs: list[str]
    attributes: dict[str, Any] = field(default_factory=dict)
    residual: str = ""  # a convolution adds this to its result


def read_graph(model: onnx.ModelProto) -> tuple[list[Step], dict[str, Tensor]]:
    """The steps that depend on the inputs, and the constants that they use."""
    unknown = {node.op_type for node in model.graph.node} - {*OPERATORS, "Conv"}
    if unknown:
        raise ValueError(f"it uses operators that are not supported: {', '.join(sorted(unknown))}")
    opset = max(entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx"))
    constants = {tensor.name: _tensor(tensor) for tensor in model.graph.initializer}
    steps = []
    for node in model.graph.node:
        attributes = {attribute.name: _attribute(attribute) for attribute in node.attribute}
        step = Step(node.op_type, list(node.input), list(node.output), attributes)
        if step.operator == "Split":
            attributes["num_outputs"] = len(step.outputs)
        if step.operator == "Softmax" and opset < 13:
            attributes.setdefault("axis", 1)
        if step.operator != "Conv" and all(name in constants for name in step.inputs if name):
            result = OPERATORS[step.operator](*map(constants.get, step.inputs), **attributes)
            results = result if isinstance(result, tuple) else (result,)
            constants.update(zip(step.outputs, results, strict=True))
        else:
            steps.append(step)
    return steps, constants


def fuse_convolutions(
    steps: list[Step], shapes: dict[str, torch.Size], kept: set[str]
) -> list[Step]:
    """Fold a residual Add and a Relu into the convolution before them, where nothing else looks."""
    readers = Counter([*kept, *(name for step in steps for name in step.inputs)])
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


def _tensor(proto: onnx.TensorProto) -> Tensor:
    return torch.from_numpy(numpy_helper.to_array(proto).copy())


def _attribute(attribute: onnx.AttributeProto) -> Any:
    value = onnx.helper.get_attribute_value(attribute)
    if isinstance(value, onnx.TensorProto):
        return _tensor(value)
    return value.decode() if isinstance(value, bytes) else value
