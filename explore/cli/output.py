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
from rich.cells import cell_len, set_cell_size

from explore.reporting.report import Report
from explore.storage import shortened

Result = Mapping[str, Any]


def show(result: Result, as_json: bool, in_words: Callable[[Result], str]) -> None:
    # A console that cannot show a name must not cost the user the result.
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    print(json.dumps(result, allow_nan=False) if as_json else in_words(result), flush=True)


def settings(result: Result) -> str:
    return yaml.safe_dump(dict(result), sort_keys=False, allow_unicode=True).rstrip()


def listed(noun: str, command: str, descriptions: Result) -> str:
    table = aligned([(noun.title(), "About"), *descriptions.items()])
    return f"{table}\n\nRun one with: explore {command} NAME"


def finished(report: Report, result: Result) -> str:
    tables = [table if isinstance(table, str) else aligned(table) for table in report.tables]
    links = {
        **report.links,
        "Report": Path(result["report"]),
        "Games": Path(result["records"]),
        "Browse": ["explore", "ui", str(Path.cwd())],
    }
    where = aligned([(title, _link(link)) for title, link in links.items()])
    return "\n" + "\n\n".join(["\n".join([report.verdict, *report.details]), *tables, where])


def aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(set_cell_size, row, widths)).rstrip() for row in rows)


def _link(link: Path | list[str]) -> str:
    if isinstance(link, list):
        return (subprocess.list2cmdline if os.name == "nt" else shlex.join)(link)
    return str(shortened(link))
