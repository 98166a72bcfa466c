"""Report pages. Each is one file with everything inside, since MLflow shows it in a sandbox."""

import base64
import io
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import jinja2
import matplotlib
from matplotlib.figure import Figure

from explore.reporting import plots, sentences
from explore.search.player import Player

VIEWER_GAMES = 10_000
NO_VALUE = 255
Result = Mapping[str, Any]

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("explore.reporting"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)
_templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


def match_page(result: Result, history: Sequence[Result], records: Iterable[Result]) -> str:
    return _templates.get_template("match.html").render(
        result=result,
        say=sentences,
        history=_image(plots.elo_history(history)),
        viewer=_viewer(records),
    )


def tournament_page(result: Result, plot: Figure, records: Iterable[Result]) -> str:
    return _templates.get_template("tournament.html").render(
        result=result, say=sentences, plot=_image(plot), viewer=_viewer(records)
    )


def selfplay_page(result: Result, records: Iterable[Result]) -> str:
    return _templates.get_template("selfplay.html").render(
        result=result, say=sentences, viewer=_viewer(records)
    )


def training_page(result: Result, records: Iterable[Result]) -> str:
    return _templates.get_template("training.html").render(
        result=result,
        say=sentences,
        elo="elo" in result["iterations"][0] and _image(plots.elo_by_iteration(result)),
        progress=_image((plots.losses if result["learner"] == "network" else plots.pieces)(result)),
        viewer=_viewer(records),
    )


def sweep_page(
    result: Result, front: Figure, recommended: Player, baseline: Player, player_file: str
) -> str:
    return _templates.get_template("sweep.html").render(
        result=result,
        say=sentences,
        player_file=player_file,
        front=_image(front),
        effects={key: _image(plots.effect(key, result)) for key in result["effects"]},
        schedules=not baseline.is_engine
        and _image(plots.schedules(recommended.temperature, baseline.temperature)),
        phases=_image(plots.variety_by_phase(result)),
    )


def _viewer(records: Iterable[Result]) -> Result:
    texts: dict[str, int] = {}  # starts and names, which games refer to by number
    games = [_compact(record, texts) for record in itertools.islice(records, VIEWER_GAMES)]
    return {"texts": list(texts), "games": games}


def _compact(record: Result, texts: dict[str, int]) -> list[Any]:
    """A game as viewer.js reads it. Values are whole percentages, one byte each."""
    names = (record["names"][side] for side in ("ab" if record["black"] == "a" else "ba"))
    return [
        *(texts.setdefault(text, len(texts)) for text in (record["start"], *names)),
        record["result"],
        record["reason"],
        " ".join(record["opening"]),
        " ".join(
            move if top else f"{move}?"
            for move, top in zip(record["moves"], record["top"], strict=True)
        ),
        base64.b64encode(
            bytes(NO_VALUE if v is None else round(100 * v) for v in record["values"])
        ).decode(),
    ]


def _image(figure: Figure) -> str:
    buffer = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "explore"}):
        figure.savefig(
            buffer,
            format="svg",
            metadata={"Date": None, "Creator": None, "Type": None, "Format": None},
        )
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()
