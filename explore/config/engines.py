"""An outside engine's keys that are more than one value: its command and its options."""

import hashlib
import os
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from explore.config.entries import Entry
from explore.search.engine_settings import EngineSettings
from explore.storage import digest_of, shortened

OPTIONS = "engine.options."
DEBIAN_GAMES = "/usr/games"  # where Debian puts engines, and not always on PATH


def resolve_command(entry: Entry, folder: Entry | None) -> dict[str, Any]:
    """The command with its program found, the folder that it runs in, and a digest of the two."""
    program, *arguments = _words(entry) or [""]
    beside = (entry.folder / Path(program).expanduser()).absolute()
    folders = os.pathsep.join([*os.get_exec_path(), DEBIAN_GAMES])
    on_path = None if os.sep in program or "/" in program else shutil.which(program, path=folders)
    found = shutil.which(str(beside)) or on_path
    if not found:
        problem = "is not executable" if beside.is_file() else "is not a program here or on PATH"
        raise entry.error(f"{program!r} {problem}.")
    cwd = folder.path() if folder else entry.folder.absolute()
    if folder and not cwd.is_dir():
        raise folder.error(f"there is no folder {cwd}.")
    # The run's identity covers the files of all its engines. This says which player has which.
    which = f"{shortened(cwd.resolve()).as_posix()} {digest_of(Path(found))}"
    return {
        "engine.command": (str(Path(found).absolute()), *arguments),
        "engine.folder": str(cwd),
        "engine.sha256": hashlib.sha256(os.fsencode(which)).hexdigest(),
    }


def options_in(values: Mapping[str, Any]) -> tuple[tuple[str, Any], ...]:
    return tuple(
        (key.removeprefix(OPTIONS), value)
        for key, value in values.items()
        if key.startswith(OPTIONS)
    )


def problem_with(engine: EngineSettings) -> str | None:
    if not engine.command:
        return "search.algorithm is usi, so it needs engine.command."
    if not engine.limits:
        return "an engine needs a limit: engine.nodes, engine.depth, engine.byoyomi or engine.time."
    if engine.byoyomi and engine.increment:
        return "USI has no clock with both engine.byoyomi and engine.increment."
    return None


def split_command(text: str, windows: bool) -> list[str]:
    """On Windows, backslashes and apostrophes are parts of names. Raises ValueError."""
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if windows:
        lexer.escape, lexer.quotes = "", '"'
    return list(lexer)


def _words(entry: Entry) -> list[str]:
    if entry.items is not None:
        return [item.text for item in entry.items]
    if os.path.isfile(entry.path()):  # noqa: PTH113
        return [entry.text]
    if entry.text.startswith("["):
        return entry.as_list()
    try:
        return split_command(entry.text, windows=os.name == "nt")
    except ValueError:
        raise entry.error(
            "cannot read it. Give the command as a list: [program, argument]."
        ) from None
