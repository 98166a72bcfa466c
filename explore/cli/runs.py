"""`explore runs` and its subcommands."""

import functools
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from explore.cli.shared import (
    RUN_HELP,
    AsJson,
    DryRun,
    RunName,
    Tags,
    exit_codes,
    keys_argument,
    tags_of,
)
from explore.storage import command_line, printable

RunId = Annotated[str, typer.Argument(metavar="ID", help=RUN_HELP)]
MAX_CELL = 44

runs = typer.Typer(help="List this folder's runs; or show, resume or delete one.")


@runs.callback(invoke_without_command=True)
def list_runs(context: typer.Context, as_json: AsJson = False) -> None:
    if context.invoked_subcommand:
        return
    with exit_codes(interrupted="Stopped."):
        from explore.cli import output
        from explore.commands.runs import list_runs

        output.show({"runs": list_runs(Path())}, as_json, _listing)


@runs.command()
def show(run: RunId, as_json: AsJson = False) -> None:
    """Print a run's result again, with its command."""
    with exit_codes(interrupted="Stopped."):
        from explore.arena.folders import find_run
        from explore.cli import output
        from explore.commands.runs import show

        result, printed = show(find_run(run))
        output.show(result, as_json, functools.partial(_shown, printed))


@runs.command()
def resume(
    run: RunId,
    overrides: Annotated[
        list[str] | None, keys_argument(help="Such as games=2000 or workers=4.")
    ] = None,
    as_json: AsJson = False,
    dry_run: DryRun = False,
    name: RunName = "",
    tags: Tags = None,
) -> None:
    """Continue a stopped run, or extend a finished run."""
    with exit_codes():
        from explore.arena.folders import find_run
        from explore.cli import output, progress
        from explore.commands.runs import resume

        options = {"dry_run": dry_run, "run_name": name, "tags": tags_of(tags)}
        with progress.shown() as observer:
            result, printed = resume(find_run(run), overrides or (), observer, **options)
        output.show_run(result, printed, as_json)


@runs.command()
def delete(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help=RUN_HELP)],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
) -> None:
    """Delete a run's folder, and its copy in MLflow."""

    def confirm(run: Mapping[str, Any]) -> bool:
        about = f"{run['name']}; {run['state']}, {run['progress']}, {_disk(run['bytes'])}"
        question = f"Delete {run['folder']} ({about}), with all its files and its copy in MLflow?"
        return yes or typer.confirm(printable(question), err=True)

    with exit_codes(interrupted="Stopped."):
        from explore.arena.folders import find_run
        from explore.commands.runs import delete

        for folder in dict.fromkeys(map(find_run, ids)):
            if not (run := delete(folder, confirm, functools.partial(typer.echo, err=True))):
                raise typer.Abort
            typer.echo(printable(f"Deleted {run['id']}, which freed {_disk(run['bytes'])}."))


def _listing(result: Mapping[str, Any]) -> str:
    from explore.cli.output import aligned, clipped

    if not result["runs"]:
        return f"There are no runs in {Path.cwd()}."
    heading = ["ID", "Started", "State", "Progress", "Verdict", "Elo", "Disk", "Network", "Name"]
    rows = [
        [
            run["id"],
            _local_time(run),
            run["state"],
            *(clipped(text or "-", MAX_CELL) for text in (run["progress"], run["finding"])),
            _elo(run),
            _disk(run["bytes"]),
            clipped(run["network"] or "-", MAX_CELL // 2),
            " ".join([run["name"], *(f"[{tag}]" for tag in _tags(run))]),
        ]
        for run in result["runs"]
    ]
    total = _disk(sum(run["bytes"] for run in result["runs"]))
    return f"{aligned([heading, *rows])}\n\n{total} in all. See one with: explore runs show ID"


def _shown(printed: Mapping[str, Any], result: Mapping[str, Any]) -> str:
    from explore.cli import output

    run = result["run"]
    facts = {
        "ID": run["id"],
        "Name": run["name"],
        "Tags": " ".join(_tags(run)),
        "Command": command_line(run["command_line"] or []),
        "Network": run["network"],
        "Started": _local_time(run),
        "State": f"{run['state']}, {run['progress']}",
        "Disk": _disk(run["bytes"]),
    }
    if run["state"] == "stopped" and run["command_line"]:
        facts["Resume"] = f"explore runs resume {run['id']}"
    if not printed and (page := Path(run["folder"], "report.html")).exists():
        facts["Report"] = output.link_text(str(page))
    text = output.aligned([row for row in facts.items() if row[1]])
    if not printed:
        return text
    earlier = "\n\nIts last result, from before it was extended:" * (run["finding"] is None)
    return f"{text}{earlier}\n{output.finished(printed, Path(run['folder']))}"


def _tags(run: Mapping[str, Any]) -> list[str]:
    return [f"{key}={value}" for key, value in run["tags"].items()]


def _local_time(run: Mapping[str, Any]) -> str:
    return f"{datetime.fromisoformat(run['started']).astimezone():%Y-%m-%d %H:%M}"


def _elo(run: Mapping[str, Any]) -> str:
    from explore.rating.elo import Rating
    from explore.reporting.wording import bounds, signed

    if run["elo"] is None:
        return "-"
    return (
        f"{signed(run['elo'])} ({bounds(Rating(run['elo'], run['elo_low'], run['elo_high'], 0))})"
    )


def _disk(size: int) -> str:
    from rich.filesize import decimal

    return decimal(size)
