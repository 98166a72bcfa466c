"""What the commands share: sorting keys by their owner, and the run's own settings."""

import itertools
import re
import string
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from explore.arena.openings import OpeningList, read_opening_list
from explore.config import schema, stored
from explore.config.composition import SECTIONS
from explore.config.entries import COMMAND_LINE, Entry, without
from explore.config.interpolation import LITERAL, Scope
from explore.config.overrides import Overrides, read_overrides
from explore.config.players import PLAYER_KEYS, PlayerSource, find_network, keys_for, require_effect
from explore.errors import InputError
from explore.games.protocol import Game, Line
from explore.search.player import Player
from explore.workers.settings import RunSettings

NAMED_OPENINGS = ("none", "sampled", "first_moves")
RUN_KEYS = schema.keys_of(RunSettings)
# Each player's prefix, by its place: a to z, then aa, ab and so on.
LETTERS = [first + last for first in ("", *"abc") for last in string.ascii_lowercase]


def lettered(names: Sequence[str]) -> dict[str, Entry]:
    """The roles of players that are given in a row, as presets or files."""
    named = zip(LETTERS, names, strict=False)
    return {letter: Entry(f"player {letter}", name, literal=True) for letter, name in named}


class Keys:
    """A command's entries. Of two with one key, the later wins."""

    def __init__(
        self,
        entries: Sequence[Entry],
        command_keys: Mapping[str, schema.Key],
        roles: Mapping[str, Entry],
        sections: Sequence[str] = (),
    ) -> None:
        """`roles` has each player's prefix and its file or preset, unless a key names another.

        The keys under `sections` are left for the command to check.
        """
        self._roles, self._known = roles, RUN_KEYS | dict(command_keys)
        self.prefixed: dict[str, list[Entry]] = {key: [] for key in (*roles, "all", *sections)}
        self._sources: dict[str, PlayerSource] = {}
        self._deleted: set[str] = set()
        self._in_files = {entry.key for entry in entries if entry.origin != COMMAND_LINE}
        own, visible = [], {}
        for entry in map(stored.as_trained_file, self._winners(entries)):
            prefix, _, rest = entry.key.partition(".")
            if prefix in self.prefixed and rest:
                self.prefixed[prefix].append(entry.renamed(rest))
            else:
                own.append(entry)
            if not entry.deletes and (prefix not in roles or rest in ("", *SECTIONS)):
                visible[entry.key] = entry
        defaults = {name: key.default for name, key in self._known.items()}
        defaults |= {role: choice.text for role, choice in roles.items()}
        self.scope = Scope(visible, defaults, self._find_in_player)
        self.entries = {entry.key: self.scope.resolved(entry) for entry in own}
        self.values = {key: self._parse(entry) for key, entry in self.entries.items()}

    @property
    def game(self) -> str:
        return self.values.get("game", RunSettings.game)

    def _winners(self, entries: Sequence[Entry]) -> list[Entry]:
        """With the ~keys of players, which must still delete from the players' files."""
        winners: dict[str, Entry] = {}
        for entry in entries:
            if not entry.deletes:
                winners[entry.key] = entry
                continue
            before, winners = winners, without(winners, entry.key)
            if winners != before:
                self._deleted.add(entry.written)
            prefix, _, rest = entry.key.partition(".")
            if rest and prefix in (*self._roles, "all"):
                winners[entry.written] = entry
            elif winners == before:
                raise _nothing_to_delete(entry, [*before, *self._known])
        return list(winners.values())

    def _parse(self, entry: Entry) -> Any:
        if entry.key in (*SECTIONS, *keys_for(entry, PLAYER_KEYS)):
            spellings = ", ".join(f"{prefix}.{entry.key}" for prefix in self.prefixed)
            raise entry.error(f"add a player's prefix: {spellings}.")
        spelled_out = (f"{prefix}.{key}" for prefix in self.prefixed for key in PLAYER_KEYS)
        return schema.parse(entry, self._known, spelled_out)

    def _find_in_player(self, key: str, asker: Entry) -> Entry:
        role, _, rest = key.partition(".")
        if role in self._roles:
            return self.source(role).scope.find(rest, asker)
        known = [*self._known, *self.scope.entries, *PLAYER_KEYS]
        hint = f"{schema.nearest(key, known)} {LITERAL}"
        if key in PLAYER_KEYS:
            hint = f"Add a player's prefix, as in ${{{next(iter(self._roles), 'all')}.{key}}}."
        elif any(name.startswith(f"{key}.") for name in known):
            hint = "Name each key of that section."
        raise asker.error(f"${{{key}}} is not a key. {hint}")

    def source(self, role: str) -> PlayerSource:
        """The player in that role. Its keys' effects are left to check."""
        if role not in self._sources:
            self._sources[role] = self.source_with(role, [])
            self._deleted |= self._sources[role].deleted
        return self._sources[role]

    def source_with(self, role: str, last: Sequence[Entry]) -> PlayerSource:
        choice, own = self._roles[role], self.prefixed[role]
        if role in self.scope.entries:
            choice = self.scope.find(role, choice)
        elif any(f"{role}.{entry.key}" in self._in_files for entry in own if not entry.deletes):
            # A player spelled out in place starts from the defaults, like any player file.
            choice = replace(choice, text="greedy")
        # A later layer wins, and within each a player's own key beats `all.`.
        entries = [*sorted([*self.prefixed["all"], *own], key=lambda e: e.layer), *last]
        overrides = [self.scope.resolved(e) if e.key in SECTIONS else e for e in entries]
        choice, from_run = stored.as_player(choice)
        return PlayerSource(role, choice, [*from_run, *overrides], self.scope.find)

    def player(self, role: str) -> Player:
        player = self.source(role).player
        self.require_effect(role, [player])
        return player

    def players(self) -> tuple[Player, ...]:
        """Those that share a name go by what was typed for them, or else add their role."""
        players = [self.player(role) for role in self._roles]
        self.require_effect("all", players)
        names = [player.name for player in players]
        typed = [choice.text for choice in self._roles.values()]
        for others in (typed, [f"{n} ({x})" for n, x in zip(names, self._roles, strict=True)]):
            names = [x if names.count(n) > 1 else n for n, x in zip(names, others, strict=True)]
        return tuple(replace(p, name=name) for p, name in zip(players, names, strict=True))

    def forbid(self, prefixes: tuple[str, ...], because: str, switch: str) -> None:
        """Refuse the keys that start so. A `switch` in a later layer excuses them."""
        for entry in [*self.entries.values(), *itertools.chain(*self.prefixed.values())]:
            unsets = entry.text == "null" or entry.written in self._deleted
            named = (entry.written or entry.key).lstrip("~").startswith(prefixes)
            if named and not unsets and not self._set_after(switch, entry.layer):
                raise entry.error(f"it would have no effect, because {because}.")

    def require_effect(self, role: str, players: Sequence[Player]) -> None:
        """Of a role's keys or of `all`, but for those that a later layer may have turned off."""
        own, checked = self.prefixed[role], []
        for entry in own:
            if entry.deletes and entry.written not in self._deleted:
                raise _nothing_to_delete(entry, [*PLAYER_KEYS])
        for layer in {entry.layer for entry in own}:
            later = {entry.key for entry in [*self.prefixed["all"], *own] if entry.layer > layer}
            changed = {key.partition(".")[0] for key in later} - {"search"}
            new_algorithm = not later.isdisjoint(("search", "search.algorithm"))
            if not (new_algorithm or self._set_after(role, layer)):
                in_layer = (entry for entry in own if entry.layer == layer)
                checked += [e for e in in_layer if e.key.partition(".")[0] not in changed]
        require_effect([entry for entry in checked if not entry.deletes], players)

    def _set_after(self, key: str, layer: int) -> bool:
        return key in self.entries and self.entries[key].layer > layer

    def require_even(self, *keys: str) -> None:
        for key in keys:
            if (entry := self.entries.get(key)) and self.values[key] % 2:
                raise entry.error("it must be even: each opening is played with both colours.")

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
            error = self.entries["cluster"].error
            if self.entries["cluster"].origin != COMMAND_LINE:
                raise error("a file cannot choose where to connect. Give it on the command line.")
            if not re.fullmatch(r"(tcp|tls)://[^\s/@]+:[0-9]{1,5}", run.cluster):
                raise error("write it as tcp://HOST:PORT, or with tls://.")
            self.forbid(("workers",), "every worker of the cluster plays", "cluster")
        if "resign.playout" in self.entries and run.resign.threshold is None:
            raise self.entries["resign.playout"].error("it has no effect without resign.threshold.")
        if run.draw.score is None:
            self.forbid(("draw.plies", "draw.after"), "draw.score is not set", "draw.score")
        if run.game == "hex":
            self.forbid(("draw.",), "Hex has no draws", "game")
        if all(x in NAMED_OPENINGS for key, x in self.values.items() if key.endswith("openings")):
            self.forbid(("book_plies",), "no openings come from a file", "openings")
        return run, self.openings("openings", run.openings, run.rules)

    def openings(self, key: str, value: str, game: Game) -> OpeningList | None:
        if value in NAMED_OPENINGS:
            return named_openings(value, game)
        return read_opening_list(self.entries[key].path(), game, self.values.get("book_plies"))


def named_openings(name: str, game: Game) -> OpeningList | None:
    if name == "first_moves":
        start = game.position(Line(game.start))
        moves = map(start.notation, start.legal_moves())
        return OpeningList(tuple(Line(game.start, (move,)) for move in moves))
    return OpeningList((Line(game.start),)) if name == "none" else None


def _nothing_to_delete(entry: Entry, keys: list[str]) -> InputError:
    known = [*keys, *{key.rpartition(".")[0] for key in keys} - {""}]
    hint = "It is not set." if entry.key in known else schema.nearest(entry.key, known)
    return entry.error(f"there is nothing to delete. {hint}")


def one_player(
    name: str, overrides: Overrides, run_keys: Sequence[str] = ()
) -> tuple[Player, RunSettings, set[str]]:
    """A player whose keys need no prefix, the run's settings, and which `run_keys` were given."""
    entries = [
        entry if entry.key in run_keys else entry.renamed(f"all.{entry.key.removeprefix('all.')}")
        for entry in read_overrides(overrides)
    ]
    keys = Keys(entries, {}, {"player": Entry("player", name, literal=True)})
    return keys.players()[0], keys.run()[0], set(keys.entries)
