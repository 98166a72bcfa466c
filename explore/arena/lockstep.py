"""Plays many jobs at once, each in a slot of one searcher."""

from collections import deque
from collections.abc import Generator
from typing import Any

from explore.arena.engines import Engines
from explore.arena.jobs import GameJob, ProbeJob
from explore.arena.play import play_game, probe
from explore.games.protocol import Game
from explore.search.searcher import Searcher
from explore.search.thinker import Question


class Lockstep:
    def __init__(self, game: Game, searcher: Searcher) -> None:
        self._game, self._searcher = game, searcher
        self.engines = Engines()
        self._queue: deque[tuple[int, GameJob | ProbeJob]] = deque()
        self._free_slots = list(range(searcher.slots))[::-1]
        self._running: dict[int, tuple[int, Generator[Question, Any, Any]]] = {}

    @property
    def busy(self) -> bool:
        return bool(self._queue or self._running)

    def submit(self, jobs: list[tuple[int, GameJob | ProbeJob]]) -> None:
        self._queue.extend(jobs)

    def step(self) -> list[tuple[int, Any]]:
        """Advance by one network call. Returns the numbers and results of the jobs that ended."""
        answers: list[tuple[int, Any]] = []
        while self._queue and self._free_slots:
            (number, job), slot = self._queue.popleft(), self._free_slots.pop()
            task = (
                play_game(self._game, self.engines, job)
                if isinstance(job, GameJob)
                else probe(self._game, self.engines, job)
            )
            self._running[slot] = number, task
            answers.append((slot, None))
        answers += self._searcher.step()

        ended = []
        for slot, answer in answers:
            number, task = self._running[slot]
            try:
                self._searcher.ask(slot, task.send(answer))
            except StopIteration as stop:
                ended.append((number, stop.value))
                del self._running[slot]
                self._free_slots.append(slot)
        return ended
