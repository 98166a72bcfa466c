"""The commands. Everything heavy is imported inside them, so that `--help` is instant."""

import os
import re
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from explore import __version__
from explore.cli.doctor import doctor
from explore.cli.exchange import export, imports
from explore.cli.runs import runs
from explore.cli.shared import (
    PLAYER_HELP,
    AsJson,
    DryRun,
    Overrides,
    PlayerOverrides,
    RunName,
    Tags,
    exit_codes,
    keys_argument,
    tags_of,
)
from explore.storage import command_line, shortened

Fresh = Annotated[
    bool, typer.Option("--fresh", help="Start again from the beginning. The earlier run is kept.")
]
Multirun = Annotated[
    bool, typer.Option("--multirun", "-m", help="One run for each value, as in seed=1,2,3.")
]
SWEEP_HELP = "Search for better settings than a baseline's, and confirm the best one on new games."
TRAIN_HELP = "Train a network, from data or by self-play. It can also train alpha-beta's weights."

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.add_typer(runs, name="runs")
app.add_typer(export, name="export")
app.add_typer(imports, name="import")


def _play(
    kind: str,
    arguments: list[Any],
    words: list[str] | None,
    *flags: bool,
    multirun: bool = False,
    name: str = "",
    tags: list[str] | None = None,
    **options: str,
) -> None:
    as_json, dry_run, fresh = flags
    with exit_codes():
        from explore.cli import output, progress
        from explore.commands.lifecycle.requests import command_for, request_for
        from explore.commands.run import execute
        from explore.config import overrides

        each = overrides.multirun(words or ()) if multirun else [words or []]
        requests = [request_for(kind, arguments, run, **options) for run in each]
        for request in requests[1:]:
            command_for(request)  # so that a mistake in any shows before the first game
        for number, (run, request) in enumerate(zip(each, requests, strict=True), 1):
            if multirun:
                typer.echo(f"\nRun {number} of {len(each)}: {command_line(run)}", err=as_json)
            own_words = [word for word in run if word not in (words or ())]
            own_name = name and " ".join([name, *own_words])
            with progress.shown() as observer:
                result, printed = execute(
                    command_for(request), request, fresh, dry_run, observer, own_name, tags_of(tags)
                )
            output.show_run(result, printed, as_json)


def _add_file_command(kind: str, noun: str, folder: str, summary: str) -> None:
    """A command that runs one file of settings, or lists those in `folder`."""
    about = f"A {noun}'s name or file. Without it, the {noun}s are listed."

    @app.command(kind, help=summary)
    def run_or_list(
        name: Annotated[str | None, typer.Argument(help=about)] = None,
        overrides: Overrides = None,
        as_json: AsJson = False,
        dry_run: DryRun = False,
        fresh: Fresh = False,
        multirun: Multirun = False,
        run_name: RunName = "",
        tags: Tags = None,
    ) -> None:
        if name is not None:
            flags = as_json, dry_run, fresh
            _play(kind, [name], overrides, *flags, multirun=multirun, name=run_name, tags=tags)
            return
        with exit_codes():
            from explore.cli import output
            from explore.config.locations import descriptions

            output.show(descriptions(folder), as_json, lambda x: output.listed(noun, kind, x))


