"""Report pages. Each is one file with everything inside, since MLflow shows it in a sandbox."""

import base64
import io
import itertools
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

import jinja2

from explore.records.games import Record
from explore.records.summary import Summary
from explore.reporting.report import Interim, Report

if TYPE_CHECKING:
    from matplotlib.figure import Figure

VIEWER_GAMES = 10_000
INTERIM_GAMES = 500  # its page is written again and again
NO_VALUE = 255

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("explore.reporting"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)
_templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


def render(kind: str, result: object, report: Report, about: Sequence[str] = ()) -> str:
    """`about` says which run it is."""
    names = {"result": result, "report": report, "about": about, "viewed": report.games}
    return _templates.get_template(f"{kind}.html").render(names | dict(report.page))


def render_interim(summary: Summary, interim: Interim, about: Sequence[str]) -> str:
    written = f"{datetime.now().astimezone():%Y-%m-%d %H:%M:%S %Z}"
    report = Report(
        summary.name or summary.title,
        f"No result yet. {summary.progress}.",
        interim.lines,
        lambda: itertools.islice(interim.games(), INTERIM_GAMES),
        {},
        page={"interim": interim, "written": written},
    )
    return render("interim", None, report, about)


def _viewer(records: Iterable[Record]) -> dict[str, Any]:
    texts: dict[str, int] = {}  # starts and names, which games refer to by number
    games = [_compact(record, texts) for record in itertools.islice(records, VIEWER_GAMES)]
    return {"texts": list(texts), "games": games, "more": len(games) == VIEWER_GAMES}


def _compact(record: Record, texts: dict[str, int]) -> list[Any]:
    """A game as viewer.js reads it. Values are whole percentages, one byte each."""
    names = (record["names"][side] for side in ("ab" if record["black"] == "a" else "ba"))
    moves = zip(record["moves"], record["top"], strict=True)
    values = bytes(NO_VALUE if v is None else round(100 * v) for v in record["values"])
    return [
        *(texts.setdefault(text, len(texts)) for text in (record["start"], *names)),
        record["result"],
        record["reason"],
        " ".join(record["opening"]),
        " ".join(move if top else f"{move}?" for move, top in moves),
        base64.b64encode(values).decode(),
    ]


def _image(figure: "Figure") -> str:
    import matplotlib  # slow to import, and a run's first page has no figure

    buffer, no_metadata = io.BytesIO(), dict.fromkeys(("Date", "Creator", "Type", "Format"))
    with matplotlib.rc_context({"svg.hashsalt": "explore"}):
        figure.savefig(buffer, format="svg", metadata=no_metadata)
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()


_templates.filters |= {"image": _image, "for_viewer": _viewer}
