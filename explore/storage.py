"""Files on disk: replaced whole, and known by their contents."""

import contextlib
import hashlib
import itertools
import json
import os
import shlex
import shutil
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

READER_PAUSES = (0.02, 0.08, 0.4)  # seconds


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields the path to write to. Readers see the old file or the whole new one, never a part."""
    unfinished = path.with_name(f"{path.name}.new")
    try:
        yield unfinished
        move_over(unfinished, path)
    finally:
        unfinished.unlink(missing_ok=True)


def move_over(source: Path, target: Path) -> None:
    """Windows refuses while either file is open, and most readers are soon done."""
    for pause in READER_PAUSES:
        with contextlib.suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(pause)
    source.replace(target)


def write_whole(path: Path, content: bytes) -> Path:
    with replacing(path) as unfinished:
        unfinished.write_bytes(content)
    return path


def link_or_copy(source: Path, target: Path) -> None:
    """A hard link takes no room. Our files are only ever replaced, so it acts as a copy."""
    if target.exists() and target.samefile(source):
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    with replacing(target) as unfinished:
        unfinished.unlink(missing_ok=True)
        try:
            os.link(source, unfinished)
        except OSError:  # another disk, or one that has no links
            shutil.copyfile(source, unfinished)


def bytes_in(folder: str | Path) -> int:
    """Links to other places are not followed."""
    total = 0
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            try:
                inner = entry.is_dir(follow_symlinks=False)
                total += (
                    bytes_in(entry.path) if inner else entry.stat(follow_symlinks=False).st_size
                )
            except OSError:  # a running command replaces its files
                continue
    return total


def sqlite_uri(path: Path) -> str:
    return f"sqlite:///{quote(os.fsencode(path.absolute().as_posix()), safe='/:')}"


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


def command_line(words: Sequence[str]) -> str:
    """As this system's shell reads it."""
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def printable(text: str) -> str:
    """A file's name may hold bytes that are not UTF-8, as one from a Shift-JIS archive does."""
    return text.encode(errors="backslashreplace").decode()


def safetensors_metadata(content: bytes) -> dict[str, str]:
    """The library reads it only from a path, and refuses a path that is not UTF-8."""
    header = content[8 : 8 + int.from_bytes(content[:8], "little")]
    return json.loads(header).get("__metadata__", {})
