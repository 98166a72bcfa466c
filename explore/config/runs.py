"""What matches and sweeps share: sorting keys by their owner, and the run's own settings."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from explore.arena.openings import OpeningList, read_opening_list
from explore.arena.settings import RunSettings
from explore.config import schema
from explore.config.entries import Entry
from explore.config.players import PLAYER_KEYS, keys_for
from explore.games.protocol import Line
from explore.games.registry import GAMES

RUN_KEYS = schema.keys_of(RunSettings)


class Keys:
    """A command's entries. Of two with one key, the later wins."""

    def __init__(
        self,
        entries: Sequence[Entry],
        command_keys: Mapping[str, schema.Key],
        prefixes: Sequence[str],
    ) -> None:
        self.entries: dict[str, Entry] = {}
        self.prefixed: dict[str, list[Entry]] = {prefix: [] for prefix in prefixes}
        self.values: dict[str, Any] = {}
        for entry in entries:
            prefix, _, rest = entry.key.partition(".")
            if prefix in self.prefixed and rest:
                self.prefixed[prefix].append(entry.renamed(rest))
            elif entry.key in keys_for(entry, PLAYER_KEYS):
                spellings = ", ".join(f"{prefix}.{entry.key}" for prefix in prefixes)
                raise entry.error(f"say whose it is: {spellings}.")
            else:
                spelled_out = (f"{prefix}.{key}" for prefix in prefixes for key in PLAYER_KEYS)
                self.values[entry.key] = schema.parse(
                    entry, RUN_KEYS | dict(command_keys), spelled_out
                )
                self.entries[entry.key] = entry

    def require_even(self, *keys: str) -> None:
        for key in keys:
            if self.values.get(key, 0) % 2:
                raise self.entries[key].error(
                    "it must be even: each opening is played with both colours."
                )

    def run(self) -> tuple[RunSettings, OpeningList | None]:
        """The run's settings, and its openings unless they are sampled."""
        run = schema.build(RunSettings, self.values)
        if not re.fullmatch(r"auto|cpu|cuda(:[0-9]+)?", run.device):
            raise self.entries["device"].error(f"{run.device!r} is not auto, cpu, cuda or cuda:N.")
        if "resign.playout" in self.entries and run.resign.threshold is None:
            raise self.entries["resign.playout"].error("it has no effect without resign.threshold.")
        game = GAMES[run.game]
        if run.openings == "sampled":
            return run, None
        if run.openings == "none":
            return run, OpeningList((Line(game.start),))
        return run, read_opening_list(self.entries["openings"].path(), game)
