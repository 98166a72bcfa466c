"""Files on disk: replaced whole, and known by their contents."""

import contextlib
import hashlib
import itertools
import json
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields the path to write to. Readers see the old file or the whole new one, never a part."""
    unfinished = path.with_name(f"{path.name}.new")
    try:
        yield unfinished
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes) -> Path:
    with replacing(path) as unfinished:
        unfinished.write_bytes(content)
    return path


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def set_aside(path: Path) -> Path:
    """Rename a file or a folder that something new is about to replace."""
    names = (path.with_name(f"{path.name}.replaced-{number}") for number in itertools.count(1))
    return path.rename(next(name for name in names if not name.exists()))


def shortened(path: Path) -> Path:
    """From the current folder, if it lies in that."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def printable(text: str) -> str:
    """A file's name may hold bytes that are not UTF-8, as one from a Shift-JIS archive does."""
    return text.encode(errors="backslashreplace").decode()


def safetensors_metadata(content: bytes) -> dict[str, str]:
    """The library reads it only from a path, and refuses a path that is not UTF-8."""
    header = content[8 : 8 + int.from_bytes(content[:8], "little")]
    return json.loads(header).get("__metadata__", {})
