"""A result as people get it: in the terminal, on its page and in MLflow."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from explore.records.games import Record
from explore.reporting.wording import Table


@dataclass(frozen=True)
class Report:
    title: str
    verdict: str  # the first sentence
    details: Sequence[str]
    games: Callable[[], Iterable[Record]]  # those that count, in order
    metrics: Mapping[str, Any]  # beside the result's own numbers, or in their place
    tables: Sequence[Table | str] = ()  # for the terminal, with any sentences between them
    links: Mapping[str, Path | list[str]] = field(default_factory=dict)  # files, or commands
    page: Mapping[str, Any] = field(default_factory=dict)  # for the command's template
    files: Sequence[Path] = ()  # that the command has written itself, for MLflow
    tags: Mapping[str, Any] = field(default_factory=dict)
    history: Sequence[Mapping[str, Any]] = ()  # earlier metrics, each with its `games`
    closing: Sequence[str] = ()  # the last lines printed, which end in something to copy

    def printed(self) -> dict[str, Any]:
        """What the terminal shows, as JSON data."""
        return {
            "sentences": [self.verdict, *self.details],
            "tables": list(self.tables),
            "links": {key: x if isinstance(x, list) else str(x) for key, x in self.links.items()},
            "closing": list(self.closing),
        }


@dataclass(frozen=True)
class Interim:
    """What can be shown of a run that has no result yet."""

    lines: Sequence[str] = ()
    figures: Mapping[str, Any] = field(default_factory=dict)  # by title
    tables: Sequence[Table] = ()
    games: Callable[[], Iterable[Record]] = tuple  # the first of those that will count, in order


@dataclass(frozen=True)
class Heading:
    """How MLflow introduces a run."""

    name: str
    title: str  # the command's own, which the first release used as the name
    newly_named: bool  # by the user, in this command
    lines: Sequence[str]  # of its description, below the verdict
    tags: Mapping[str, str]
    children: str  # what they are called


@dataclass(frozen=True)
class Child:
    """A part of a run that has a row of its own in MLflow."""

    label: str  # the journal's, which stays when the run is extended
    name: str
    sentences: Sequence[str]
    params: Mapping[str, Any]
    metrics: Mapping[str, Any]  # with `games`
    write_files: Callable[[], Sequence[Path]]
    swept: Mapping[str, Any]  # what tells it from the other children
    has_page: bool = True
