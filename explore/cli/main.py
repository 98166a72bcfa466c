"""The commands. Everything heavy is imported inside them, so that `--help` is instant."""

import functools
import os
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from explore import __version__
from explore.cli import export
from explore.cli.common import (
    PLAYER_HELP,
    AsJson,
    DryRun,
    Fresh,
    Overrides,
    PlayerOverrides,
    exit_codes,
)

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

app.add_typer(export.app, name="export")


def _play(
    command: str, arguments: list[Any], as_json: bool, dry_run: bool, fresh: bool, **options: Any
) -> None:
    """`command` names a function of the API, and the one that puts its result in words."""
    with exit_codes():
        from explore import api
        from explore.cli import output, progress

        with progress.shown() as observer:
            result = getattr(api, command)(
                *arguments, fresh=fresh, dry_run=dry_run, observer=observer, **options
            )
        output.show(result, as_json, output.settings if dry_run else getattr(output, command))


def _list(folder: str, heading: str, command: str, as_json: bool) -> None:
    with exit_codes():
        from explore.cli import output
        from explore.config.locations import descriptions

        output.show(
            descriptions(folder), as_json, functools.partial(output.listed, heading, command)
        )


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"explore {__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Find the exploration settings to use in shogi self-play."""


@app.command()
def match(
    a: Annotated[str, typer.Argument(help=PLAYER_HELP)],
    b: Annotated[str, typer.Argument(help="Its opponent.")],
    overrides: Overrides = None,
    as_json: AsJson = False,
    dry_run: DryRun = False,
    fresh: Fresh = False,
) -> None:
    """Measure how much stronger player A is than player B."""
    _play("match", [a, b, *(overrides or ())], as_json, dry_run, fresh)


@app.command()
def sweep(
    name: Annotated[
        str | None, typer.Argument(help="A sweep's name or file. Leave it out to list them.")
    ] = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
    dry_run: DryRun = False,
    fresh: Fresh = False,
) -> None:
    """Search for better settings than a baseline's, and confirm the best on fresh games."""
    if name is None:
        _list("sweeps", "Sweep", "sweep", as_json)
    else:
        _play("sweep", [name, *(overrides or ())], as_json, dry_run, fresh)


@app.command()
def tournament(
    words: Annotated[
        list[str],
        typer.Argument(metavar="PLAYER... [KEY=VALUE]...", help=f"Each player: {PLAYER_HELP}"),
    ],
    as_json: AsJson = False,
    dry_run: DryRun = False,
    fresh: Fresh = False,
) -> None:
    """Rate several players against each other."""
    players = [w for w in words if not re.search(r"=|^~\w", w) or os.path.isfile(w)]  # noqa: PTH113
    overrides = [word for word in words if word not in players]
    _play("tournament", [players, *overrides], as_json, dry_run, fresh)


@app.command()
def selfplay(
    player: Annotated[str, typer.Argument(help=PLAYER_HELP)],
    out: Annotated[Path, typer.Option(help="The file to write: NAME.hcpe3 or NAME.hcpe.")],
    overrides: Overrides = None,
    as_json: AsJson = False,
    dry_run: DryRun = False,
    fresh: Fresh = False,
) -> None:
    """Write a player's games against itself as training data."""
    _play("selfplay", [player, *(overrides or ())], as_json, dry_run, fresh, out=out)


@app.command()
def train(
    recipe: Annotated[
        str | None, typer.Argument(help="A recipe's name or file. Leave it out to list them.")
    ] = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
    dry_run: DryRun = False,
    fresh: Fresh = False,
) -> None:
    """Train a network from data or by Expert Iteration, or alpha-beta's weights."""
    if recipe is None:
        _list("conf/train", "Recipe", "train", as_json)
    else:
        _play("train", [recipe, *(overrides or ())], as_json, dry_run, fresh)


@app.command()
def ui(
    folder: Annotated[Path, typer.Argument(help="The folder that the runs were made in.")] = Path(),
    port: Annotated[
        int, typer.Option(min=1, max=65535, help="The port, on this machine only.")
    ] = 5000,
) -> None:
    """Browse the runs in MLflow's UI."""
    with exit_codes(interrupted="Stopped."):
        from explore.reporting.server import serve

        serve(folder, port, lambda address: typer.echo(f"MLflow's UI is at {address}"))


@app.command()
def usi(
    player: Annotated[str, typer.Argument(help=PLAYER_HELP)], overrides: PlayerOverrides = None
) -> None:
    """Play as a USI engine, for GUIs and match runners."""
    with exit_codes(interrupted="Stopped."):
        from explore.api.engine import serve_usi

        # Not sys.stdin: Python aborts at exit if a thread is still reading that.
        lines = open(os.dup(0), encoding="utf-8", errors="replace")  # noqa: SIM115, PTH123
        serve_usi(player, overrides or (), lines, typer.echo)
