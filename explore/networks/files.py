"""Network files, known by their contents."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from explore.errors import InputError

BUNDLED = Path(__file__).with_name("reference-3x32.onnx")
# A zip archive (npz, or torch's format) or a pickle (its older one). dlshogi's have no suffix.
CHECKPOINT_STARTS = (b"PK", b"\x80\x02")


@dataclass(frozen=True)
class NetworkFile:
    path: Path
    sha256: str
    is_checkpoint: bool = False  # weights alone, as opposed to an ONNX graph
    activation: str | None = None  # which a checkpoint does not record

    @classmethod
    def find(cls, name: str, activation: str | None = None) -> "NetworkFile":
        """`name` is `default` or a path."""
        path = BUNDLED if name == "default" else Path(name)
        if not path.is_file():
            raise InputError(f"there is no network file {path}")
        with path.open("rb") as file:
            is_checkpoint = file.read(2) in CHECKPOINT_STARTS
            file.seek(0)
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return cls(path, digest, is_checkpoint, activation if is_checkpoint else None)

    @property
    def name(self) -> str:
        return "default" if self.path == BUNDLED else str(self.path)

    @property
    def key(self) -> str:
        """Equal for networks that compute the same outputs."""
        return self.sha256 + (self.activation or "")
