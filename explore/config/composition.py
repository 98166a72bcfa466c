"""Composes a player file with whatever its Hydra `defaults` list names.

Hydra is given the lists and, for each key, the number of the entry that sets it. So it decides
which entry wins, while users' text never meets an interpolation or a resolver.
"""

from pathlib import Path
from typing import Any

import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException

from explore.config.entries import Entry, read_file
from explore.config.locations import SUFFIXES, named_files
from explore.errors import InputError, suggestion

SECTIONS = ("search", "noise", "temperature")
GROUPS = (*SECTIONS, "player")
MAX_FILES = 64


def compose(path: Path, group: str = "player") -> dict[str, Entry]:
    """The entry that wins for each key."""
    composer = _Composer()
    name = composer.register(path, group, None)
    # Hydra allows one instance a process, and a caller's notebook or script may have its own.
    callers = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        with hydra.initialize(config_path=None, version_base="1.3"):
            winners = hydra.compose(name)
    except HydraException as error:
        raise InputError(f"{path}: defaults: {str(error).splitlines()[0]}") from error
    finally:
        GlobalHydra.instance().hydra = callers
    return {str(key): composer.entries[number] for key, number in winners.items()}


def option_file(group: str, choice: Entry) -> Path:
    options = named_files(f"conf/{group}", choice.folder)
    name = choice.text.removesuffix(".yaml")
    if name not in options:
        hint = f" To set a value, name its key, as in {group}.KEY." if name[:1].isdigit() else ""
        raise choice.error(
            f"there is no {group} preset {name!r}. {suggestion(name, options)}{hint}"
        )
    return options[name]


class _Composer:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self._files = 0
        self._chosen: set[str] = set()

    def register(self, path: Path, group: str, store_group: str | None) -> str:
        """Put a file and all that it names in Hydra's store, and return its name there."""
        self._files += 1
        if self._files > MAX_FILES:
            raise InputError(f"{path}: defaults: it includes itself, or over {MAX_FILES} files.")
        name = f"explore_file_{self._files}"
        node: dict[str, Any] = {}
        items: list[Entry] = []
        for entry in read_file(path):
            if entry.key == "defaults":
                if entry.items is None and entry.text:
                    raise entry.error("it must be a list, such as [{noise: alphazero}].")
                items[:0] = entry.items or ()
            elif entry.key in SECTIONS and entry.items is None:
                items += [entry] if entry.text else []  # `noise: katago` picks a preset
            elif entry.key in ("engine", "engine.options") and not (entry.text or entry.items):
                continue  # a heading with nothing under it
            else:
                if group in SECTIONS and entry.key.partition(".")[0] not in SECTIONS:
                    entry = entry.renamed(f"{group}.{entry.key}")
                node[entry.key] = len(self.entries)
                self.entries.append(entry)
        node["defaults"] = self._defaults(items, path, group)
        ConfigStore.instance().store(name, node, store_group, package="_global_")
        return name

    def _defaults(self, items: list[Entry], path: Path, own_group: str) -> list[Any]:
        listed: list[Any] = []
        overrides = {}
        for item in items:
            group = item.key.removeprefix("override ").strip().lstrip("/")
            if not group and item.text == "_self_":
                listed.append("_self_")
            elif not group:
                listed.append(
                    "/" + self.register(_included(item, path, own_group), own_group, None)
                )
            elif group not in GROUPS:
                raise item.error(f"there is no such group. {suggestion(group, GROUPS)}")
            else:
                stored, name = f"explore_{group}", None
                if item.text != "null":
                    name = self.register(option_file(group, item), group, stored)
                # Hydra insists on `override` for a group's second mention and forbids it otherwise.
                if group in self._chosen:
                    overrides[f"override /{stored}"] = name
                else:
                    listed.append({f"/{stored}": name})
                self._chosen.add(group)
        listed += [] if "_self_" in listed else ["_self_"]
        return listed + [{group: name} for group, name in overrides.items()]


def _included(item: Entry, path: Path, group: str) -> Path:
    """A bare name in a defaults list: a file beside this one, or else a preset."""
    for suffix in ("", *SUFFIXES):
        if (beside := path.parent / f"{item.text}{suffix}").is_file() and beside != path:
            return beside
    return option_file(group, item.renamed("defaults"))
