"""Plays many jobs at once. Each is a generator that asks for searches and is sent their results."""

import functools
from collections import deque
from collections.abc import Generator
from typing import Any

from explore.arena.jobs import GameJob, Job, PlayedGame, ProbeJob
from explore.games.protocol import Game, Outcome
from explore.jit import mix, uniform
from explore.rating.variety import disagreement
from explore.search.searcher import Question, Searcher, Thinker
from explore.search.temperature import SearchResult, choose_move, move_distribution

_thinker = functools.lru_cache(maxsize=256)(Thinker)


def play_game(game: Game, job: GameJob) -> Generator[Question, SearchResult, PlayedGame]:
    position = game.position(job.opening)
    thinkers = [_thinker(player) for player in job.players]
    moves: list[str] = []
    values, visits, tops = [], [], []
    first_to_give_up = None
    while not (outcome := position.outcome(min(job.max_plies, job.stop_after) - len(moves))):
        ply, mover = len(moves), position.turn
        result = yield Question(
            position,
            thinkers[mover],
            ply,
            job.max_plies - ply,
            mix(job.seed, 2 * ply),
            exhaustive=job.resign_below is not None,
        )
        if first_to_give_up is None and result.value < (job.resign_below or 0):
            first_to_give_up = mover
            if not job.play_out:
                outcome = Outcome(1 - mover, "resignation")
                break
        temperature = job.players[mover].temperature
        choice = choose_move(result, temperature, ply, uniform(job.seed, 2 * ply + 1))
        move = int(result.moves[choice])
        position.play(move)
        moves.append(position.notation(move))
        values.append(round(result.value, 4))
        visits.append(int(result.visits[choice] - result.noise_visits[choice]))
        tops.append(choice == result.top)
    return PlayedGame(outcome, moves, values, visits, tops, first_to_give_up)


def probe(game: Game, job: ProbeJob) -> Generator[Question, SearchResult, float]:
    position, thinker = game.position(job.position), _thinker(job.player)
    runs = []
    for run in range(2):
        result = yield Question(
            position, thinker, job.ply, job.max_plies - job.ply, mix(job.seed, run)
        )
        runs.append(move_distribution(result, job.player.temperature, job.ply))
    return disagreement(*runs)


class Lockstep:
    def __init__(self, game: Game, searcher: Searcher) -> None:
        self._game, self._searcher = game, searcher
        self._queue: deque[tuple[int, Job]] = deque()
        self._free_slots = list(range(searcher.slots))[::-1]
        self._running: dict[int, tuple[int, Generator[Question, Any, Any]]] = {}

    @property
    def busy(self) -> bool:
        return bool(self._queue or self._running)

    def submit(self, jobs: list[tuple[int, Job]]) -> None:
        self._queue.extend(jobs)

    def step(self) -> list[tuple[int, Any]]:
        """Advance by one network call. Returns the numbers and results of the jobs that ended."""
        answers: list[tuple[int, Any]] = []
        while self._queue and self._free_slots:
            (number, job), slot = self._queue.popleft(), self._free_slots.pop()
            task = (
                play_game(self._game, job) if isinstance(job, GameJob) else probe(self._game, job)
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
