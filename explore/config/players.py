"""Builds players from files or presets and the keys that override them."""

import functools
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from explore.config import engines, schema
from explore.config.composition import PLAYERS, SECTIONS, compose, compose_preset
from explore.config.dlshogi.selfplay import read_command
from explore.config.entries import Entry, without
from explore.config.interpolation import Find, Scope, escaped
from explore.config.locations import SUFFIXES, named_files
from explore.config.relevance import ignored
from explore.config.schema import Key
from explore.errors import InputError, suggestion
from explore.fields import Rule
from explore.linear.weights import WEIGHTS_NAMES, Weights
from explore.networks.files import BUNDLED_NAMES, NetworkFile
from explore.search.algorithms import ALGORITHMS
from explore.search.algorithms.base import algorithm_named
from explore.search.engine_settings import EngineSettings
from explore.search.player import Player

SETTING_KEYS = schema.keys_of(Player)  # those that a sweep can vary, with an engine's options
_MAIN_SETTINGS = {"algorithm", "network", "weights", "simulations", "command"}
_MAIN_SETTINGS |= {"nodes", "depth", "byoyomi", "time"}
OPTION_KEY = Key(object, False, None, Rule("One of the engine's USI options"))
_ACTIVATION = Rule(
    "The activation that a dlshogi checkpoint was trained with", choices=("relu", "swish")
)
PLAYER_KEYS = {
    "name": Key(str, False, "its file's name", Rule("The player's name in results")),
    "network": Key(
        str, False, "default", Rule("A network file, `default`, or shogi's `reference`")
    ),
    "activation": Key(str, True, None, _ACTIVATION),
    "weights": Key(
        str, False, "textbook", Rule("`alphabeta`'s θ: a file from `explore train`, or `zero`")
    ),
    "selfplay_command": Key(
        str, True, None, Rule("The dlshogi command that it was imported from, for its export")
    ),
    **SETTING_KEYS,
    "engine.command": Key(list, False, None, Rule("The program and its arguments, as a list")),
    "engine.folder": Key(str, False, "its file's folder", Rule("Where the program runs")),
    f"{engines.OPTIONS}NAME": OPTION_KEY,
}
_DEFAULTS = {name: key.default for name, key in PLAYER_KEYS.items()} | {"engine.folder": None}
_FILE_KEYS = ("network", "activation", "weights", "engine.command", "engine.folder")


