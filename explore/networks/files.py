"""Network files, known by their contents."""

import contextlib
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from explore.errors import InputError

_FOLDER = Path(__file__).with_name("bundled")
# By game and name.
BUNDLED = {
    ("shogi", "default"): _FOLDER / "shogi.safetensors",
    ("shogi", "reference"): _FOLDER / "reference-3x32.onnx",
    ("hex", "default"): _FOLDER / "hex.safetensors",
}
BUNDLED_NAMES = {name for _, name in BUNDLED}
# A zip archive (npz, or torch's format) or a pickle (its older one). dlshogi's have no suffix.
CHECKPOINT_STARTS = (b"PK", b"\x80\x02")


@dataclass(frozen=True)
class NetworkFile:
    path: Path
    sha256: str  # of its `content`
    form: str  # `onnx`, our own `safetensors`, or a `checkpoint` of weights without a graph
    activation: str | None = None  # which a checkpoint does not record

    @classmethod
    def find(cls, name: str, activation: str | None = None, game: str = "shogi") -> "NetworkFile":
        """`name` is a bundled network's, or a path."""
        path = BUNDLED.get((game, name), Path(name))
        if not path.is_file():
            raise InputError(f"there is no network file {path}")
        with path.open("rb") as file:
            head = file.read(9)
        # A safetensors file starts with the length of its JSON header.
        form = "safetensors" if head[4:] == b"\0\0\0\0{" else "onnx"
        if form == "onnx" and head.startswith(CHECKPOINT_STARTS):
            form = "checkpoint"
        sha256 = hashlib.sha256(_content(path, form)).hexdigest()
        return cls(path, sha256, form, activation if form == "checkpoint" else None)

    @contextlib.contextmanager
    def unchanged(self) -> Iterator[None]:
        """Around each later reading, since a trainer may write its next network over this one."""
        try:
            yield
        finally:
            self.content()

    def content(self) -> bytes:
        """The whole network as one file, with any external data."""
        with contextlib.suppress(OSError, InputError):
            content = _content(self.path, self.form)
            if hashlib.sha256(content).hexdigest() == self.sha256:
                return content
        raise InputError(
            f"{self.path} has changed since the run began. Put the old file back to "
            "resume; with the new one, the same command starts another run."
        )

    @property
    def name(self) -> str:
        names = {path: name for (_, name), path in BUNDLED.items()}
        return names.get(self.path, str(self.path))

    @property
    def key(self) -> str:
        """Equal for networks that compute the same outputs."""
        return self.sha256 + (self.activation or "")


def external_data(path: Path, content: bytes) -> tuple[Any, list[Path]]:
    """An ONNX model, and the files that it names for its weights, whether or not they exist."""
    if b"location" not in content:  # which spares most runs the import of onnx
        return None, []
    import onnx

    try:
        model = onnx.load_model_from_string(content)
    except Exception:  # protobuf's own errors; loading the network will say what is wrong
        return None, []
    in_nodes = (attribute.t for node in model.graph.node for attribute in node.attribute)
    names = {
        str(entry.value)
        for tensor in (*model.graph.initializer, *in_nodes)
        if tensor.data_location == tensor.EXTERNAL
        for entry in tensor.external_data
        if entry.key == "location"
    }
    return model, [path.parent / name for name in sorted(names)]


def _content(path: Path, form: str) -> bytes:
    """A file without external data comes back byte for byte."""
    content = path.read_bytes()
    model, files = external_data(path, content) if form == "onnx" else (None, [])
    if model is None or not files:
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
