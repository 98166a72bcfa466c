"""Which folder a run lives in. The same identity always leads to the same one."""

import hashlib
import json
import os
import re
from pathlib import Path
from typing import Any

from explore.errors import InputError
from explore.records.journal import JOURNAL_NAME, heading_in, is_in_use
from explore.records.summary import RUNS_FOLDER
from explore.storage import set_aside

RUN_NAME = re.compile(r"([a-z]+)-[0-9a-f]{12}(\.replaced-[0-9]+)?")
_SHORT_ID = re.compile(r"([a-z]+-)?[0-9a-f]{4,12}(\.replaced-[0-9]+)?")
PRECISIONS = ("int8", "bf16", "fp16", "fp32")  # as `auto` prefers them


def folder_of(kind: str, identity: dict[str, Any]) -> Path:
    digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()
    return Path.cwd() / RUNS_FOLDER / f"{kind}-{digest[:12]}"


def runs_of(kind: str) -> list[Path]:
    return sorted((Path.cwd() / RUNS_FOLDER).glob(f"{kind}-*"))


def is_run(folder: str | Path) -> bool:
    return os.path.isfile(Path(folder, JOURNAL_NAME))  # noqa: PTH113 (pathlib raises on a long name)


def named_run(text: str, near: Path = Path()) -> Path | None:
    """The run with this folder, or with an ID that starts so, with or without its command."""
    if text and is_run(near / text):
        return Path(os.path.abspath(near / text))  # noqa: PTH100 (it must not follow links)
    if not _SHORT_ID.fullmatch(text) or (near / text).is_file():
        return None
    start, dot, ending = text.partition(".")
    runs = (Path.cwd() / RUNS_FOLDER).glob(f"{'*-' * ('-' not in start)}{start}*{dot}{ending}")
    found = sorted(x for x in runs if is_run(x) and x.suffix == dot + ending)
    if len(found) > 1:
        raise InputError(f"{text} could be {' or '.join(x.name for x in found)}. Give more digits.")
    return found[0] if found else None


def find_run(text: str) -> Path:
    if folder := named_run(text):
        return folder
    raise InputError(
        f"{text!r} is not a run's ID or folder. `explore runs` lists this folder's runs."
    )


def stored_identity(kind: str, identity: dict[str, Any], auto: bool) -> dict[str, Any] | None:
    """That of the run to go on with, if there is one. `auto` may have chosen otherwise before."""
    if folder_of(kind, identity).exists():
        return identity
    for precision in PRECISIONS if auto else ():
        other = identity | {"run": identity["run"] | {"precision": precision}}
        folder = folder_of(kind, other)
        if folder.exists() and not heading_in(folder).get("precision_was_named"):
            return other
    return None


def set_run_aside(folder: Path) -> Path:
    if is_in_use(folder):
        raise InputError(f"the same command is already running, in {folder}.")
    return set_aside(folder)
