"""What a command prints on stdout."""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from rich.cells import cell_len

from explore.reporting import sentences

Result = Mapping[str, Any]


def show(result: Result, as_json: bool, in_words: Callable[[Result], str]) -> None:
    # A console that cannot show a name must not cost the user the result.
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    print(json.dumps(result, allow_nan=False) if as_json else in_words(result))


def settings(result: Result) -> str:
    return yaml.safe_dump(dict(result), sort_keys=False, allow_unicode=True).rstrip()


def listed(heading: str, command: str, descriptions: Result) -> str:
    table = aligned([(heading, "About"), *descriptions.items()])
    return f"{table}\n\nRun one with: explore {command} NAME"


def match(result: Result) -> str:
    return "\n".join(
        ["", sentences.match_verdict(result), *sentences.match_details(result), "", _where(result)]
    )


def sweep(result: Result) -> str:
    files = [("Player", _short(result["recommended"]["file"]))]
    if result["verdict"] != "better":
        files.append(("Rejected", _short(result["recommended"]["best_found_file"])))
    model = aligned(sentences.parameter_rows(result)), "", sentences.sweep_outlook(result), ""
    return "\n".join(
        [
            "",
            sentences.sweep_verdict(result),
            *sentences.sweep_details(result),
            "",
            *(model if result["effects"] else ()),
            _where(result, *files),
        ]
    )


def tournament(result: Result) -> str:
    tables = (aligned(rows(result)) for rows in (sentences.rating_rows, sentences.cross_rows))
    verdict = "\n".join([sentences.tournament_verdict(result), *sentences.caveats(result)])
    return "\n" + "\n\n".join([verdict, *tables, _where(result)])


def selfplay(result: Result) -> str:
    data = ("Data", _short(result["out"]))
    return "\n".join(["", *sentences.selfplay_summary(result), "", _where(result, data)])


def train(result: Result) -> str:
    titles = {"network": "Network", "onnx": "ONNX", "weights": "Weights", "player": "Player"}
    learned = [(title, _short(result[key])) for key, title in titles.items() if key in result]
    lines = sentences.training_verdict(result), sentences.training_details(result)
    return "\n".join(["", *lines, "", _where(result, *learned)])


def dlshogi(result: Result) -> str:
    options = [
        f"setoption name {name} value {value}" for name, value in result["usi_options"].items()
    ]
    flags = " ".join(
        f"--{name} {sentences.value_text(value)}"
        for name, value in result["selfplay_flags"].items()
    )
    left_over = [
        f"{key}: {sentences.value_text(value)}" for key, value in result["left_over"].items()
    ]
    sections = {
        "USI options": options,
        "Self-play flags": [flags],
        "Settings that dlshogi has no counterpart for": left_over or ["none"],
        "Notes": result["notes"],
    }
    return "\n\n".join("\n  ".join([f"{title}:", *lines]) for title, lines in sections.items())


def aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)
        ).rstrip()
        for row in rows
    )


def _where(result: Result, *more: tuple[str, str]) -> str:
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    rows = [*more, ("Report", _short(result["report"])), ("Games", _short(result["records"]))]
    return aligned([*rows, ("Browse", join(["explore", "ui", str(Path.cwd())]))])


def _short(path: str) -> str:
    return (
        str(Path(path).relative_to(Path.cwd())) if Path(path).is_relative_to(Path.cwd()) else path
    )
