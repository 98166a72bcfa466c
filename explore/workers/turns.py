"""One move of our own players: its search, the choice, and what training learns from it."""

import functools
from collections.abc import Generator

from explore.games.protocol import Position
from explore.jit import mix, uniform
from explore.linear.gradient import Trace
from explore.records.targets import candidates_of
from explore.search.request import Adaptation, CompiledPlayer, Question
from explore.search.temperature import SearchResult, choose_move, move_distribution, temperature_at
from explore.workers.jobs import GameJob, Turn

compiled_player = functools.lru_cache(maxsize=256)(CompiledPlayer)


class SearchedTurns:
    """Of one game."""

    def __init__(self, job: GameJob) -> None:
        self._job, self._adaptations = job, (Adaptation(), Adaptation())
        self._compiled = [compiled_player(player) for player in job.players]
        self._exhaustive = job.resign_below is not None or job.self_play is not None
        self.trace = job.leaf_rule and Trace(job.leaf_rule.learner, job.leaf_rule.td_lambda)

    def take(self, position: Position, ply: int) -> Generator[Question, SearchResult, Turn]:
        job, mover = self._job, position.turn
        left, seed, own = job.max_plies - ply, mix(job.seed, 2 * ply), self._adaptations[mover]
        result = yield Question(
            position, self._compiled[mover], ply, left, seed, self._exhaustive, own, job.seed
        )
        temperature = job.players[mover].temperature
        choice = choose_move(result, temperature, ply, uniform(job.seed, 2 * ply + 1))
        visits = result.nodes or int(result.visits[choice] - result.noise_visits[choice])
        target = candidates_of(result, job.self_play.target_temperature) if job.self_play else b""
        if self.trace:
            chances = move_distribution(result, temperature, ply)
            board = position.board  # type: ignore[attr-defined]
            self.trace.add(board, result, choice, chances, temperature_at(temperature, ply))
        return Turn(int(result.moves[choice]), result.value, visits, choice == result.top, target)
