"""What the commands share: sorting keys by their owner, and the run's own settings."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from explore.arena.openings import OpeningList, read_opening_list
from explore.config import schema
from explore.config.entries import COMMAND_LINE, Entry
from explore.config.players import PLAYER_KEYS, PlayerSource, find_network, keys_for, require_effect
from explore.games.protocol import Game, Line
from explore.search.player import Player
from explore.workers.settings import RunSettings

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

    @property
    def game(self) -> str:
        return self.values.get("game", RunSettings.game)

    def source(self, role: str, default: str, path: Path) -> PlayerSource:
        """The player that the key `role` names. Its keys' effects are left to check."""
        choice, own = self.entries.get(role), self.prefixed[role]
        if choice is None:
            # A player spelled out in place starts from the defaults, like any player file.
            in_place = any(entry.origin != COMMAND_LINE for entry in own)
            choice = Entry(role, "greedy" if in_place else default, str(path), path.parent)
        # The command line beats the file, and within each a player's own key beats `all.`.
        overrides = sorted([*self.prefixed["all"], *own], key=lambda e: e.origin == COMMAND_LINE)
        return PlayerSource(choice, [], overrides, self.game)

    def forbid(self, prefixes: tuple[str, ...], because: str, switch: str) -> None:
        """Refuse the keys that start so. A `switch` on the command line excuses the file's."""
        for entry in [*self.entries.values(), *itertools.chain(*self.prefixed.values())]:
            if (entry.written or entry.key).startswith(prefixes) and (
                entry.origin == COMMAND_LINE or not self._typed(switch)
            ):
                raise entry.error(f"it would have no effect, because {because}.")

    def require_effect(self, role: str, players: Sequence[Player]) -> None:
        """Of a role's keys, but for those in the file that the command line may have turned off."""
        entries = [*self.prefixed["all"], *self.prefixed[role]]
        typed = {entry.key for entry in entries if entry.origin == COMMAND_LINE}
        changed = {key.partition(".")[0] for key in typed} - {"search"}
        replaced = self._typed(role) or not typed.isdisjoint(("search", "search.algorithm"))
        checked = [
            entry
            for entry in self.prefixed[role]
            if entry.origin == COMMAND_LINE
            or not (replaced or entry.key.partition(".")[0] in changed)
        ]
        require_effect(checked, players)

    def _typed(self, key: str) -> bool:
        return key in self.entries and self.entries[key].origin == COMMAND_LINE

    def require_even(self, *keys: str) -> None:
        for key in keys:
            if self.values.get(key, 0) % 2:
                raise self.entries[key].error(
                    "it must be even: each opening is played with both colours."
                )

    def run(self) -> tuple[RunSettings, OpeningList | None]:
        """The run's settings, and its openings unless they are sampled."""
        run = schema.build(RunSettings, self.values)
        if run.board_size and run.game != "hex":
            raise self.entries["board_size"].error(f"it has no effect, because game is {run.game}.")
        if run.opening_network:
            sampler = find_network(self.entries["opening_network"], run.game)
            run = replace(run, opening_network=sampler.name)
        if not re.fullmatch(r"auto|cpu|cuda(:[0-9]+)?", run.device):
            raise self.entries["device"].error(f"{run.device!r} is not auto, cpu, cuda or cuda:N.")
        if run.cluster:
            if not self._typed("cluster"):
                raise self.entries["cluster"].error(
                    "a file cannot choose where to connect. Give it on the command line."
                )
            if not re.fullmatch(r"(tcp|tls)://[^\s/@]+:[0-9]{1,5}", run.cluster):
                raise self.entries["cluster"].error("write it as tcp://HOST:PORT, or with tls://.")
            self.forbid(("workers",), "every worker of the cluster plays", "cluster")
        if "resign.playout" in self.entries and run.resign.threshold is None:
            raise self.entries["resign.playout"].error("it has no effect without resign.threshold.")
        return run, self.openings("openings", run.openings, run.rules)

    def openings(self, key: str, value: str, game: Game) -> OpeningList | None:
        if value == "sampled":
            return None
        if value == "none":
            return OpeningList((Line(game.start),))
        if value == "first_moves":
            start = game.position(Line(game.start))
            moves = map(start.notation, start.legal_moves())
            return OpeningList(tuple(Line(game.start, (move,)) for move in moves))
        return read_opening_list(self.entries[key].path(), game)
