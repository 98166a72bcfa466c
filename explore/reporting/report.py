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
    metrics: Mapping[str, Any]  # beside the result's own numbers
    tables: Sequence[Table | str] = ()  # for the terminal, with any sentences between them
    links: Mapping[str, Path | list[str]] = field(default_factory=dict)  # files, or commands
    page: Mapping[str, Any] = field(default_factory=dict)  # for the command's template
    files: Sequence[Path] = ()  # that the command has written itself, for MLflow
    tags: Mapping[str, Any] = field(default_factory=dict)
    history: Sequence[Mapping[str, Any]] = ()  # earlier metrics, each with its `games`
