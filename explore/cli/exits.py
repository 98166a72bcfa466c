"""How every command ends: its last message and its exit code."""

import contextlib
import signal
from collections.abc import Iterator

import typer

from explore.errors import InputError, RunError, is_disk_full
from explore.storage import printable

DISK_FULL = "the disk is full. Free some space, and run the same command again to resume."
INTERRUPTED = "Interrupted. Run the same command again to resume."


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
        yield
    except (Exception, KeyboardInterrupt) as error:
        # Compiled libraries turn an interrupt into errors of their own.
        if stopped or isinstance(error, KeyboardInterrupt):
            message, status = interrupted, 130
        elif is_disk_full(error):
            message, status = f"Error: {DISK_FULL}", 1
        elif isinstance(error, InputError | RunError | OSError):
            message, status = f"Error: {error}", 2 if isinstance(error, InputError) else 1
        else:
            raise
        typer.echo(printable(message), err=True)
        raise typer.Exit(status) from None
