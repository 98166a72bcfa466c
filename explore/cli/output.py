"""What a command prints on stdout."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from rich.cells import cell_len, set_cell_size

from explore.storage import command_line, shortened

Result = Mapping[str, Any]


def show(result: Result, as_json: bool, in_words: Callable[[Result], str]) -> None:
    print(json.dumps(result, allow_nan=False) if as_json else in_words(result), flush=True)


def show_run(result: Result, printed: Result | None, as_json: bool) -> None:
    """What `execute` returned."""
    show(
        result,
        as_json,
        lambda x: finished(printed, Path(x["report"]).parent) if printed else _settings(x),
    )


def _settings(result: Result) -> str:
    import yaml

    return yaml.safe_dump(dict(result), sort_keys=False, allow_unicode=True).rstrip()


def listed(noun: str, command: str, descriptions: Result) -> str:
    table = aligned([(noun.title(), "About"), *descriptions.items()])
    return f"{table}\n\nRun one with: explore {command} NAME"


def finished(printed: Result, folder: Path) -> str:
    tables = [table if isinstance(table, str) else aligned(table) for table in printed["tables"]]
    links = {
        **printed["links"],
        "Report": str(folder / "report.html"),
        "Games": str(folder / "games.jsonl"),
        "Browse": ["explore", "ui", str(folder.parent.parent)],
    }
    where = aligned([(title, link_text(link)) for title, link in links.items()])
    closing = ["\n".join(printed["closing"])] if printed.get("closing") else []
    return "\n" + "\n\n".join(["\n".join(printed["sentences"]), *tables, where, *closing])


def aligned(rows: Sequence[Sequence[str]]) -> str:
    # A name must not break its row, or steer the terminal.
    rows = [[re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(set_cell_size, row, widths)).rstrip() for row in rows)


def clipped(text: str, width: int) -> str:
    return text if cell_len(text) <= width else f"{set_cell_size(text, width - 1)}…"


def link_text(link: str | list[str]) -> str:
    """A file, or a command."""
    return command_line(link) if isinstance(link, list) else str(shortened(Path(link)))
