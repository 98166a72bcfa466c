"""The commands as functions. Each returns what `--json` prints.

Settings come as KEY=VALUE words, dicts or keywords. `fresh`, `dry_run`, `observer`, `run_name` and
`tags` are keywords.
"""

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from explore.arena.folders import find_run
from explore.commands import runs as stored
from explore.commands.lifecycle.requests import command_for, request_for
from explore.commands.run import Settings, execute

__all__ = [
    "delete",
    "match",
    "race",
    "resume",
    "runs",
    "selfplay",
    "show",
    "sweep",
    "tournament",
    "train",
]
Name = str | os.PathLike[str]
Override = str | Mapping[str, Any]


def match(a: Name, b: Name, *overrides: Override, **keys: Any) -> dict[str, Any]:
    """Play `a` against `b`, each a preset or a file."""
    return _call("match", [os.fspath(a), os.fspath(b)], overrides, keys)


def sweep(name: Name, *overrides: Override, **keys: Any) -> dict[str, Any]:
    """Run a shipped sweep, or one from a file."""
    return _call("sweep", [os.fspath(name)], overrides, keys)


def tournament(players: Sequence[Name], *overrides: Override, **keys: Any) -> dict[str, Any]:
    """Rate presets or files against each other."""
    return _call("tournament", [[os.fspath(player) for player in players]], overrides, keys)


def selfplay(player: Name, *overrides: Override, out: Name, **keys: Any) -> dict[str, Any]:
    """Write a player's games against itself to `out`, a file that ends in .hcpe3 or .hcpe."""
    return _call("selfplay", [os.fspath(player)], overrides, keys, out=os.fspath(out))


def train(recipe: Name, *overrides: Override, **keys: Any) -> dict[str, Any]:
    """Run a shipped recipe, or one from a file."""
    return _call("train", [os.fspath(recipe)], overrides, keys)


def race(a: Name, b: Name, /, *overrides: Override, **keys: Any) -> dict[str, Any]:
    """Train with two recipes at `b`'s compute, over several seeds, and compare their networks."""
    return _call("race", [os.fspath(a), os.fspath(b)], overrides, keys)


def runs(folder: Name = ".") -> dict[str, Any]:
    """List the runs that were made in a folder."""
    return {"runs": stored.list_runs(Path(folder))}


def show(run: Name) -> dict[str, Any]:
    """The result of a run, given by its ID or its folder."""
    return stored.show(find_run(os.fspath(run)))[0]


def resume(run: Name, *overrides: Override, **keys: Any) -> dict[str, Any]:
    """Go on with a run that was stopped, or extend one."""
    flags = _take(keys, "dry_run", "observer", "run_name", "tags")
    return stored.resume(find_run(os.fspath(run)), [*overrides, keys], **flags)[0]


def delete(run: Name) -> None:
    """Delete a run's folder and its copy in MLflow, without asking."""
    stored.delete(find_run(os.fspath(run)), lambda _: True, warnings.warn)


def _call(
    kind: str, arguments: list[Any], overrides: Sequence[Override], keys: Settings, **options: str
) -> dict[str, Any]:
    flags = _take(keys, "fresh", "dry_run", "observer", "run_name", "tags")
    request = request_for(kind, arguments, [*overrides, keys], **options)
    return execute(command_for(request), request, **flags)[0]


def _take(keys: Settings, *names: str) -> Settings:
    return {name: keys.pop(name) for name in names if name in keys}
