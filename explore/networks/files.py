"""Network files, known by their contents."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from explore.errors import InputError

BUNDLED = Path(__file__).with_name("reference-3x32.onnx")


@dataclass(frozen=True)
class NetworkFile:
    path: Path
    sha256: str

    @classmethod
    def find(cls, name: str) -> "NetworkFile":
        """`name` is `default` or a path."""
        path = BUNDLED if name == "default" else Path(name)
        if not path.is_file():
            raise InputError(f"there is no network file {path}")
        with path.open("rb") as file:
            return cls(path, hashlib.file_digest(file, "sha256").hexdigest())

    @property
    def name(self) -> str:
        return "default" if self.path == BUNDLED else str(self.path)
