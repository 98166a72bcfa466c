"""Turns what was given into a request that can be stored, and a request into its command."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from explore.commands.match import Match
from explore.commands.race import Race
from explore.commands.run import Command
from explore.commands.selfplay import SelfPlay
from explore.commands.sweep import Sweep
from explore.commands.tournament import Tournament
from explore.commands.train import Train
from explore.config.overrides import read_overrides
from explore.errors import InputError
from explore.records.summary import Request

COMMANDS: dict[str, Callable[..., Command[Any]]] = {
    command.kind: command for command in (Match, Race, SelfPlay, Sweep, Tournament, Train)
}


def request_for(
    command: str,
    arguments: Sequence[Any],
    overrides: Iterable[str | Mapping[str, Any]],
    **options: str,
) -> Request:
    plain = [x if isinstance(x, str) else _as_text(x) for x in overrides if x != {}]
    return Request(command, list(arguments), plain, options)


def command_for(request: Request) -> Command[Any]:
    if request.command not in COMMANDS:
        raise InputError(f"this release of explore has no command {request.command!r}.")
    make = COMMANDS[request.command]
    return make(*request.arguments, *request.options.values(), request.overrides)


def _as_text(values: Mapping[str, Any]) -> dict[str, Any]:
    return {
        entry.key: entry.text if entry.items is None else [item.text for item in entry.items]
        for entry in read_overrides([values])
    }
