"""Builds players from files or presets and the keys that override them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from explore.config import engines, schema
from explore.config.composition import SECTIONS, compose, option_file
from explore.config.entries import Entry
from explore.config.locations import SUFFIXES, named_files
from explore.config.relevance import ignored
from explore.errors import InputError, suggestion
from explore.fields import Rule
from explore.linear.weights import WEIGHTS_NAMES, Weights
from explore.networks.files import BUNDLED_NAMES, NetworkFile
from explore.search.engine_settings import EngineSettings
from explore.search.player import Player
from explore.search.settings import UNFROZEN_RATE

SETTING_KEYS = schema.keys_of(Player)  # those that a sweep can vary, with an engine's options
_MAIN_SETTINGS = (
    *("algorithm", "network", "weights", "simulations", "command"),
    *("nodes", "depth", "byoyomi", "time"),
)
OPTION_KEY = schema.Key(object, False, None, Rule("One of the engine's USI options"))
PLAYER_KEYS = {
    "name": schema.Key(str, False, "its file's name", Rule("What results call the player")),
    "network": schema.Key(
        str, False, "default", Rule("A network file, `default`, or shogi's `reference`")
    ),
    "activation": schema.Key(
        str,
        True,
        None,
        Rule("What a dlshogi checkpoint was trained with", choices=("relu", "swish")),
    ),
    "weights": schema.Key(
        str, False, "textbook", Rule("`alphabeta`'s θ: a file from `explore train`, or `zero`")
    ),
    **SETTING_KEYS,
    "engine.command": schema.Key(
        str, False, None, Rule("The program and its arguments, as a list")
    ),
    "engine.folder": schema.Key(str, False, "its file's folder", Rule("Where the program runs")),
    f"{engines.OPTIONS}NAME": OPTION_KEY,
}


class PlayerSource:
    """A player with the settings that were spelled out for it, so that more can be laid on top."""

    def __init__(
        self, choice: Entry, own: Sequence[Entry], shared: Sequence[Entry], game: str
    ) -> None:
        """`own` keys must all have an effect on this player; `shared` ones apply where they do."""
        path = _player_file(choice)
        entries = compose(path)
        self._default = NetworkFile.find("default", game=game)
        self._values: dict[str, Any] = {"name": path.stem, "network": self._default}
        self._values |= _parsed(entries)
        as_written = self.variant({})
        in_file = [
            entry for entry in entries.values() if entry.origin.rpartition(":")[0] == str(path)
        ]

        # A preset chosen for a section replaces it, and single keys then refine it.
        overrides = [*shared, *own]
        for entry in overrides:
            if entry.key in SECTIONS:
                entries = {
                    key: e for key, e in entries.items() if not key.startswith(f"{entry.key}.")
                }
                entries |= compose(option_file(entry.key, entry), entry.key)
        entries |= {entry.key: entry for entry in overrides if entry.key not in SECTIONS}
        self._values = {"name": path.stem} | _parsed(entries)
        self._values["network"] = self._default
        if "network" in entries:
            activation = self._values.get("activation")
            self._values["network"] = find_network(entries["network"], game, activation)
        if "weights" in entries:
            self._values["weights"] = find_weights(entries["weights"])
        if "engine.command" in entries:
            if game != "shogi":
                raise entries["engine.command"].error(f"a USI engine plays shogi, not {game}.")
            self._values |= engines.resolve_command(
                entries["engine.command"],
                entries.get("engine.folder"),
                engines.options_in(self._values),
            )
        self.player = self.variant({})

        if self.player.weights and game != "shogi":
            raise choice.error(f"alphabeta plays shogi, not {game}.")
        require_effect(in_file, [as_written, self.player])
        require_effect(own, [self.player])
        if self.player.is_engine and (problem := engines.problem_with(self.player.engine)):
            raise InputError(f"{path}: {problem}")

    def variant(self, changes: Mapping[str, Any]) -> Player:
        values = self._values | dict(changes)
        if "noise.epsilon" in values:
            values.setdefault("noise.kind", "dirichlet")
        if "engine.command" in values:
            values.setdefault("search.algorithm", "usi")
        if "weights" in values:
            values.setdefault("search.algorithm", "alphabeta")
        if values.get("search.algorithm") == "pgs_unfrozen":
            values.setdefault("search.learning_rate", UNFROZEN_RATE)
        engine = schema.build(EngineSettings, values, "engine.", options=engines.options_in(values))
        player = schema.build(Player, values, engine=engine, weights=None)
        # Keys for all players reach engines and networks alike, and must not split their runs.
        if player.is_engine:
            return replace(player, network=self._default)
        if player.search.algorithm == "alphabeta":
            weights = values.get("weights") or Weights.find("textbook")
            player = replace(player, network=self._default, weights=weights)
        return replace(player, engine=EngineSettings())


def keys_for(entry: Entry, keys: Mapping[str, schema.Key]) -> Mapping[str, schema.Key]:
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


def with_distinct_names(
    players: Sequence[Player], typed: Sequence[str], letters: Sequence[str]
) -> tuple[Player, ...]:
    """Those that share a name go by what was typed for them, or else add their letter."""
    names = [player.name for player in players]
    for others in (typed, [f"{n} ({letter})" for n, letter in zip(names, letters, strict=True)]):
        names = [x if names.count(n) > 1 else n for n, x in zip(names, others, strict=True)]
    return tuple(replace(player, name=name) for player, name in zip(players, names, strict=True))


def all_settings(player: Player) -> dict[str, Any]:
    """By dotted key, whether or not the player reads them."""
    network, engine = player.network, player.engine
    return {
        "name": player.name,
        "network": network.name,
        "activation": network.activation,
        "weights": player.weights and player.weights.name,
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
        if key != "name" and first.get(key) != second.get(key)
    }


def player_yaml(player: Player) -> str:
    """A file that loads as this player."""
    tree: dict[str, Any] = {}
    for key, value in effective_settings(player).items():
        if value is not None:
            *sections, name = key.split(".", 2)
            node = tree
            for section in sections:
                node = node.setdefault(section, {})
            node[name] = value
    return yaml.safe_dump(tree, sort_keys=False, allow_unicode=True)


def _player_file(choice: Entry) -> Path:
    if choice.path().is_file():
        return choice.folder / choice.text if choice.text[:1] != "~" else choice.path()
    presets = named_files("conf/player", choice.folder)
    if choice.text in presets:
        return presets[choice.text]
    if choice.text.endswith(SUFFIXES) or len(Path(choice.text).parts) > 1:
        raise choice.error(f"there is no file {choice.path()}.")
    raise choice.error(f"{choice.text!r} is no file or preset. {suggestion(choice.text, presets)}")


def _parsed(entries: Mapping[str, Entry]) -> dict[str, Any]:
    """Files are not looked for yet: an override may replace one that is missing."""
    values = {
        key: () if key == "engine.command" else schema.parse(entry, keys_for(entry, PLAYER_KEYS))
        for key, entry in entries.items()
    }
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
