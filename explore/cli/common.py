"""Arguments that several commands take, and how every command ends."""

import contextlib
import errno
import signal
from collections.abc import Iterator
from typing import Annotated

import typer

from explore.errors import InputError, RunError

Overrides = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[KEY=VALUE]...", help="Such as games=1000 or all.search.simulations=128."
    ),
]
PlayerOverrides = Annotated[
    list[str] | None,
    typer.Argument(metavar="[KEY=VALUE]...", help="Such as search.simulations=800."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Check and print the settings; play nothing.")
]
Fresh = Annotated[bool, typer.Option("--fresh", help="Start over instead of resuming.")]
DISK_FULL = "the disk is full. Free some space, and run the same command again to resume."
PLAYER_HELP = "A YAML file, or a preset: greedy, alphazero, dlshogi, katago."


@contextlib.contextmanager
def exit_codes(
    interrupted: str = "Interrupted. Run the same command again to resume.",
) -> Iterator[None]:
    for stop in (signal.SIGINT, signal.SIGTERM):  # a background job starts out deaf to SIGINT
        signal.signal(stop, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        typer.echo(interrupted, err=True)
        raise typer.Exit(130) from None
    except (InputError, RunError, OSError) as error:
        full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
        typer.echo(f"Error: {DISK_FULL if full else error}", err=True)
        raise typer.Exit(2 if isinstance(error, InputError) else 1) from None
