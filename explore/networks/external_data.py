"""ONNX models that keep their weights in other files, as dlshogi's converter writes them."""

from pathlib import Path
from typing import Any

from explore.errors import InputError


def data_files(path: Path) -> list[Path]:
    """Those that this model names, whether or not they exist."""
    return _files_named(_parsed(path.read_bytes()), path.parent)


def with_data_inlined(path: Path) -> bytes:
    """The model as one file. One without external data comes back byte for byte."""
    model = _parsed(content := path.read_bytes())
    if not (files := _files_named(model, path.parent)):
        return content
    import onnx

    for file in files:
        if not file.is_file():
            raise InputError(f"{path} keeps its weights in {file}, and there is no such file")
    try:
        onnx.load_external_data_for_model(model, str(path.parent))
        return bytes(model.SerializeToString())
    except (ValueError, OSError, onnx.checker.ValidationError) as error:
        raise InputError(f"the external data of {path} cannot be read: {error}") from error


def _parsed(content: bytes) -> Any:
    """None where there can be no external data. That spares most runs the import of onnx."""
    if b"location" not in content:
        return None
    import onnx

    try:
        return onnx.load_model_from_string(content)
    except Exception:  # protobuf's own errors; loading the network will say what is wrong
        return None


def _files_named(model: Any, folder: Path) -> list[Path]:
    if model is None:
        return []
    in_nodes = (attribute.t for node in model.graph.node for attribute in node.attribute)
    names = {
        str(entry.value)
        for tensor in (*model.graph.initializer, *in_nodes)
        if tensor.data_location == tensor.EXTERNAL
        for entry in tensor.external_data
        if entry.key == "location"
    }
    return [folder / name for name in sorted(names)]
