"""Keeps a run's summary and its page current while it plays."""

import contextlib
import math
import time
from collections.abc import Callable, Sequence

from explore.arena.observer import Observer
from explore.errors import is_disk_full
from explore.records.journal import Journal
from explore.records.summary import Summary

SUMMARY_SECONDS = 1.0
PAGE_SECONDS = 10.0
PAGE_SHARE = 0.02  # of one core, at most, goes into the page


class Live(Observer):
    """Stands between the run and its caller's observer, and acts as progress passes through."""

    def __init__(
        self, inner: Observer, journal: Journal, summary: Summary, write_page: Callable[[], None]
    ) -> None:
        self._inner, self._journal, self._summary = inner, journal, summary
        self._write_page = write_page
        self._title, self._done, self._total, self._unit = "", 0, 0, ""
        self._summary_due, self._page_due = 0.0, time.monotonic() + PAGE_SECONDS
        self._page_cost = 0.0

    def say(self, message: str) -> None:
        self._inner.say(message)

    def table(self, rows: Sequence[Sequence[str]], otherwise: str) -> None:
        self._inner.table(rows, otherwise)

    def expect(self, seconds: float) -> None:
        self._inner.expect(seconds)

    def stage(
        self, title: str, total: int | None = None, done: int = 0, unit: str = "games"
    ) -> None:
        self._title, self._done, self._total, self._unit = title, done, total or 0, unit
        self._summary_due = 0.0
        self._keep_current()
        self._inner.stage(title, total, done, unit)

    def advance(self, count: int, standing: str = "") -> None:
        self._done += count
        if count and self._summary.finished:  # new games may change a stored result
            self._summary.finished, self._summary_due = False, 0.0
        self._keep_current()
        self._inner.advance(count, standing)

    def save(self) -> None:
        summary = self._summary
        summary.seconds = self._journal.seconds
        if not summary.finished:
            counts = f"{self._done:,}/{self._total:,} {self._unit}" * bool(self._total)
            title = self._title * (self._title != "Playing" or not counts)
            summary.progress = ": ".join(filter(None, [title, counts])) or "Starting"
        with contextlib.suppress(PermissionError):  # on Windows, while another program reads it
            summary.save(self._journal.folder)
        self._summary_due = time.monotonic() + SUMMARY_SECONDS

    def _keep_current(self) -> None:
        if self._summary.finished:
            return
        now = time.monotonic()
        if now >= min(self._summary_due, self._page_due):
            self.save()
        if now >= self._page_due:
            self._page_due = now + self._renew_page()

    def _renew_page(self) -> float:
        """Returns the seconds until the next one."""
        started = time.thread_time()
        try:
            with contextlib.suppress(PermissionError):
                self._write_page()
        except Exception as error:  # a page is not worth hours of play
            if is_disk_full(error):
                raise
            self.say(f"The report cannot be updated ({error}). The run continues.")
            return math.inf
        # The lower of two, since the first page with a figure also pays for importing matplotlib.
        before, self._page_cost = self._page_cost, time.thread_time() - started
        return max(PAGE_SECONDS, min(before, self._page_cost) / PAGE_SHARE)
