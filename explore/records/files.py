"""The files that a run leaves beside its journal. Each can be made again from the journal."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from explore.games.protocol import Game
from explore.records.games import Record
from explore.records.kifu import csa_collection
from explore.storage import replacing


def write_text(path: Path, parts: Iterable[str]) -> Path:
    with (
        replacing(path) as unfinished,
        unfinished.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file,
    ):
        file.writelines(parts)
    return path


def write_json(path: Path, data: Mapping[str, Any]) -> Path:
    return write_text(path, [json.dumps(data, indent=1, allow_nan=False), "\n"])


def write_csv(path: Path, rows: Iterable[Iterable[str]]) -> Path:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return write_text(path, [text.getvalue()])


def write_records(folder: Path, records: Iterable[Record]) -> Path:
    readable = ({key: x for key, x in record.items() if key != "hcpe3"} for record in records)
    lines = (json.dumps(record, separators=(",", ":")) + "\n" for record in readable)
    return write_text(folder / "games.jsonl", lines)


def write_games(folder: Path, game: Game, records: Callable[[], Iterable[Record]]) -> list[Path]:
    written = [write_records(folder, records())]
    if game.name == "shogi":
        written.append(write_text(folder / "games.csa", csa_collection(records())))
    return written
