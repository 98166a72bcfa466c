"""Self-play's output files: which run each belongs to, and who may write it."""

import contextlib
import json
import secrets
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import filelock

from explore.arena.arena import Arena
from explore.arena.folders import RUNS_FOLDER
from explore.arena.selfplay import write_data
from explore.errors import InputError
from explore.records.files import write_json
from explore.records.games import Record
from explore.storage import digest_of, move_over, set_aside, shortened

CLAIM_FORMAT = 1
CLAIM_NAME = "output.json"
SEED_BITS = 48  # so that any program can read it from JSON


class Output:
    """Each new output draws its own seed, or two files would hold the same games."""

    def __init__(self, path: Path, arena: Arena, subject: dict[str, Any]) -> None:
        self._path, self._arena, self._subject = path, arena, subject
        self._name = str(shortened(path))
        self._digest: str | None = None  # of the file that is there now

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self._path.with_name(f".{self._path.name}.lock"))
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(f"another run is writing {self._path}. Choose another name.") from None
        try:
            self._digest = digest_of(self._path) if self._path.exists() else None
            yield
        finally:
            with contextlib.suppress(OSError):  # Windows removes it on release
                Path(lock.lock_file).unlink()
            lock.release()

    def open_run(self, seed_given: bool, fresh: bool) -> int:
        """Open the journal. Returns how many of its games the file already holds."""
        arena = self._arena
        folder = arena.stored_run("selfplay", self._subject) if seed_given else self._find_run()
        if not seed_given and (fresh or not folder):
            if folder and _claim_in(folder).get("out", self._name) == self._name:
                arena.replace_run(folder)
            arena.reseed(secrets.randbits(SEED_BITS))
            arena.observer.say(f"This output is new, and gets seed={arena.settings.seed}.")
        if self._digest and not (fresh or folder):
            raise self._refusal()
        journal = arena.open_journal("selfplay", self._subject, fresh)
        if fresh and self._digest:
            journal.note(f"replaces/{self._digest}", True)
        if not self._digest or f"replaces/{self._digest}" in journal.notes:
            self._claim(None)
            return 0
        written = journal.notes.get(f"wrote/{self._digest}", self._is_claimed(journal.folder))
        if not written:
            raise self._refusal()
        # Where it is only known that the run wrote it, the file may hold all the games.
        return max(journal.finished_sizes, default=0) if written is True else written

    def write(self, records: Iterable[Record], games: int) -> None:
        # Noted before it takes its name, or a kill could leave a file that seems a stranger's.
        staged = write_data(self._path.with_name(f".new.{self._path.name}"), records)
        digest, journal = digest_of(staged), self._arena.journal
        journal.note(f"wrote/{digest}", games)
        now = digest_of(self._path) if self._path.exists() else digest
        if now != digest and (now != self._digest or f"replaces/{now}" in journal.notes):
            self._arena.observer.say(f"The earlier file is kept as {set_aside(self._path)}.")
        move_over(staged, self._path)
        self._claim(digest)

    def _find_run(self) -> Path | None:
        """The run that wrote the file or is on its way to. The arena gets that run's seed."""
        claims = filter(None, map(_claim_in, Path(RUNS_FOLDER).glob("selfplay-*")))
        seeds = [
            claim["seed"]
            for claim in claims
            if (claim["out"] == self._name and (self._digest or not claim["sha256"]))
            or (self._digest and claim["sha256"] == self._digest)
        ]
        found: dict[int, Path] = {}
        for seed in [*seeds, 0]:
            self._arena.reseed(seed)
            folder = self._arena.stored_run("selfplay", self._subject)
            # The first release left no claim, and its seed was 0.
            if folder and (seed in seeds or self._digest or _is_old_and_unfinished(folder)):
                found[seed] = folder
        seed = max(found, key=lambda seed: self._is_claimed(found[seed]), default=0)
        self._arena.reseed(seed)
        return found.get(seed)

    def _is_claimed(self, folder: Path) -> bool:
        return _claim_in(folder).get("sha256", "") == self._digest

    def _claim(self, digest: str | None) -> None:
        claim = {"out": self._name, "seed": self._arena.settings.seed, "sha256": digest}
        write_json(self._arena.journal.folder / CLAIM_NAME, {"format": CLAIM_FORMAT} | claim)

    def _refusal(self) -> InputError:
        return InputError(f"{self._path} exists, and is not from this run. Choose another name.")


def _claim_in(folder: Path) -> dict[str, Any]:
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        claim = json.loads((folder / CLAIM_NAME).read_bytes())
        return {"out": claim["out"], "seed": int(claim["seed"]), "sha256": claim["sha256"]}
    return {}


def _is_old_and_unfinished(folder: Path) -> bool:
    return not any((folder / name).exists() for name in (CLAIM_NAME, "result.json"))
