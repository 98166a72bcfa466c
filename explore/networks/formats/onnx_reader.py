"""Reads a dlshogi-format ONNX file, and works out whatever does not depend on the inputs."""

from pathlib import Path
from typing import Any

import onnx
import torch
from onnx import numpy_helper
from torch import Tensor

from explore.networks.graph.operators import OPERATORS
from explore.networks.graph.steps import OUTPUTS, Graph, Step


def read_onnx(path: Path) -> Graph:
    model = onnx.load(path, format="protobuf")
    sizes = {
        tensor.name: [dim.dim_value for dim in tensor.type.tensor_type.shape.dim]
        for tensor in model.graph.input
    }
    outputs = {tensor.name for tensor in model.graph.output}
    first, second = sizes.get("input1", []), sizes.get("input2", [0] * 4)
    if (len(first), len(second)) != (4, 4) or not outputs >= set(OUTPUTS):
        raise ValueError(f"it lacks the inputs input1 and input2, or the outputs {OUTPUTS}")
    opset = max(entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx"))
    return Graph(*_read_steps(model, opset), tuple(first[1:]), second[1], first[0], opset)


def _read_steps(model: onnx.ModelProto, opset: int) -> tuple[list[Step], dict[str, Tensor]]:
    """The steps that depend on the inputs, and the constants that they use."""
    unknown = {node.op_type for node in model.graph.node} - {*OPERATORS, "Conv"}
    if unknown:
        raise ValueError(f"it uses operators that are not supported: {', '.join(sorted(unknown))}")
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


def _tensor(proto: onnx.TensorProto) -> Tensor:
    return torch.from_numpy(numpy_helper.to_array(proto).copy())


def _attribute(attribute: onnx.AttributeProto) -> Any:
    value = onnx.helper.get_attribute_value(attribute)
    if isinstance(value, onnx.TensorProto):
        return _tensor(value)
    return value.decode() if isinstance(value, bytes) else value
