"""Our own network file: safetensors, with the graph's steps as JSON in its metadata."""

import json
from dataclasses import astuple
from pathlib import Path

import torch
from safetensors.torch import load, save

from explore.networks.graph.steps import Graph, Step
from explore.storage import safetensors_metadata, write_whole

NETWORK_FORMAT = 1


def write_native(graph: Graph, path: Path) -> Path:
    layout = {
        "format": NETWORK_FORMAT,
        "planes": graph.planes,
        "scalars": graph.scalars,
        "opset": graph.opset,
        "steps": [astuple(step)[:4] for step in graph.steps],
    }
    tensors = {name: x.cpu().contiguous().clone() for name, x in graph.constants.items()}
    # One key, because several would come out in any order, and equal networks must hash alike.
    metadata = {"explore": json.dumps(layout, default=lambda x: {"tensor": x.tolist()})}
    return write_whole(path, save(tensors, metadata))


def read_native(path: Path) -> Graph:
    constants, metadata = load(content := path.read_bytes()), safetensors_metadata(content)
    if "explore" not in metadata:
        raise ValueError("it is safetensors, but not from explore train. Export it as ONNX")
    layout = json.loads(metadata["explore"], object_hook=_tensor_from_json)
    if layout["format"] > NETWORK_FORMAT:
        raise ValueError("it was written by a later release of explore")
    constants = dict(sorted(constants.items()))  # their order is that of the optimizer's state
    steps = [Step(*fields) for fields in layout["steps"]]
    return Graph(
        steps, constants, tuple(layout["planes"]), layout["scalars"], opset=layout["opset"]
    )


def _tensor_from_json(fields: dict[str, object]) -> object:
    return torch.tensor(fields["tensor"]) if "tensor" in fields else fields
