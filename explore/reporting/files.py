"""The files that a run leaves beside its journal. Each can be made again from the journal."""

import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from explore.reporting.kifu import csa_collection


def write_text(path: Path, parts: Iterable[str]) -> Path:
    """Readers see the old file or the whole new one, never a part."""
    unfinished = path.with_name(f"{path.name}.new")
    with unfinished.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(parts)
    return unfinished.replace(path)


def write_json(path: Path, data: Mapping[str, Any]) -> Path:
    return write_text(path, [json.dumps(data, indent=1, allow_nan=False), "\n"])


def write_games(folder: Path, records: Callable[[], Iterable[Mapping[str, Any]]]) -> list[Path]:
    lines = (json.dumps(record, separators=(",", ":")) + "\n" for record in records())
    return [
        write_text(folder / "games.jsonl", lines),
        write_text(folder / "games.csa", csa_collection(records())),
    ]
