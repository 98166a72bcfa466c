"""Progress on stderr: a live bar on a terminal, and an occasional line in a log."""

import contextlib
import time
from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    SpinnerColumn,
    TaskID,
    TextColumn,
)

from explore.arena.deadline import duration_text
from explore.arena.observer import Observer
from explore.cli.output import aligned

LOG_SECONDS = 15
SETTLED = 4000  # units of work after which their rate is trusted, unless half are done sooner


class _Display(Observer):
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._task: TaskID | None = None
        self._title, self._done, self._total, self._unit = "", 0, 0, ""
        self._logged = time.monotonic()
        self._began = time.monotonic(), 0  # and how much was done by then
        self._expected_end = 0.0

    def say(self, message: str) -> None:
        self._progress.console.print(
            message, markup=False, highlight=False, emoji=False, soft_wrap=True
        )

    def table(self, rows: Sequence[Sequence[str]], otherwise: str) -> None:
        self.say(aligned(rows) if rows else otherwise)

    def stage(
        self, title: str, total: int | None = None, done: int = 0, unit: str = "games"
    ) -> None:
        if (total, unit) != (self._total, self._unit) or done < self._done:
            self._began = time.monotonic(), done  # or else it is the next part of the same work
        self._title, self._done, self._total, self._unit = title, done, total or 0, unit
        if self._task is not None:
            self._progress.remove_task(self._task)
        self._task = self._progress.add_task(
            title, total=total, completed=done, status=self._status("")
        )

    def expect(self, seconds: float) -> None:
        self._expected_end = time.monotonic() + seconds

    def advance(self, count: int, standing: str = "") -> None:
        assert self._task is not None
        self._done += count
        self._progress.update(self._task, advance=count, status=self._status(standing))
        if self._progress.disable and time.monotonic() - self._logged > LOG_SECONDS:
            self._logged = time.monotonic()
            self.say(f"{self._title}: {self._status(standing)}")

    def _status(self, standing: str) -> str:
        parts = [f"{self._done}/{self._total} {self._unit}" * bool(self._total), standing]
        began, done_then = self._began
        expected = self._expected_end - time.monotonic()
        left = f"about {duration_text(expected)} left in all" if expected > 0 else ""
        if self._total and (done := self._done - done_then) > 0:
            rate, rest = done / (time.monotonic() - began + 1e-3), self._total - self._done
            parts.append(f"{rate:,.{2 if rate < 10 else 0}f} {self._unit}/s")
            # Games play side by side and end in a burst, so the first few say little of the rate.
            if done >= min(rest, SETTLED) and rest:
                left = f"{duration_text(rest / rate)} left"
        return "  ".join(filter(None, [*parts, left]))


@contextlib.contextmanager
def shown() -> Iterator[Observer]:
    console = Console(stderr=True)
    columns = (
        SpinnerColumn(),
        TextColumn("{task.description}"),
        BarColumn(bar_width=20),
        TextColumn("{task.fields[status]}"),
    )
    with Progress(
        *columns,
        console=console,
        transient=True,
        refresh_per_second=4,
        disable=not console.is_terminal,
    ) as progress:
        yield _Display(progress)
