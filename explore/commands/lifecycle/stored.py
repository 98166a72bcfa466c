"""What a folder holds: its run's summary, made from its other files if it has none."""

import contextlib
import functools
import html
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from explore.commands.lifecycle.naming import networks_in
from explore.networks.files import BUNDLED
from explore.records.journal import JOURNAL_NAME, games_in, heading_in, last_note_in
from explore.records.summary import MALFORMED, Summary, moved, outcome_of
from explore.reporting.wording import counted
from explore.storage import digest_of

_PRINTED_TABLES = {"sweep": 1, "tournament": 2}


def summary_of(folder: Path) -> Summary:
    """Release 0.1.0 wrote none, and any file can be damaged."""
    if summary := Summary.read(folder):
        return summary
    summary = Summary(folder.name.partition("-")[0])
    with contextlib.suppress(*MALFORMED):
        written = (folder / JOURNAL_NAME).stat().st_mtime
        summary.started = written
        identity = heading_in(folder)["identity"]
        summary.command = next(x for x in identity if x not in ("behaviour", "run", "engines"))
        subject, game = identity[summary.command], identity["run"]["game"]
        names = [subject["name"]] if "name" in subject else list(_values(subject, "name"))
        title = " vs ".join(names) if len(names) == 2 else f"{summary.command} {', '.join(names)}"
        summary.title = title + f" ({game})" * (game != "shogi")
        digests = dict.fromkeys(_values(subject, "network"))
        summary.network = ", ".join(_bundled_names().get(x, x[:8]) for x in digests)
        summary.network = ", ".join(networks_in(_json_in(folder / "settings.json")))
    with contextlib.suppress(*MALFORMED):
        result = _json_in(folder / "result.json")
        seconds = float(result["play_seconds"])
        ended = replace(
            summary,
            outcome=outcome_of(result),
            seconds=seconds,
            started=summary.started - seconds,
            progress=size_text(result),
            finished=last_note_in(folder).startswith(("finished", "wrote/")),
        )
        summary = ended if ended.can_be_shown() else summary
    if not summary.finished:
        summary.progress = counted(games_in(folder), "game")
    return summary


def size_text(result: dict[str, Any]) -> str:
    if "seeds" in result:
        return counted(result["seeds"], "seed")
    for noun in ("trial", "iteration"):
        if isinstance(parts := result.get(f"{noun}s"), list):
            return counted(len(parts), noun)
    return counted(result["games"], "game")


def result_of(folder: Path) -> dict[str, Any]:
    """With the paths that hold now; nothing if it has no result that can be read."""
    with contextlib.suppress(*MALFORMED):
        result = _json_in(folder / "result.json")
        return dict(moved(result, Path(result["records"]).parent, folder))
    return {}


def printed_from_page(folder: Path) -> dict[str, Any]:
    """A result's sentences and tables, which also start its page."""
    with contextlib.suppress(*MALFORMED):
        page = (folder / "report.html").read_text("utf-8")
        if top := re.search(r"<h1[^>]*>([^<]*)</h1>((?:\s*<p>[^<]*</p>)*)", page):
            sentences = [top[1], *re.findall("<p>([^<]*)</p>", top[2])]
            made = {"Player": "recommended.yaml", "Network": "network.safetensors"}
            made |= {"ONNX": "network.onnx", "Weights": "weights.safetensors"}
            links = {key: str(folder / x) for key, x in made.items() if (folder / x).exists()}
            tables = re.findall(r"(?s)<table>(.*?)</table>", page)
            printed = [*map(_rows, tables[: _PRINTED_TABLES.get(folder.name.split("-")[0], 0)])]
            return {
                "sentences": [*map(html.unescape, sentences)],
                "tables": printed,
                "links": links,
            }
    return {}


def _rows(table: str) -> list[list[str]]:
    rows = (re.findall("<t[hd]>([^<]*)", row) for row in table.split("<tr>")[1:])
    return [[*map(html.unescape, row)] for row in rows]


def _json_in(path: Path) -> Any:
    data = json.loads(path.read_bytes())
    json.dumps(data, allow_nan=False)  # raises, as printing it would
    return data


def _values(tree: Any, wanted: str) -> Iterator[str]:
    for key, value in tree.items() if isinstance(tree, dict) else enumerate(tree):
        if isinstance(value, dict | list):
            yield from _values(value, wanted)
        elif key == wanted:
            yield str(value)


@functools.cache
def _bundled_names() -> dict[str, str]:
    return {digest_of(path): name for (_, name), path in BUNDLED.items()}