@app.callback(invoke_without_command=True)
def main(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Find the exploration settings to use in shogi self-play."""
    # An encoding such as cp932 lacks some characters, which must not cost the user the result.
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    if version:
        typer.echo(f"explore {__version__}")
        raise typer.Exit


@app.command()
def match(
    a: Annotated[str, typer.Argument(help=PLAYER_HELP)],
    b: Annotated[str, typer.Argument(help="Its opponent.")],
    overrides: Overrides = None,
    as_json: AsJson = False,
    dry_run: DryRun = False,
    fresh: Fresh = False,
    multirun: Multirun = False,
    name: RunName = "",
    tags: Tags = None,
) -> None:
    """Measure how much stronger player A is than player B."""
    flags = as_json, dry_run, fresh
    _play("match", [a, b], overrides, *flags, multirun=multirun, name=name, tags=tags)


_add_file_command("sweep", "sweep", "sweeps", SWEEP_HELP)


@app.command()
def tournament(
    words: Annotated[
        list[str],
        typer.Argument(metavar="PLAYER... [KEY=VALUE]...", help=f"Each player: {PLAYER_HELP}"),
    ],
    as_json: AsJson = False,
    dry_run: DryRun = False,
    fresh: Fresh = False,
    multirun: Multirun = False,
    name: RunName = "",
    tags: Tags = None,
) -> None:
    """Rate several players against each other."""
    players = [w for w in words if not re.search(r"=|^~\w", w) or os.path.isfile(w)]  # noqa: PTH113
    overrides = [word for word in words if word not in players]
    flags = as_json, dry_run, fresh
    _play("tournament", [players], overrides, *flags, multirun=multirun, name=name, tags=tags)


@app.command()
def selfplay(
    player: Annotated[str, typer.Argument(help=PLAYER_HELP)],
    out: Annotated[Path, typer.Option(help="The file to write: NAME.hcpe3 or NAME.hcpe.")],
    overrides: Overrides = None,
    as_json: AsJson = False,
    dry_run: DryRun = False,
    fresh: Fresh = False,
    name: RunName = "",
    tags: Tags = None,
) -> None:
    """Write a player's games against itself as training data."""
    flags = as_json, dry_run, fresh
    _play("selfplay", [player], overrides, *flags, name=name, tags=tags, out=str(out))


_add_file_command("train", "recipe", "conf/train", TRAIN_HELP)


@app.command()
def race(
    a: Annotated[str, typer.Argument(help="A recipe's name or file. `explore train` lists ours.")],
    b: Annotated[str, typer.Argument(help="The recipe to compare with. Both use its compute.")],
    overrides: Annotated[
        list[str] | None, keys_argument(help="Such as seeds=8 or a.expert=recommended.yaml.")
    ] = None,
    as_json: AsJson = False,
    dry_run: DryRun = False,
    fresh: Fresh = False,
    multirun: Multirun = False,
    name: RunName = "",
    tags: Tags = None,
) -> None:
    """Measure whether recipe A trains a stronger network than recipe B, for the same compute."""
    flags = as_json, dry_run, fresh
    _play("race", [a, b], overrides, *flags, multirun=multirun, name=name, tags=tags)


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
    player: Annotated[str, typer.Argument(help=PLAYER_HELP)],
    overrides: PlayerOverrides = None,
    launcher: Annotated[
        Path | None,
        typer.Option(help="Do not play. Write this script, which a GUI can register as an engine."),
    ] = None,
) -> None:
    """Play as a USI engine, for GUIs and match runners."""
    with exit_codes(interrupted="Stopped."):
        from explore.commands.usi import serve_usi, write_launcher

        if launcher:
            script = write_launcher(player, overrides or (), launcher)
            typer.echo(f"Register this file in your GUI as an engine: {script}")
            return
        # Not sys.stdin: Python aborts at exit if a thread is still reading that.
        lines = open(os.dup(0), encoding="utf-8", errors="replace")  # noqa: SIM115, PTH123
        serve_usi(player, overrides or (), lines, typer.echo)


app.command()(doctor)


@export.command("csa", help="Write one CSA file per game.")
@export.command("kifu", help="Write one KIF file per game, in UTF-8.")
@export.command("kif", help="Write one KIF file per game, in cp932 (Shift-JIS).")
def export_games(
    context: typer.Context,
    records: Annotated[Path, typer.Argument(help="A run's ID, its folder or its games.jsonl.")],
    out: Annotated[
        Path | None, typer.Option(help="The folder to write; by default, beside the records.")
    ] = None,
) -> None:
    with exit_codes():
        from explore.arena.folders import named_run
        from explore.records import kifu

        if not records.exists() and (run := named_run(str(records))):
            records = shortened(run)
        source = records / "games.jsonl" if records.is_dir() else records
        form = str(context.command.name)
        folder = out or source.parent / form
        typer.echo(f"Wrote {kifu.export_games(source, form, folder)} games to {folder}")