class PlayerSource:
    """A player with the settings that were spelled out for it, so that more can be laid on top."""

    def __init__(self, role: str, choice: Entry, overrides: Sequence[Entry], outer: Find) -> None:
        """`outer` finds the command's keys."""
        self._role, self._choice, self._outer = role, choice, outer
        self._path = _player_file(choice)
        self._written = entries = compose(self._path)
        self.deleted: set[str] = set()  # the ~keys that found something
        self.presets: dict[tuple[str, str], dict[str, Entry]] = {}  # those that `variant` takes
        # A preset chosen for a section replaces it, and single keys then refine it.
        single: dict[str, Entry] = {}
        for entry in overrides:
            if entry.deletes:
                if without(entries | single, entry.key) != entries | single:
                    self.deleted.add(entry.written)
                entries, single = without(entries, entry.key), without(single, entry.key)
            elif entry.key in SECTIONS:
                entries = without(entries, entry.key) | compose_preset(entry)
            else:
                single[entry.key] = entry
        self.scope = self._scope(entries | single, {})

    @functools.cached_property
    def player(self) -> Player:
        player = self.variant({})
        if self._game not in (games := player.algorithm.games):
            algorithm = player.search.algorithm
            raise self._choice.error(f"{algorithm} plays {games[0]}, not {self._game}.")
        as_written = self._build(_parsed([*map(self.scope.resolved, self._written.values())]))
        in_file = [entry for entry in self._written.values() if entry.layer == 0]
        require_effect(in_file, [as_written, player])
        if player.is_engine and (problem := engines.problem_with(player.engine)):
            raise InputError(f"{self._path}: {problem}")
        if player.selfplay_command:  # now, rather than at the end of a sweep
            try:
                read_command(player.selfplay_command)
            except ValueError as error:
                raise self.scope.entries["selfplay_command"].error(str(error)) from None
        return player

    def variant(self, changes: Mapping[str, Any]) -> Player:
        """With other values or presets. Interpolations follow the changes."""
        entries = dict(self.scope.entries)
        # A fair trial has the baseline's budget, and what was set for all players.
        budget = {key: e for key, e in entries.items() if key == "search.simulations"}
        shared = {key: e for key, e in entries.items() if e.written.startswith("all.")}
        for section in SECTIONS:
            if section in changes:
                preset = self.presets[section, changes[section]]
                entries = budget | without(entries, section) | preset | shared
        scope = self._scope({key: e for key, e in entries.items() if key not in changes}, changes)
        resolved = [scope.resolved(entry) for entry in scope.entries.values()]
        for entry in resolved:
            if entry.key in _FILE_KEYS and entry != self.scope.resolved(entries[entry.key]):
                raise entry.error("it cannot refer to a swept key.")
        # An engine is sent its options in the order that they were written.
        values = dict.fromkeys(entries) | _parsed(resolved) | self._files | dict(changes)
        return self._build({key: x for key, x in values.items() if key not in SECTIONS})

    def _scope(self, entries: Mapping[str, Entry], changes: Mapping[str, Any]) -> Scope:
        given = {key: entry.text.lower() for key, entry in entries.items()} | dict(changes)
        defaults = _DEFAULTS | {"name": self._path.stem} | _with_implied(given)
        return Scope(entries, defaults, self._outer, f"{self._role}.")

    @functools.cached_property
    def _game(self) -> str:
        return self._outer("game", self._choice).text.lower()

    @functools.cached_property
    def _default(self) -> NetworkFile:
        return NetworkFile.find("default", game=self._game)

    @functools.cached_property
    def _files(self) -> dict[str, Any]:
        entries = {key: self.scope.resolved(entry) for key, entry in self.scope.entries.items()}
        values, found = _parsed([*entries.values()]), dict[str, Any]()
        if "network" in entries:
            activation = values.get("activation")
            found["network"] = find_network(entries["network"], self._game, activation)
        if "weights" in entries:
            found["weights"] = find_weights(entries["weights"])
        if command := entries.get("engine.command"):
            if self._game != "shogi":
                raise command.error(f"a USI engine plays shogi, not {self._game}.")
            found |= engines.resolve_command(command, entries.get("engine.folder"))
        return found

    def _build(self, given: Mapping[str, Any]) -> Player:
        values = _with_implied({"name": self._path.stem, "network": self._default, **given})
        engine = schema.build(EngineSettings, values, "engine.", options=engines.options_in(values))
        player = schema.build(Player, values, engine=engine, weights=None)
        # Keys for all players reach engines and networks alike, and must not split their runs.
        if player.is_engine:
            return replace(player, network=self._default)
        if not ignored("weights", player):
            weights = values.get("weights") or Weights.find("textbook")
            player = replace(player, network=self._default, weights=weights)
        return replace(player, engine=EngineSettings())


def _with_implied(values: dict[str, Any]) -> dict[str, Any]:
    """Adds the defaults that depend on other keys."""
    if "noise.epsilon" in values:
        values.setdefault("noise.kind", "dirichlet")
    if "engine.command" in values:
        values.setdefault("search.algorithm", "usi")
    if "weights" in values:
        values.setdefault("search.algorithm", "alphabeta")
    name = values.get("search.algorithm", "")
    return algorithm_named(name).defaults | values if name in ALGORITHMS else values


def keys_for(entry: Entry, keys: Mapping[str, Key]) -> Mapping[str, Key]:
    """`keys`, and the entry's own if it names an engine's option."""
    return {entry.key: OPTION_KEY} if entry.key.startswith(engines.OPTIONS) else keys


