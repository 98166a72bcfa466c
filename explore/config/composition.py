"""Composes a player, sweep or recipe with whatever its Hydra `defaults` list names.

Hydra is given a repository of its own, not its global one. So a calling program's Hydra is left
alone, and no time goes into composing Hydra's own settings.
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from hydra._internal.config_repository import ConfigRepository
from hydra._internal.config_search_path_impl import ConfigSearchPathImpl
from hydra._internal.defaults_list import create_defaults_list
from hydra.core.default_element import ConfigDefault, GroupDefault
from hydra.errors import HydraException
from hydra.plugins.config_source import ConfigResult
from omegaconf import AnyNode, DictConfig, OmegaConf

from explore.config.entries import PARAMS, Entry, read_file
from explore.config.locations import SUFFIXES, preset_file
from explore.errors import InputError, suggestion

SECTIONS = ("search", "noise", "temperature")
PLAYERS = "conf/player"
MAX_FILES = 64
_HEADINGS = ("engine", "engine.options", PARAMS)  # which may have nothing under them


def compose(path: Path, folder: str = PLAYERS, roles: Sequence[str] = ()) -> dict[str, Entry]:
    """By dotted key. `folder` has the presets of this kind of file, and `roles` are its players."""
    files = _Repository(roles)
    name = files.add_file(path, folder, 0)
    try:
        order = create_defaults_list(files, name, [], prepend_hydra=False, skip_missing=False)
    except HydraException as error:
        raise InputError(f"{path}: defaults: {str(error).splitlines()[0]}") from error
    configs = (files.load_config(str(default.config_path)).config for default in order.defaults)
    return {entry.key: entry for entry in OmegaConf.merge(*configs).values()}


def compose_preset(choice: Entry) -> dict[str, Entry]:
    """Of a section, as in `noise=katago`."""
    folder = f"conf/{choice.key}"
    return compose(preset_file(folder, choice), folder)


class _Repository(ConfigRepository):
    def __init__(self, roles: Sequence[str]) -> None:
        super().__init__(ConfigSearchPathImpl())
        self._configs: dict[str, ConfigResult] = {}
        self._files = 0
        self._chosen: set[str] = set()
        self._role_groups = [*roles, *(f"{r}.{s}" for r in (*roles, "all") for s in SECTIONS)]
        self._of_player = not roles

    def load_config(self, config_path: str) -> ConfigResult:
        return self._configs[config_path.rpartition("/")[2]]

    def config_exists(self, config_path: str) -> bool:
        return True  # `add_file` has read every file that is named

    def add_file(self, path: Path, folder: str, layer: int) -> str:
        """With all that it names. Returns its name here."""
        self._files += 1
        if self._files > MAX_FILES:
            raise InputError(f"{path}: defaults: it includes itself, or over {MAX_FILES} files.")
        section = Path(folder).name
        entries: list[Entry] = []
        items: list[Entry] = []
        for entry in read_file(path):
            if entry.key == "defaults":
                if entry.items is None and entry.text:
                    raise entry.error("it must be a list, such as [{noise: alphazero}].")
                items[:0] = entry.items or ()
            elif self._of_player and entry.key in SECTIONS and entry.items is None:
                items += [entry] if entry.text else []  # `noise: katago` picks a preset
            elif section in SECTIONS and entry.key.partition(".")[0] not in SECTIONS:
                entries.append(entry.renamed(f"{section}.{entry.key}"))
            elif entry.text or entry.items or entry.key not in _HEADINGS:
                entries.append(entry)
        return self._add(entries, layer, self._defaults(items, path, folder, layer - 1))

    def _add(self, entries: list[Entry], layer: int, defaults: list[Any]) -> str:
        # As objects, values keep their file and line, and merging runs no resolver.
        flags = {"allow_objects": True}
        values = {e.key: AnyNode(replace(e, layer=layer), flags=flags) for e in entries}
        name, config = f"file{len(self._configs)}", DictConfig(values, flags=flags)
        self._configs[name] = ConfigResult("", name, config, {"package": "_global_"}, defaults)
        return name

    def _defaults(self, items: list[Entry], path: Path, folder: str, layer: int) -> list[Any]:
        groups = [*SECTIONS, "player"] if self._of_player else self._role_groups
        listed: list[Any] = []
        overrides = {}
        for item in items:
            # `noise@baseline.noise` and `baseline/noise` are Hydra's ways to say `baseline.noise`.
            group = item.key.removeprefix("override ").rpartition("@")[2]
            group = group.strip(" /").replace("/", ".")
            if not group:
                itself = item.text == "_self_"
                name = itself or self.add_file(_included(item, path, folder), folder, layer)
                listed.append(ConfigDefault(path="_self_" if itself else f"/{name}"))
                continue
            if group not in (known := [*groups, Path(folder).name]):
                raise item.error(f"there is no such group. {suggestion(group, set(known))}")
            if item.text == "null":
                option = None
            elif group in self._role_groups:
                option = self._add([item.renamed(group)], layer + 1, [])
            else:
                presets = f"conf/{group}" if self._of_player else folder
                option = self.add_file(preset_file(presets, item, path), presets, layer)
            # Hydra insists on `override` for a group's second mention and forbids it otherwise.
            default = GroupDefault(group=f"/{group}", value=option, override=group in self._chosen)
            if default.override:
                overrides[group] = default
            else:
                listed.append(default)
            self._chosen.add(group)
        listed += [] if any(item.is_self() for item in listed) else [ConfigDefault(path="_self_")]
        return [*listed, *overrides.values()]


def _included(item: Entry, path: Path, folder: str) -> Path:
    """A bare name in a defaults list: a file beside this one, or else a preset."""
    for suffix in ("", *SUFFIXES):
        beside = path.parent / f"{item.text}{suffix}"
        if os.path.isfile(beside) and beside != path:  # noqa: PTH113 (pathlib raises on a long name)
            return beside
    return preset_file(folder, item.renamed("defaults"), path)
