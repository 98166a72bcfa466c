"""What the commands have in common: their options, and how they end."""

import _thread
import contextlib
import functools
import signal
import sys
import threading
from collections.abc import Iterator
from typing import Annotated

import typer

from explore.errors import InputError, RunError, is_disk_full, may_be_open_elsewhere
from explore.storage import printable

keys_argument = functools.partial(typer.Argument, metavar="[KEY=VALUE]...")
Overrides = Annotated[
    list[str] | None, keys_argument(help="Such as games=1000 or all.search.simulations=128.")
]
PlayerOverrides = Annotated[list[str] | None, keys_argument(help="Such as search.simulations=800.")]
NetworkOverrides = Annotated[
    list[str] | None, keys_argument(help="The keys are activation, game and board_size.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Check and print the settings; play nothing.")
]
RunName = Annotated[str, typer.Option("--name", help="A name for the run.", show_default=False)]
Tags = Annotated[
    list[str] | None,
    typer.Option("--tag", metavar="KEY=VALUE", help="A tag. Repeat --tag for more tags."),
]
RUN_HELP = "A run's ID, its first four digits or more, or its folder."
DISK_FULL = "the disk is full. Free some space, and run the same command again to resume."
OPEN_ELSEWHERE = "If another program has this file open, close it and run the same command again."
INTERRUPTED = "Interrupted. Run the same command again to resume."
PLAYER_HELP = "A YAML file, a run's ID or folder, or a preset such as greedy or alphazero."


def tags_of(words: list[str] | None) -> dict[str, str]:
    for word in words or ():
        if "=" not in word:
            raise InputError(f"--tag {word}: write it as KEY=VALUE.")
    return dict(word.split("=", 1) for word in words or ())


@contextlib.contextmanager
def _repeating_lost_interrupts() -> Iterator[None]:
    """Python drops an interrupt that comes in a finalizer, or in a callback from the compiler."""
    earlier, timers = sys.unraisablehook, []

    def repeat(lost: "sys.UnraisableHookArgs") -> None:
        if issubclass(lost.exc_type, KeyboardInterrupt):
            timers.append(threading.Timer(0.05, _thread.interrupt_main))  # once that call ends
            timers[-1].start()
        else:
            earlier(lost)

    sys.unraisablehook = repeat
    try:
        yield
    finally:
        sys.unraisablehook = earlier
        for timer in timers:
            timer.cancel()


@contextlib.contextmanager
def exit_codes(interrupted: str = INTERRUPTED) -> Iterator[None]:
    stopped = False

    def stop(*_: object) -> None:
        nonlocal stopped
        stopped = True
        raise KeyboardInterrupt

    for number in (signal.SIGINT, signal.SIGTERM):  # a background job starts out deaf to SIGINT
        signal.signal(number, stop)
    try:
        with _repeating_lost_interrupts():
            yield
    except (Exception, KeyboardInterrupt) as error:
        # Compiled libraries turn an interrupt into errors of their own.
        if stopped or isinstance(error, KeyboardInterrupt):
            message, status = interrupted, 130
        elif is_disk_full(error):
            message, status = f"Error: {DISK_FULL}", 1
        elif may_be_open_elsewhere(error):
            message, status = f"Error: {error}\n{OPEN_ELSEWHERE}", 1
        elif isinstance(error, InputError | RunError | OSError):
            message, status = f"Error: {error}", 2 if isinstance(error, InputError) else 1
        else:
            raise
        typer.echo(printable(message), err=True)
        raise typer.Exit(status) from None
