"""The weights θ of shogi's linear evaluation, in pawns, and their file."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from explore.errors import InputError
from explore.storage import safetensors_metadata, write_whole

WEIGHTS_FORMAT = 1
# In cshogi's order. The first six can promote.
KINDS = ("pawn", "lance", "knight", "silver", "bishop", "rook", "gold")
PIECES = (*KINDS, *(f"promoted {kind}" for kind in KINDS[:6]))
PARTS = {
    "kind": (len(KINDS),),  # for owning one, wherever it is, promoted or not
    "promoted": (len(PIECES) - len(KINDS),),  # added to that
    "in_hand": (len(KINDS),),  # likewise
    # For its own king, then the other: by piece, files away, and 8 + ranks ahead of that king.
    "near_king": (2, len(PIECES), 9, 17),
}
_ENDS = np.cumsum([np.prod(shape) for shape in PARTS.values()])
SIZE = int(_ENDS[-1])
LARGEST = 1000.0  # of any one weight, so that no evaluation reaches a mate's value
WEIGHTS_NAMES = ("textbook", "zero")
_TEXTBOOK = {"kind": (1, 3, 4, 5, 8, 10, 6), "promoted": (6, 3, 2, 1, 2, 2)}


def parts_of(vector: np.ndarray) -> dict[str, np.ndarray]:
    """Views of θ, or of anything laid out like it."""
    pieces = np.split(vector, _ENDS[:-1])
    return {name: x.reshape(shape) for (name, shape), x in zip(PARTS.items(), pieces, strict=True)}


@dataclass(frozen=True)
class Weights:
    """Small enough to travel inside a job."""

    name: str
    data: bytes = field(repr=False)

    @classmethod
    def of(cls, name: str, vector: np.ndarray) -> "Weights":
        return cls(name, vector.astype("<f4").tobytes())

    @classmethod
    def find(cls, name: str) -> "Weights":
        """`name` is one of WEIGHTS_NAMES, or a path."""
        vector = np.zeros(SIZE)
        values = _TEXTBOOK if name == "textbook" else {} if name == "zero" else _read(Path(name))
        for part, numbers in values.items():
            parts_of(vector)[part][:] = numbers
        return cls.of(name, vector)

    @property
    def vector(self) -> np.ndarray:
        return np.frombuffer(self.data, "<f4").astype(float)

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.data).hexdigest()

    def write(self, path: Path) -> Path:
        metadata = {"explore": json.dumps({"format": WEIGHTS_FORMAT, "evaluation": "linear"})}
        return write_whole(path, save(parts_of(np.frombuffer(self.data, "<f4")), metadata))


def _read(path: Path) -> dict[str, np.ndarray]:
    if not path.is_file():
        raise InputError(f"there is no weights file {path}. Give `textbook`, `zero` or a file")
    try:
        tensors = load(content := path.read_bytes())
        if json.loads(safetensors_metadata(content)["explore"])["format"] > WEIGHTS_FORMAT:
            raise InputError(f"{path} was written by a later release of explore")
        parts = {name: tensors[name].reshape(shape) for name, shape in PARTS.items()}
    except (SafetensorError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path} does not hold the weights of a linear evaluation. A network goes in `network`"
        ) from error
    if not all((np.abs(part) <= LARGEST).all() for part in parts.values()):
        raise InputError(f"{path} has a weight that is not a number within ±{LARGEST:g}")
    return parts
