"""Plays many jobs at once, each in a slot of one searcher."""

from collections import deque
from collections.abc import Generator
from typing import Any

from explore.games.protocol import Game
from explore.search.request import Question
from explore.search.searcher import Searcher
from explore.workers.engines import Engines
from explore.workers.jobs import GameJob, ProbeJob, Turn
from explore.workers.play import play_game, probe


class Lockstep:
    def __init__(self, game: Game, searcher: Searcher, engines: Engines | None = None) -> None:
        self._game, self._searcher = game, searcher
        self._engines = engines or Engines()
        self._queue: deque[tuple[int, GameJob | ProbeJob]] = deque()
        self._free_slots = list(range(searcher.slots))[::-1]
        self._running: dict[int, tuple[int, Generator[Question, Any, Any]]] = {}
        self._turns: dict[int, tuple[list[Turn], int]] = {}  # and how many have been reported

    @property
    def busy(self) -> bool:
        return bool(self._queue or self._running)

    def submit(self, jobs: list[tuple[int, GameJob | ProbeJob]]) -> None:
        self._queue.extend(jobs)

    def new_moves(self) -> list[tuple[int, int, list[Turn]]]:
        """Since the last call, in the games that could be resumed: job, first ply and turns."""
        new = [(job, n, turns[n:]) for job, (turns, n) in self._turns.items() if turns[n:]]
        self._turns = {job: (turns, len(turns)) for job, (turns, _) in self._turns.items()}
        return new

    def step(self) -> list[tuple[int, Any]]:
        """Advance by one network call. Returns the numbers and results of the jobs that ended."""
        answers: list[tuple[int, Any]] = []
        while self._queue and self._free_slots:
            (number, job), slot = self._queue.popleft(), self._free_slots.pop()
            task: Generator[Question, Any, Any]
            if isinstance(job, GameJob):
                turns: list[Turn] = []
                task = play_game(self._game, self._engines, job, turns)
                if job.can_resume:
                    self._turns[number] = turns, len(job.so_far)
            else:
                task = probe(self._game, self._engines, job)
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
                self._turns.pop(number, None)
                self._free_slots.append(slot)
        return ended
