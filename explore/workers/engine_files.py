"""The contents of the files that a run's engines read: part of its identity, and held fixed."""

import functools
import hashlib
import json
import os
import platform
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from explore.errors import InputError
from explore.search.engine_settings import EngineSettings
from explore.storage import digest_of
from explore.usi.files import FileFinder
from explore.usi.options import Option

# The options that each engine lists, in the players' order.
Listings = Mapping[EngineSettings, Mapping[str, Option]]
Stamp = tuple[int, ...]


@dataclass(frozen=True)
class EngineFiles:
    """As the first worker found them."""

    identity: str
    digests: dict[Path, str | None]  # None for a file that is named but missing
    home: Path
    outputs: frozenset[Path]  # files that the engines write
    output_folders: frozenset[Path]  # where they make new files at every start

    @classmethod
    def find(cls, listings: Listings, home: Path, try_out: Callable[[], None]) -> "EngineFiles":
        """`try_out` starts the engines afresh and has them play, to show what they write."""

        def stamps() -> dict[Path, Stamp | None]:
            return {path: _stamp(path) for path in _all_files(listings, FileFinder(home))}

        after = stamps()
        # A change that does not come again is a cache being filled, or someone else's work.
        for _ in range(2):
            before = after
            try_out()
            if (after := stamps()) == before:
                break
        outputs = frozenset(x for x in {*before, *after} if before.get(x) != after.get(x))
        folders = frozenset(path.parent for path in after.keys() - before.keys())
        finder, engines = FileFinder(home, folders), []
        digests: dict[Path, str | None] = {}
        for settings, listed in listings.items():
            own = {path: _digest(path) for path in finder.files_of(settings, listed) - outputs}
            digests |= own
            engines.append(_described(Path(settings.folder), own, home))
        identity = hashlib.sha256("\n".join(dict.fromkeys(engines)).encode()).hexdigest()
        return cls(identity, digests, home, outputs, folders)

    def require_same_here(self, listings: Listings) -> None:
        """For another worker, which may be on another machine and have more files or fewer."""
        here = _all_files(listings, FileFinder(self.home, self.output_folders)) - self.outputs
        if path := self._first_changed({*here, *self.digests}):
            raise InputError(
                f"on {platform.node()}, the engine's file {path} is not as the first worker found "
                "it. Every worker needs the same files for the whole run."
            )

    def require_unchanged(self) -> None:
        if path := self._first_changed(self.digests):
            raise InputError(
                f"the engine's file {path} has changed since the run began. Put the old file back "
                "to resume; with the new one, the same command starts another run."
            )

    def _first_changed(self, paths: Iterable[Path]) -> Path | None:
        return min((x for x in paths if _digest(x) != self.digests.get(x)), default=None)


def _all_files(listings: Listings, finder: FileFinder) -> set[Path]:
    return set().union(*(finder.files_of(*engine) for engine in listings.items()))


def _described(folder: Path, digests: Mapping[Path, str | None], home: Path) -> str:
    """Without the path of the project's folder, which may move."""
    files = sorted(
        (path.relative_to(folder).as_posix() if path.is_relative_to(folder) else path.name, digest)
        for path, digest in digests.items()
        if digest
    )
    place, home = folder.resolve(), home.resolve()
    place = place.relative_to(home) if place.is_relative_to(home) else place
    return json.dumps([place.as_posix(), files])


def _stamp(path: Path) -> Stamp | None:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):  # noqa: PTH113
        return None
    stat = path.stat()
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino


def _digest(path: Path) -> str | None:
    try:
        return _digest_at(path, stamp) if (stamp := _stamp(path)) else None
    except OSError:  # it is being replaced
        return None


@functools.cache
def _digest_at(path: Path, stamp: Stamp) -> str:
    return digest_of(path)
