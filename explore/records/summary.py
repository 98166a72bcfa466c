"""A run's `run.json`: what was asked and how far it has come, small enough to list by hundreds."""

import contextlib
import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from explore.records.shapes import has_shape
from explore.storage import sqlite_uri, write_whole

SUMMARY_FORMAT = 1
SUMMARY_NAME = "run.json"
RUNS_FOLDER = "explore-runs"
# What reading a missing or damaged file may raise.
MALFORMED = (
    OSError,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    RecursionError,
    OverflowError,
)
ELO_KEYS = ("elo", "elo_low", "elo_high")
LAST_START = 2.0**34  # a time that every system can show as a date
_WORDS = (str, [str])
_REQUEST = {
    "command": str,
    "arguments": [_WORDS],
    "overrides": [(str, dict)],
    "options": {str: str},
}
_SUMMARY = {
    **dict.fromkeys(("command", "title", "name", "network", "progress", "experiment"), str),
    **dict.fromkeys(("started", "seconds"), float),
    **dict.fromkeys(("finished", "team_store"), bool),
    **dict.fromkeys(("outcome", "printed"), dict),
    "tags": {str: str},
}
_OUTCOME = {"verdict": (str, None), "finding": str} | dict.fromkeys(ELO_KEYS, (float, None))
_PRINTED = {
    "sentences": [str],
    "tables": [(str, [[str]])],
    "links": {str: _WORDS},
    "closing": ([str], None),
}


@dataclass(frozen=True)
class Request:
    """A command as it was given, on the command line or from Python."""

    command: str
    arguments: list[Any]
    overrides: list[str | dict[str, Any]]  # words, and the API's dicts with dotted keys
    options: dict[str, str] = field(default_factory=dict)  # such as `out`

    def key_words(self) -> list[str]:
        """The overrides, all as words."""
        words = []
        for x in self.overrides:
            words += [x] if isinstance(x, str) else [f"{key}={value}" for key, value in x.items()]
        return words

    def words(self) -> list[str]:
        names = [name for x in self.arguments for name in (x if isinstance(x, list) else [x])]
        options = [word for name, value in self.options.items() for word in (f"--{name}", value)]
        return ["explore", self.command, *names, *options, *self.key_words()]


@dataclass
class Summary:
    command: str
    title: str = ""  # made from what was asked
    name: str = ""  # given by the user, as the tags are
    tags: dict[str, str] = field(default_factory=dict)
    network: str = ""
    started: float = 0.0  # in Unix time
    seconds: float = 0.0  # of play
    finished: bool = False
    progress: str = ""
    request: Request | None = None
    experiment: str = ""  # the name of MLflow's, if the user chose one
    team_store: bool = False
    outcome: dict[str, Any] = field(default_factory=dict)  # of its latest result: see `outcome_of`
    printed: dict[str, Any] = field(default_factory=dict)  # that result's sentences and tables

    def save(self, folder: Path) -> None:
        data = {"format": SUMMARY_FORMAT, "folder": str(folder)} | asdict(self)
        write_whole(folder / SUMMARY_NAME, json.dumps(data, indent=1, default=str).encode())

    @classmethod
    def read(cls, folder: Path) -> "Summary | None":
        """None if it is missing, damaged, or from a later release."""
        with contextlib.suppress(*MALFORMED):
            data = json.loads((folder / SUMMARY_NAME).read_bytes())
            if data["folder"] != str(folder):
                paths = [data["request"], data["printed"].get("links")]
                data["request"], links = moved(paths, Path(data["folder"]), folder)
                data["printed"] |= {"links": links} if links else {}
            known = {x.name: data[x.name] for x in fields(cls)}
            if data["format"] == SUMMARY_FORMAT and has_shape(known["request"], _REQUEST):
                known["request"] = Request(**known["request"])
                summary = cls(**known)
                return summary if summary.can_be_shown() else None
        return None

    def can_be_shown(self) -> bool:
        """One damaged value must not stop the list of all runs."""
        return (
            has_shape(vars(self), _SUMMARY)
            and 0 <= self.started < LAST_START
            and (not self.outcome or has_shape(self.outcome, _OUTCOME))
            and (not self.printed or _is_printable(self.printed))
        )


def _is_printable(printed: dict[str, Any]) -> bool:
    return has_shape(printed, _PRINTED) and all(
        isinstance(table, str) or len({len(row) for row in table}) <= 1
        for table in printed["tables"]
    )


def outcome_of(result: Mapping[str, Any]) -> dict[str, Any]:
    """What any command's result comes to, in a few values."""
    rated, verdict = result.get("recommended", result), result.get("verdict")
    finding = str(verdict or "").replace("_", " ")
    if "recommended" in result:
        keep = f"keep {result['baseline'].get('name', 'the baseline')}"
        finding = "use recommended" if verdict == "better" else keep
    elif "strongest" in result:
        finding = f"{result['strongest']} leads" if result["strongest"] else "no clear leader"
    elif "positions" in result:
        finding = f"{result['positions']:,} positions"
    rating = {key: rated.get(key) for key in ELO_KEYS}
    return {"verdict": verdict, "finding": finding} | rating


def moved(data: Any, old: Path, new: Path) -> Any:
    """JSON data, with the paths that it would have if its run had always been in `new`."""
    if old == new:
        return data
    places = [(old, new)]
    if old.parent.name == new.parent.name == RUNS_FOLDER:
        places.append((old.parents[1], new.parents[1]))
    starts = {}
    for then, now in places:
        starts[f"{then}{os.sep}"] = f"{now}{os.sep}"
        starts[f"{sqlite_uri(then)}/"] = f"{sqlite_uri(now)}/"

    def rewritten(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: rewritten(x) for key, x in value.items()}
        if isinstance(value, list):
            return [rewritten(x) for x in value]
        for then, now in starts.items() if isinstance(value, str) else ():
            before, found, after = value.partition(then)
            if found and before[-1:] in ("", "="):  # a path, or KEY=PATH
                return before + now + after
        return value

    return rewritten(data)
