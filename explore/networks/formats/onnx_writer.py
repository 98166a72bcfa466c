"""Writes a graph as ONNX, with the names and the dynamic batch that dlshogi's engine expects."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor

from explore.networks.graph.steps import Graph, Step, fold_batch_norms
from explore.storage import replacing

OPSET, IR_VERSION = 17, 8  # of 2022, so that the runtimes that engines ship with can read it


def write_onnx(graph: Graph, policy_size: int, path: Path) -> Path:
    graph, opset = fold_batch_norms(graph), graph.opset or OPSET
    planes, *board = graph.planes
    sides = board if all(board) else ["height", "width"]
    batch = graph.fixed_batch or "batch_size"

    def described(**sizes: list[Any]) -> list[onnx.ValueInfoProto]:
        info = helper.make_tensor_value_info
        return [info(name, TensorProto.FLOAT, [batch, *x]) for name, x in sizes.items() if x[0]]

    inputs = described(input1=[planes, *sides], input2=[graph.scalars, *sides])
    outputs = described(output_policy=[policy_size if all(board) else "cells"], output_value=[1])
    used = {name for step in graph.steps for name in step.inputs}
    nodes = [node for step in graph.steps for node in _nodes(step, opset)]
    weights = [_proto(x, name) for name, x in graph.constants.items() if name in used]
    model = helper.make_model(
        helper.make_graph(nodes, "explore", inputs, outputs, weights),
        opset_imports=[helper.make_opsetid("", opset)],
        producer_name="explore",
    )
    model.ir_version = max(IR_VERSION, helper.find_min_ir_version_for(list(model.opset_import)))
    with replacing(path) as unfinished:
        onnx.save(model, unfinished, format="protobuf")
    return path


def widened(graph: Graph, planes: int) -> Graph:
    """It takes so many planes in its second input, and reads the first ones as before."""
    if planes == graph.scalars:
        return graph
    read, bounds = "input2/read", {"starts": [0], "ends": [graph.scalars], "axes": [1]}
    if 0 < graph.opset < 10:
        first, constants = Step("Slice", ["input2"], [read], bounds), {}
    else:
        constants = {f"{read}/{name}": torch.tensor(x) for name, x in bounds.items()}
        first = Step("Slice", ["input2", *constants], [read])
    steps = [
        replace(step, inputs=[read if name == "input2" else name for name in step.inputs])
        for step in graph.steps
    ]
    return replace(
        graph, steps=[first, *steps], constants=graph.constants | constants, scalars=planes
    )


def _nodes(step: Step, opset: int) -> Iterator[onnx.NodeProto]:
    attributes = {
        name: _proto(value) if isinstance(value, Tensor) else value
        for name, value in step.attributes.items()
    }
    if step.operator == "Split" and (len(step.inputs) > 1 or opset < 18):
        del attributes["num_outputs"]
    if step.operator == "Swish" and not attributes:  # an operator only from opset 24
        gate = f"{step.outputs[0]}/gate"
        yield helper.make_node("Sigmoid", step.inputs, [gate])
        yield helper.make_node("Mul", [*step.inputs, gate], step.outputs)
    else:
        yield helper.make_node(step.operator, step.inputs, step.outputs, **attributes)


def _proto(tensor: Tensor, name: str = "") -> TensorProto:
    return numpy_helper.from_array(tensor.detach().cpu().contiguous().numpy(), name)
