"""Builds players from files or presets and the keys that override them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from explore.config import schema
from explore.config.composition import SECTIONS, compose, option_file
from explore.config.entries import Entry
from explore.config.locations import SUFFIXES, named_files
from explore.config.relevance import ignored
from explore.errors import InputError, suggestion
from explore.fields import Rule
from explore.networks.files import NetworkFile
from explore.search.player import Player

SETTING_KEYS = schema.keys_of(Player)
PLAYER_KEYS = {
    "name": schema.Key(str, False, "its file's name", Rule("What results call the player")),
    "network": schema.Key(str, False, "default", Rule("A dlshogi-format ONNX file, or `default`")),
} | SETTING_KEYS


class PlayerSource:
    """A player with the settings that were spelled out for it, so that more can be laid on top."""

    def __init__(self, choice: Entry, own: Sequence[Entry], shared: Sequence[Entry]) -> None:
        """`own` keys must all have an effect on this player; `shared` ones apply where they do."""
        path = _player_file(choice)
        entries = compose(path)
        self._values = {"name": path.stem} | _parsed(entries.values())
        self._network = NetworkFile.find("default")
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
        self._values = {"name": path.stem} | _parsed(entries.values())
        if "network" in entries:
            self._network = _network(entries["network"])
        self.player = self.variant({})

        require_effect(in_file, [as_written, self.player])
        require_effect(own, [self.player])

    def variant(self, changes: Mapping[str, Any]) -> Player:
        values = self._values | dict(changes)
        if "noise.epsilon" in values:
            values.setdefault("noise.kind", "dirichlet")
        return schema.build(Player, values, network=self._network)


def require_effect(entries: Sequence[Entry], players: Sequence[Player]) -> None:
    """Refuse any of these keys, which were set together, that all of these players ignore."""
    together = {entry.key for entry in entries}
    for entry in entries:
        if entry.key not in SETTING_KEYS:
            continue
        causes = [ignored(entry.key, player) for player in players]
        if all(cause and together.isdisjoint(cause.switches) for cause in causes):
            assert causes[-1]
            raise entry.error(f"it would have no effect, because {causes[-1].because}.")


def with_distinct_names(a: Player, b: Player, typed: tuple[str, str]) -> tuple[Player, Player]:
    if a.name != b.name:
        return a, b
    first, second = typed if typed[0] != typed[1] else (f"{a.name} (a)", f"{b.name} (b)")
    return replace(a, name=first), replace(b, name=second)


def effective_settings(player: Player) -> dict[str, Any]:
    """By dotted key, everything that the player reads."""
    settings = {}
    for key, value in schema.values_of(player).items():
        cause = ignored(key, player)
        # Even with τ at 0 throughout, the schedule says which other keys belong here.
        if not cause or (cause.switches and key == "temperature.schedule"):
            settings[key] = value
    return {"name": player.name, "network": player.network.name} | settings


def differences(a: Player, b: Player) -> dict[str, list[Any]]:
    """The settings in which two players differ; None where one has no such setting."""
    first, second = effective_settings(a), effective_settings(b)
    if a.network.sha256 == b.network.sha256:
        second["network"] = first["network"]
    return {
        key: [first.get(key), second.get(key)]
        for key in PLAYER_KEYS
        if key != "name" and first.get(key) != second.get(key)
    }


def player_yaml(player: Player) -> str:
    """A file that loads as this player."""
    tree: dict[str, Any] = {}
    for key, value in effective_settings(player).items():
        section, dot, name = key.rpartition(".")
        if value is not None:
            (tree.setdefault(section, {}) if dot else tree)[name] = value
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


def _parsed(entries: Iterable[Entry]) -> dict[str, Any]:
    return {entry.key: schema.parse(entry, PLAYER_KEYS) for entry in entries}


def _network(entry: Entry) -> NetworkFile:
    try:
        return NetworkFile.find("default" if entry.text == "default" else str(entry.path()))
    except InputError as error:
        raise entry.error(f"{error}.") from None
