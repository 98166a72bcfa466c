"""What a run has done, one JSON line at a time. Everything else follows from it."""

import contextlib
import itertools
import json
import os
import re
import struct
import time
import uuid
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import filelock

from explore.errors import InputError
from explore.rating.tally import PairResult, Tally
from explore.records.games import Record, pair_result
from explore.storage import replacing

JOURNAL_FORMAT = 1
MAX_GAMES = 10_000_000
SYNC_SECONDS = 5
JOURNAL_NAME, LOCK_NAME, DAMAGED_NAME = "journal.jsonl", "journal.lock", "damaged.jsonl"
# A pair in memory: its line's offset (never 0), two half points, two endings, plies and digest.
_PAIR = struct.Struct("<q4BIq")
_CHECKSUM = re.compile(rb',"crc":(\d+)}\s*$')
_UNREADABLE = (ValueError, KeyError, TypeError, RecursionError, OverflowError)


def is_in_use(folder: Path) -> bool:
    if not (folder / LOCK_NAME).exists():
        return False
    try:
        # It waits a moment, since another command may just be asking the same.
        with filelock.FileLock(folder / LOCK_NAME).acquire(timeout=0.03, poll_interval=0.005):
            return False
    except filelock.Timeout:
        return True
    except OSError:  # a folder that we may only read
        return False


def heading_in(folder: Path) -> dict[str, Any]:
    """A journal's first line, or nothing if that cannot be read."""
    with contextlib.suppress(OSError, *_UNREADABLE), (folder / JOURNAL_NAME).open("rb") as file:
        return dict(json.loads(file.readline()))
    return {}


def last_note_in(folder: Path) -> str:
    """The name in a journal's last line, if that is a short note."""
    with contextlib.suppress(OSError, *_UNREADABLE), (folder / JOURNAL_NAME).open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 1024))
        return str(json.loads(file.read().rstrip().rpartition(b"\n")[2])["note"])
    return ""


def games_in(folder: Path) -> int:
    """Counted without reading them."""
    with contextlib.suppress(OSError), (folder / JOURNAL_NAME).open("rb", 1 << 20) as file:
        return 2 * sum(line.startswith(b'{"match"') and line.endswith(b"\n") for line in file)
    return 0


