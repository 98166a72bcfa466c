"""What a run has done, one JSON line at a time. Everything else follows from it."""

import contextlib
import json
import os
import struct
import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import filelock

from explore.errors import InputError
from explore.rating.tally import PairResult
from explore.records.games import Record, pair_result

JOURNAL_FORMAT = 1
MAX_GAMES = 10_000_000
SYNC_SECONDS = 5
LOCK_NAME = "journal.lock"
# A pair in memory: its line's offset (never 0), both games' half points, its plies, its digest.
_PAIR = struct.Struct("<qBBIq")


def is_in_use(folder: Path) -> bool:
    if not (folder / LOCK_NAME).exists():
        return False
    try:
        with filelock.FileLock(folder / LOCK_NAME, blocking=False):
            return False
    except filelock.Timeout:
        return True


class Journal:
    def __init__(self, folder: Path, identity: dict[str, Any], fresh: bool = False) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self._path = folder, folder / "journal.jsonl"
        self._lock = filelock.FileLock(folder / LOCK_NAME)
        try:
            self._lock.acquire(timeout=0.5)  # another run may just be seeing if it is in use
        except filelock.Timeout:
            raise InputError(f"the same command is already running, in {folder}.") from None

        self.id = ""  # differs between a run and its --fresh successor
        self.notes: dict[str, Any] = {}
        self.seconds = 0.0  # of play, over every time the command has run
        self._pairs: dict[str, bytearray] = {}  # by match, so that millions take little room
        self._file = self._path.open("a+b")
        try:
            self._file.truncate(0 if fresh else self._read())
        except InputError:
            self.close()
            raise
        self._clock_zero = time.monotonic() - self.seconds
        self._synced = self.seconds
        if not self.id:
            self._append({"format": JOURNAL_FORMAT, "id": uuid.uuid4().hex, "identity": identity})

    def close(self) -> None:
        with contextlib.suppress(OSError):  # only what a full disk has already refused is left
            self._file.close()
        self._lock.release()

    def add_pair(self, match: str, pair: int, games: list[Record]) -> PairResult:
        self._append({"match": match, "pair": pair, "games": games})
        result = self.result(match, pair)
        assert result
        return result

    def result(self, match: str, pair: int) -> PairResult | None:
        packed = self._pairs.get(match, b"")
        if pair * _PAIR.size >= len(packed):
            return None
        offset, first, second, plies, digest = _PAIR.unpack_from(packed, pair * _PAIR.size)
        return PairResult((first, second), plies, digest) if offset else None

    def games(self, match: str, pairs: int) -> Iterator[Record]:
        """The records of a match's first pairs, in order."""
        with self._path.open("rb") as file:
            for pair in range(pairs):
                file.seek(_PAIR.unpack_from(self._pairs[match], pair * _PAIR.size)[0])
                yield from json.loads(file.readline())["games"]

    def note(self, name: str, value: Any) -> None:
        if name not in self.notes or self.notes[name] != value:
            self._append({"note": name, "value": value})

    def remember(self, name: str, compute: Callable[[], Any]) -> Any:
        """The note of that name, computed first if there is none. It must be plain JSON data."""
        if name not in self.notes:
            self.note(name, compute())
        return self.notes[name]

    def _append(self, entry: dict[str, Any]) -> None:
        entry["seconds"] = round(time.monotonic() - self._clock_zero, 3)
        offset = self._file.seek(0, os.SEEK_END)
        self._file.write(json.dumps(entry, separators=(",", ":")).encode() + b"\n")
        self._file.flush()
        self._absorb(entry, offset)
        if self.seconds - self._synced > SYNC_SECONDS:
            os.fsync(self._file.fileno())
            self._synced = self.seconds

    def _read(self) -> int:
        """Take in every whole line, and return where they end. A kill can cut the last short."""
        offset = self._file.seek(0)
        for number, line in enumerate(self._file, 1):
            if not line.endswith(b"\n"):
                break
            try:
                self._absorb(json.loads(line), offset)
            except (ValueError, KeyError, TypeError, RecursionError, OverflowError) as error:
                raise InputError(
                    f"{self._path}:{number} cannot be read ({error}). "
                    "Delete that line to play it again, or start over with --fresh."
                ) from error
            offset += len(line)
        return offset

    def _absorb(self, entry: dict[str, Any], offset: int) -> None:
        if "games" in entry:
            if not (offset and 0 <= entry["pair"] < MAX_GAMES):
                raise ValueError("a pair is out of place")
            points, *rest = pair_result(*entry["games"])
            packed = self._pairs.setdefault(entry["match"], bytearray())
            start = entry["pair"] * _PAIR.size
            packed += bytes(max(0, start - len(packed)))
            packed[start : start + _PAIR.size] = _PAIR.pack(offset, *points, *rest)
        elif "note" in entry:
            self.notes[entry["note"]] = entry["value"]
        elif entry["format"] > JOURNAL_FORMAT:
            raise InputError(f"{self._path} was written by a later release of explore.")
        else:
            self.id = entry["id"]
        self.seconds = int(1000 * float(entry["seconds"]) + 0.5) / 1000  # raises unless finite
