"""`explore runs`: the stored runs. Listing them loads nothing heavy."""

import contextlib
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import filelock

from explore.arena.folders import RUN_NAME, is_run
from explore.arena.observer import Observer
from explore.commands.lifecycle.stored import printed_from_page, result_of, summary_of
from explore.errors import InputError
from explore.records.journal import JOURNAL_NAME, LOCK_NAME, heading_in, is_in_use
from explore.records.summary import ELO_KEYS, RUNS_FOLDER, Request, Summary
from explore.storage import bytes_in, command_line

NO_OUTCOME = dict.fromkeys(("verdict", "finding", *ELO_KEYS))


def list_runs(home: Path) -> list[dict[str, Any]]:
    """The latest comes last, next to the prompt."""
    runs = [describe(x) for x in (home.absolute() / RUNS_FOLDER).glob("*-*") if is_run(x)]
    return sorted(runs, key=lambda run: (run["started"], run["id"]))


def describe(folder: Path) -> dict[str, Any]:
    summary = summary_of(folder)
    running = not summary.finished and is_in_use(folder)  # which is slow, so only where needed
    if not (running or summary.finished):
        summary = Summary.read(folder) or summary  # it may have finished meanwhile
    state = "running" if running else "finished" if summary.finished else "stopped"
    return {
        "id": folder.name,
        "command": summary.command,
        "state": state,
        "name": summary.name or summary.title or folder.name,
        "tags": summary.tags,
        "started": datetime.fromtimestamp(summary.started, UTC).isoformat(timespec="milliseconds"),
        "play_seconds": summary.seconds,
        "network": summary.network,
        "progress": summary.progress,
        **NO_OUTCOME,
        **(summary.outcome if summary.finished else {}),
        "bytes": bytes_in(folder),
        "folder": str(folder),
        "command_line": summary.request and summary.request.words(),
    }


def show(folder: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """Its latest result, with the run described under `run`; and that result in words."""
    run, result = describe(folder), result_of(folder)
    printed = summary_of(folder).printed
    if not printed and run["state"] == "finished":
        printed = printed_from_page(folder)
    return result | {"run": run}, printed


def resume(
    folder: Path,
    overrides: Sequence[str | Mapping[str, Any]] = (),
    observer: Observer | None = None,
    **options: Any,
) -> tuple[dict[str, Any], Any]:
    """As `execute`, in the folder that the run was started in."""
    from explore.commands.lifecycle.requests import command_for, request_for
    from explore.commands.run import execute
    from explore.reporting.store import shared_uri

    observer, summary = observer or Observer(), summary_of(folder)
    request = _stored_request(folder, summary)
    here = _without_cluster(request)
    added = request_for(request.command, [], overrides).overrides
    asked = replace(here, overrides=[*here.overrides, *added])
    observer.say(f"Resuming: {command_line(asked.words())}")
    if here != request and not any(word.startswith("cluster=") for word in asked.key_words()):
        observer.say("It last played on a cluster. To use one again, add cluster=ADDRESS.")
    if summary.team_store and not shared_uri():
        observer.say("It was last logged to a team's store, but MLFLOW_TRACKING_URI is not set.")
    with contextlib.chdir(folder.parents[1]):
        own = Path.cwd() / RUNS_FOLDER / folder.name
        return execute(command_for(asked), asked, observer=observer, resumes=own, **options)


def _stored_request(folder: Path, summary: Summary) -> Request:
    if is_in_use(folder):
        raise InputError(f"{folder.name} is already running.")
    name = RUN_NAME.fullmatch(folder.name)
    if not name or name[2] or folder.parent.name != RUNS_FOLDER:
        raise InputError(
            f"{folder.name} has been replaced or renamed. To resume it, move it back to "
            f"{RUNS_FOLDER}/, under its first name."
        )
    if not summary.request:
        raise InputError(
            f"{folder.name} does not hold its command, which release 0.1.0 did not store. "
            "Give that command once more: it resumes the run, and is then stored."
        )
    return summary.request


def _without_cluster(request: Request) -> Request:
    """A file never chooses where to connect, and a run's folder may be someone else's."""

    def stays(key: str) -> bool:
        return key.partition("=")[0].strip().lstrip("+") != "cluster"

    overrides = [
        x if isinstance(x, str) else {key: x[key] for key in filter(stays, x)}
        for x in request.overrides
        if not isinstance(x, str) or stays(x)
    ]
    return replace(request, overrides=overrides)


def delete(
    folder: Path, confirm: Callable[[dict[str, Any]], bool], say: Callable[[str], None]
) -> dict[str, Any] | None:
    """Returns the run as it was, or None if that was not confirmed."""
    from explore.reporting.store import shared_uri
    from explore.reporting.tracking.removal import remove_from_stores

    if folder.is_symlink() or folder.parent.name != RUNS_FOLDER:
        raise InputError(f"{folder} is a link, or is not in {RUNS_FOLDER}/. Delete it yourself.")
    running = InputError(f"{folder.name} is running. Stop it first.")
    if is_in_use(folder):
        raise running
    if not confirm(run := describe(folder)):
        return None
    try:
        lock = filelock.FileLock(folder / LOCK_NAME).acquire(timeout=0.5)
    except filelock.Timeout:
        raise running from None
    with lock:
        if summary_of(folder).team_store and not shared_uri():
            say("Its copy in a team's store stays, because MLFLOW_TRACKING_URI is not set.")
        if RUN_NAME.fullmatch(folder.name):  # a copy under another name has no rows of its own
            remove_from_stores(folder, str(heading_in(folder).get("id")))
        # The journal goes last, so that what a stop leaves is still a run, and can be deleted.
        for path in sorted(folder.iterdir(), key=lambda path: path.name == JOURNAL_NAME):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            elif path.name != LOCK_NAME:
                path.unlink()
    (folder / LOCK_NAME).unlink(missing_ok=True)
    folder.rmdir()
    return run