class Journal:
    def __init__(self, folder: Path, heading: dict[str, Any]) -> None:
        """A journal that is new, or has lost its first line, starts with `heading`."""
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self._path, self._heading = folder, folder / JOURNAL_NAME, heading
        self.identity = heading.get("identity", {})
        self._lock = filelock.FileLock(folder / LOCK_NAME)
        try:
            self._lock.acquire(timeout=0.5)  # another run may just be seeing if it is in use
        except filelock.Timeout:
            raise InputError(f"the same command is already running, in {folder}.") from None
        self.seconds = 0.0  # of play, over every time the command has run
        self._file = self._path.open("a+b")
        try:
            damaged = self._read()
            self.damaged_lines = len(damaged)
            self._clock_zero = time.monotonic() - self.seconds
            self._synced = self.seconds
            if damaged or not self.id:
                self._set_aside(damaged)
        except BaseException:
            self.close()
            raise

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
        offset, *codes, plies, digest = _PAIR.unpack_from(packed, pair * _PAIR.size)
        points, endings = (codes[0], codes[1]), (codes[2], codes[3])
        return PairResult(points, plies, digest, endings) if offset else None

    def holds(self, match: str, pairs: int) -> bool:
        return all(self.result(match, pair) for pair in range(pairs))

    def pairs_in_order(self, match: str) -> int:
        """How many of its first pairs have all been played."""
        return next(pair for pair in itertools.count() if not self.result(match, pair))

    def tally(self, match: str, pairs: range, deterministic: bool = False) -> Tally:
        """Of those of these pairs that have been played."""
        tally = Tally(deterministic)
        for result in filter(None, (self.result(match, pair) for pair in pairs)):
            tally.add(result)
        return tally

    def games(self, match: str, pairs: int) -> Iterator[Record]:
        """The records of a match's first pairs, in order."""
        with self._path.open("rb") as file:
            for pair in range(pairs):
                file.seek(_PAIR.unpack_from(self._pairs[match], pair * _PAIR.size)[0])
                yield from json.loads(file.readline())["games"]

    def note(self, name: str, value: Any) -> None:
        if name not in self.notes or self.notes[name] != value:
            self._append({"note": name, "value": value})

    def remember(
        self, name: str, compute: Callable[[], Any], usable: Callable[[Any], bool] = lambda _: True
    ) -> Any:
        """The note of that name, computed first if there is no usable one. It must be JSON data."""
        if name not in self.notes or not usable(self.notes[name]):
            self.note(name, compute())
        return self.notes[name]

    def forget(self, labels: Iterable[str]) -> None:
        """Set aside all that was played or noted under these labels, whose settings are lost."""
        named = re.compile(rf"(^|/)({'|'.join(map(re.escape, labels))})($|[-/])").search
        if any(map(named, [*self._pairs, *self.notes])):
            self._file.seek(0)
            entries = enumerate(map(json.loads, self._file))
            self._set_aside({n for n, x in entries if named(str(x.get("match", x.get("note"))))})

    def look(self, size: int) -> int:
        """How many times the run has been judged, up to its first result of at least this size."""
        if reached := [finished for finished in self.finished_sizes if finished >= size]:
            return self.notes.get(f"look/{min(reached)}", 1)
        return 1 + len(self.finished_sizes)

    def finish(self, size: int) -> None:
        """The run has reached this many games, trials or iterations."""
        if size not in self.finished_sizes and self.look(size) > 1:
            self.note(f"look/{size}", self.look(size))
        self.note("finished", size)

    def _append(self, entry: dict[str, Any]) -> None:
        offset = self._file.seek(0, os.SEEK_END)
        self._file.write(self._line(entry))
        self._file.flush()
        self._absorb(entry, offset)
        if self.seconds - self._synced > SYNC_SECONDS:
            os.fsync(self._file.fileno())
            self._synced = self.seconds

    def _line(self, entry: dict[str, Any]) -> bytes:
        entry["seconds"] = round(time.monotonic() - self._clock_zero, 3)
        text = json.dumps(entry, separators=(",", ":")).encode()[:-1]
        return b'%s,"crc":%d}\n' % (text, zlib.crc32(text))

    def _read(self) -> set[int]:
        """Take in every line, and return the numbers of those that are damaged."""
        self.id = ""  # differs between a run and its --fresh successor
        self.notes: dict[str, Any] = {}
        self.finished_sizes: set[int] = set()
        # By label, the seconds of play at which its work began and ended. A match begins with
        # the note before it, and a note is about the label that ends its name.
        self.spans: dict[str, tuple[float, float]] = {}
        self._decided = 0.0
        self._pairs: dict[str, bytearray] = {}  # by match, so that millions take little room
        offset, damaged = self._file.seek(0), set()
        for number, line in enumerate(self._file):
            if not line.endswith(b"\n"):  # a kill cut it short
                self._file.truncate(offset)
                break
            try:
                checksum = _CHECKSUM.search(line, max(0, len(line) - 32))
                if checksum and int(checksum[1]) != zlib.crc32(line[: checksum.start()]):
                    raise ValueError("the line has changed")
                self._absorb(json.loads(line), offset)
            except _UNREADABLE:
                damaged.add(number)
            offset += len(line)
        return damaged

    def _set_aside(self, numbers: set[int]) -> None:
        """Move these lines to a file of their own. What they held is then simply missing."""
        self._file.seek(0)
        if numbers:
            with (self.folder / DAMAGED_NAME).open("ab") as aside:
                aside.writelines(x for n, x in enumerate(self._file) if n in numbers)
        heading = {"format": JOURNAL_FORMAT, "id": uuid.uuid4().hex} | self._heading
        with replacing(self._path) as unfinished, unfinished.open("wb") as new, self._file as old:
            old.seek(0)
            kept = (line for number, line in enumerate(old) if number not in numbers)
            new.writelines(itertools.chain([] if self.id else [self._line(heading)], kept))
            new.flush()
            os.fsync(new.fileno())
        self._file = self._path.open("a+b")
        self._read()

    def _extend_span(self, label: str, seconds: float) -> None:
        self.spans[label] = self.spans.get(label, (self._decided,))[0], seconds

    def _absorb(self, entry: dict[str, Any], offset: int) -> None:
        seconds = int(1000 * float(entry["seconds"]) + 0.5) / 1000  # raises unless finite
        if "games" in entry:
            if not 0 <= entry["pair"] < MAX_GAMES:
                raise ValueError("a pair is out of place")
            points, plies, digest, endings = pair_result(*entry["games"])
            row = _PAIR.pack(offset, *points, *endings, plies, digest)
            match = str(entry["match"])
            self._extend_span(match, seconds)
            packed = self._pairs.setdefault(match, bytearray())
            start = entry["pair"] * _PAIR.size
            packed += bytes(max(0, start - len(packed)))
            packed[start : start + _PAIR.size] = row
        elif "note" in entry:
            if entry["note"] == "finished":
                self.finished_sizes.add(int(entry["value"]))
            self.notes[name := str(entry["note"])], self._decided = entry["value"], seconds
            self._extend_span(name.rpartition("/")[2], seconds)
        elif entry["format"] > JOURNAL_FORMAT:
            raise InputError(f"{self._path} was written by a later release of explore.")
        elif offset:
            raise ValueError("the heading is out of place")
        else:
            self.id = entry["id"]
        self.seconds = seconds