def require_effect(entries: Sequence[Entry], players: Sequence[Player]) -> None:
    """Refuse any of these keys, which were set together, that all of these players ignore."""
    together = {entry.key for entry in entries}
    for entry in entries:
        causes = [ignored(entry.key, player) for player in players]
        if all(cause and together.isdisjoint(cause.switches) for cause in causes):
            assert causes[-1]
            raise entry.error(f"it would have no effect, because {causes[-1].because}.")


def all_settings(player: Player) -> dict[str, Any]:
    """By dotted key, whether or not the player reads them."""
    network, engine = player.network, player.engine
    return {
        "name": player.name,
        "network": network.name,
        "activation": network.activation,
        "weights": player.weights and player.weights.name,
        "selfplay_command": player.selfplay_command,
        **schema.values_of(player),
        "engine.command": list(engine.command),
        "engine.folder": engine.folder,
        **{engines.OPTIONS + name: value for name, value in engine.options},
    }


def effective_settings(player: Player) -> dict[str, Any]:
    """By dotted key, everything that the player reads."""
    settings = {}
    for key, value in all_settings(player).items():
        cause = ignored(key, player)
        # Even with τ at 0 throughout, the schedule says which other keys belong here.
        if not cause or (cause.switches and key == "temperature.schedule"):
            settings[key] = value
    return settings


def differences(a: Player, b: Player) -> dict[str, list[Any]]:
    """The settings in which two players differ; None where one has no such setting."""
    first, second = effective_settings(a), effective_settings(b)
    keys = dict.fromkeys([*all_settings(a), *all_settings(b)])
    if (a.is_engine, not a.weights) != (b.is_engine, not b.weights):
        # Nearly every key would be listed, to no purpose.
        keys = dict.fromkeys(key for key in keys if key.rpartition(".")[2] in _MAIN_SETTINGS)
    elif a.network.sha256 == b.network.sha256:
        del keys["network"]
    return {
        key: [first.get(key), second.get(key)]
        for key in keys
        if key not in ("name", "selfplay_command") and first.get(key) != second.get(key)
    }


def player_yaml(player: Player) -> str:
    """A file that loads as this player."""
    return settings_yaml(effective_settings(player))


def settings_yaml(settings: Mapping[str, Any]) -> str:
    tree: dict[str, Any] = {}
    for key, value in settings.items():
        if value is not None:
            *sections, name = key.split(".", 2)
            node = tree
            for section in sections:
                node = node.setdefault(section, {})
            node[name] = escaped(value)
    return yaml.safe_dump(tree, sort_keys=False, allow_unicode=True, width=math.inf)


def _player_file(choice: Entry) -> Path:
    if os.path.isfile(choice.path()):  # noqa: PTH113 (pathlib raises on a long name)
        return choice.folder / choice.text if choice.text[:1] != "~" else choice.path()
    presets = named_files(PLAYERS, choice.folder)
    if choice.text in presets:
        return presets[choice.text]
    if choice.text.endswith(SUFFIXES) or len(Path(choice.text).parts) > 1:
        raise choice.error(f"there is no file {choice.path()}.")
    raise choice.error(
        f"{choice.text!r} is not a file or a preset. {suggestion(choice.text, presets)}"
    )


def _parsed(entries: Sequence[Entry]) -> dict[str, Any]:
    """Files are not looked for yet: an override may replace one that is missing."""
    values = {entry.key: schema.parse(entry, keys_for(entry, PLAYER_KEYS)) for entry in entries}
    values.pop("network", None)
    return values | ({"weights": None} if "weights" in values else {})


def find_weights(entry: Entry) -> Weights:
    try:
        return Weights.find(entry.text if entry.text in WEIGHTS_NAMES else str(entry.path()))
    except InputError as error:
        raise entry.error(f"{error}.") from None


def find_network(entry: Entry, game: str, activation: str | None = None) -> NetworkFile:
    name = entry.text if entry.text in BUNDLED_NAMES else str(entry.path())
    try:
        return NetworkFile.find(name, activation, game)
    except InputError as error:
        raise entry.error(f"{error}.") from None
