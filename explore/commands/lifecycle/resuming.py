"""Keeps `explore runs resume` from starting another run when a file or a key has changed."""

import json
from pathlib import Path
from typing import Any

from explore.arena.arena import Arena
from explore.errors import InputError
from explore.records.journal import Journal, heading_in
from explore.reporting.tracking.rows import flattened

MOST_NAMED = 6


class ResumingArena(Arena):
    def __init__(self, folder: Path, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._folder = folder

    def reseed(self, seed: int) -> None:
        """Self-play would draw a new seed if its file were gone."""
        run = heading_in(self._folder).get("identity", {}).get("run", {})
        super().reseed(run.get("seed", seed))

    def open_journal(self, kind: str, subject: dict[str, Any], fresh: bool) -> Journal:
        if self.stored_run(kind, subject) == self._folder:
            return super().open_journal(kind, subject, fresh)
        then = dict(flattened(heading_in(self._folder).get("identity", {})))
        now = dict(flattened(json.loads(json.dumps(self._identity(kind, subject)))))
        changed = [
            key.partition(".")[2] or key for key in then | now if then.get(key) != now.get(key)
        ]
        raise InputError(
            f"this would no longer be {self._folder.name}, because these differ: "
            f"{', '.join(changed[:MOST_NAMED])}. Restore the files or the keys that it began "
            "with. To start a new run, give the whole command."
        )
