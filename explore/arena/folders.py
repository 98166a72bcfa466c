"""Which folder a run lives in. The same identity always leads to the same one."""

import hashlib
import json
from pathlib import Path
from typing import Any

from explore.errors import InputError
from explore.records.journal import heading_in, is_in_use
from explore.storage import set_aside

RUNS_FOLDER = "explore-runs"
PRECISIONS = ("fp32", "bf16", "fp16", "int8")


def folder_of(kind: str, identity: dict[str, Any]) -> Path:
    digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()
    return Path.cwd() / RUNS_FOLDER / f"{kind}-{digest[:12]}"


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
