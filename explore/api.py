"""The commands as functions. Each returns what `--json` prints.

Settings come as KEY=VALUE words, dicts or keywords. `fresh`, `dry_run` and `observer` are keywords.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from explore.commands.match import Match
from explore.commands.race import Race
from explore.commands.run import Command, Settings, execute
from explore.commands.selfplay import SelfPlay
from explore.commands.sweep import Sweep
from explore.commands.tournament import Tournament
from explore.commands.train import Train
from explore.config.overrides import Overrides

__all__ = ["match", "race", "selfplay", "sweep", "tournament", "train"]
Name = str | os.PathLike[str]
Override = str | Mapping[str, Any]


def match(a: Name, b: Name, *overrides: Override, **keys: Any) -> dict[str, Any]:
    """Play `a` against `b`, each a preset or a file."""
    return _call(Match, [os.fspath(a), os.fspath(b)], overrides, keys)


def sweep(name: Name, *overrides: Override, **keys: Any) -> dict[str, Any]:
    """Run a shipped sweep, or one from a file."""
    return _call(Sweep, [os.fspath(name)], overrides, keys)


def tournament(players: Sequence[Name], *overrides: Override, **keys: Any) -> dict[str, Any]:
    """Rate presets or files against each other."""
    return _call(Tournament, [[os.fspath(player) for player in players]], overrides, keys)


def selfplay(player: Name, *overrides: Override, out: Name, **keys: Any) -> dict[str, Any]:
    """Write a player's games against itself to `out`, a file that ends in .hcpe3 or .hcpe."""
    return _call(SelfPlay, [os.fspath(player), Path(out)], overrides, keys)


def train(recipe: Name, *overrides: Override, **keys: Any) -> dict[str, Any]:
    """Run a shipped recipe, or one from a file."""
    return _call(Train, [os.fspath(recipe)], overrides, keys)


def race(a: Name, b: Name, /, *overrides: Override, **keys: Any) -> dict[str, Any]:
    """Train with two recipes at `b`'s compute, over several seeds, and compare their networks."""
    return _call(Race, [os.fspath(a), os.fspath(b)], overrides, keys)


def _call(
    command: Callable[..., Command[Any]], arguments: list[Any], overrides: Overrides, keys: Settings
) -> dict[str, Any]:
    flags = {name: keys.pop(name) for name in ("fresh", "dry_run", "observer") if name in keys}
    return execute(command(*arguments, [*overrides, keys]), **flags)[0]
