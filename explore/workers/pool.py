"""Shares jobs among workers, which may join or be lost at any time."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from explore.workers import messages
from explore.workers.jobs import GameJob, Job, Task
from explore.workers.membership import Membership, Worker


class Pool(Membership):
    evaluations = 0  # by the networks, in all workers

    def run(
        self,
        jobs: Sequence[Job],
        on_moves: Callable[[messages.Moves], None] = lambda _: None,
        follow: Callable[[int, Any], Job | None] = lambda *_: None,
    ) -> Iterator[tuple[int, Any]]:
        """Yield each job's index and result. A caller that stops early must close.

        Now and then, `on_moves` gets the new moves of a worker's games.
        `follow` gets each index and result, and may give a job that goes on under that index.
        """
        jobs, homes = list(jobs), list((self._ready() or self._workers).values())
        for index, home in share_out(jobs, len(homes)):
            homes[home].backlog.append(index)
        for may_steal in (False, True):
            for name in self._ready():
                self._fill(name, jobs, may_steal)
        unfinished = len(jobs)
        while unfinished:
            name, message = self._attend()
            if isinstance(message, messages.Finished):
                worker = self._workers[name]
                worker.used -= sum(worker.playing.pop(index) for index, _ in message.results)
                self.evaluations += message.evaluations
                for index, result in message.results:
                    if successor := follow(index, result):
                        jobs[index], unfinished = successor, unfinished + 1
                        worker.backlog.append(index)
                self._fill(name, jobs, may_steal=True)
                unfinished -= len(message.results)
                yield from message.results
            elif isinstance(message, messages.Moves):
                for index, first, turns in message.games:
                    game = jobs[index]
                    assert isinstance(game, GameJob)
                    jobs[index] = replace(game, so_far=(*game.so_far[:first], *turns))
                on_moves(message)
            else:  # a worker has come or gone
                for name in self._ready():
                    self._fill(name, jobs, may_steal=True)

    def gather(self, jobs: Sequence[Job]) -> list[Any]:
        """The jobs' results, in the jobs' order."""
        results = dict(self.run(jobs))
        return [results[index] for index in range(len(jobs))]

    def _fill(self, name: Any, jobs: Sequence[Job], may_steal: bool) -> None:
        worker, taken = self._workers[name], []
        while worker.used < worker.slots:
            if worker.backlog:
                index = worker.backlog.popleft()
            elif may_steal and (longest := self._longest_backlog()):
                index = longest.pop()
            else:
                break
            worker.playing[index] = _slots_for(jobs[index], worker)
            worker.used += worker.playing[index]
            taken.append((index, jobs[index]))
        if taken:
            self._backend.send(name, taken)

    def _longest_backlog(self) -> deque[int]:
        return max((worker.backlog for worker in self._workers.values()), key=len)


def _slots_for(job: Job, worker: Worker) -> int:
    if isinstance(job, Task) or job.takes_worker:
        return worker.slots
    # Each game has its own process of the engine, whose hash table and tree belong to that game.
    has_engine = any(player.is_engine for player in job.players)
    return math.ceil(worker.slots / worker.engine_games) if has_engine else 1


def share_out(jobs: Sequence[Job], workers: int) -> list[tuple[int, int]]:
    """Each job's index and its worker's number, in the order that they should be played."""
    by_engines: dict[frozenset[tuple[str, ...]], list[int]] = {}
    for index, job in enumerate(jobs):
        players = () if isinstance(job, Task) else job.players
        engines = frozenset(player.engine.process_key for player in players if player.is_engine)
        by_engines.setdefault(engines, []).append(index)
    free = by_engines.pop(frozenset(), [])
    if len(by_engines) < 2:
        return [(index, job.affinity % workers) for index, job in enumerate(jobs)]
    # Starting an engine costs more than a cold cache, so a worker gets long runs of one pairing.
    in_runs = [index for indices in by_engines.values() for index in indices]
    return [
        *((index, jobs[index].affinity % workers) for index in free),
        *((index, place * workers // len(in_runs)) for place, index in enumerate(in_runs)),
    ]
