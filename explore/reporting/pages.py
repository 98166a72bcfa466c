"""Report pages. Each is one file with everything inside, since MLflow shows it in a sandbox."""

import base64
import io
import itertools
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

import jinja2

from explore.records.summary import Summary
from explore.reporting.report import Interim, Report
from explore.reporting.viewer import MOST_GAMES, viewer_data

if TYPE_CHECKING:
    from matplotlib.figure import Figure

INTERIM_GAMES = 500  # its page is written again and again

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("explore.reporting"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)
_templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}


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
        page={"interim": interim, "written": written, "most_games": INTERIM_GAMES},
    )
    return render("interim", None, report, about)


def _image(figure: "Figure") -> str:
    import matplotlib  # slow to import, and a run's first page has no figure

    buffer, no_metadata = io.BytesIO(), dict.fromkeys(("Date", "Creator", "Type", "Format"))
    with matplotlib.rc_context({"svg.hashsalt": "explore"}):
        figure.savefig(buffer, format="svg", metadata=no_metadata)
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()


_templates.filters |= {"image": _image, "for_viewer": viewer_data}
_templates.globals["most_games"] = MOST_GAMES
