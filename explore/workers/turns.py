"""One move of our own players: its search, the choice, and what training learns from it."""

import functools
from collections.abc import Generator

from explore.games.protocol import Outcome, Position
from explore.jit import mix, uniform
from explore.linear.gradient import Trace
from explore.records.targets import candidates_of
from explore.search.player import Player
from explore.search.request import Adaptation, CompiledPlayer, Question
from explore.search.temperature import (
    SearchResult,
    choose_move,
    is_random_ply,
    move_distribution,
    temperature_at,
)
from explore.workers.jobs import GameJob, Turn
from explore.workers.settings import SelfPlaySettings

compiled_player = functools.lru_cache(maxsize=256)(CompiledPlayer)
CAPS_STREAM = 1 << 40  # a counter that no ply reaches


@functools.lru_cache(maxsize=256)
def _quick_player(settings: SelfPlaySettings, player: Player) -> CompiledPlayer:
    return CompiledPlayer(settings.quick_player(player))


class SearchedTurns:
    """Of one game."""

    def __init__(self, job: GameJob) -> None:
        self._job, self._adaptations = job, (Adaptation(), Adaptation())
        self._compiled = [compiled_player(player) for player in job.players]
        self._exhaustive = job.resign_below is not None or job.self_play is not None
        rule = job.leaf_rule
        self.trace = Trace(rule.learner, rule.td_lambda) if rule else None
        self._values = {ply: turn.value for ply, turn in enumerate(job.so_far)}

    def take(
        self, position: Position, ply: int
    ) -> Generator[Question, SearchResult, Turn | Outcome]:
        job, mover = self._job, position.turn
        # In a record only the side to move can resign, so a game seen as won has one more ply.
        if self._is_decided(ply - 1, 1 - mover, won=True):
            return Outcome(1 - mover, "resignation")
        left, seed, own = job.max_plies - ply, mix(job.seed, 2 * ply), self._adaptations[mover]
        compiled, is_quick = self._compiled[mover], self._is_quick(ply)
        if is_quick:
            compiled = _quick_player(job.self_play, job.players[mover])
        result = yield Question(
            position, compiled, ply, left, seed, self._exhaustive, own, job.seed
        )
        temperature = job.players[mover].temperature
        choice = choose_move(result, temperature, ply, uniform(job.seed, 2 * ply + 1))
        value = result.value
        if choice != result.top and compiled.algorithm.like_dlshogi and result.visits[choice]:
            value = float(result.values[choice])
        self._values[ply] = value
        if self._is_decided(ply, mover, won=False):
            return Outcome(1 - mover, "resignation")
        visits = result.nodes or int(result.visits[choice] - result.noise_visits[choice])
        target = b""
        if job.self_play and not is_quick and self._has_target(result, ply, mover):
            target = candidates_of(result, job.self_play.target_temperature)
        if self.trace:
            chances = move_distribution(result, temperature, ply)
            board = position.board  # type: ignore[attr-defined]
            self.trace.add(board, result, choice, chances, temperature_at(temperature, ply))
        return Turn(int(result.moves[choice]), value, visits, choice == result.top, target)

    def _has_target(self, result: SearchResult, ply: int, mover: int) -> bool:
        player = self._job.players[mover]
        if self._compiled[mover].algorithm.like_dlshogi:
            is_forced = len(result.moves) == 1 and result.visits[0]  # a mate has no visits
            if is_forced or self._is_decided(ply, mover, won=True):
                return False
        return player.training.random_plies == "keep" or not is_random_ply(player.temperature, ply)

    def _is_quick(self, ply: int) -> bool:
        share = self._job.self_play.full_searches if self._job.self_play else 1
        return share < 1 and uniform(mix(self._job.seed, CAPS_STREAM), ply) >= share

    def _is_decided(self, ply: int, side: int, won: bool) -> bool:
        """Whether this side's search at that ply ends a training game, as won or else as lost."""
        player, value = self._job.players[side], self._values.get(ply)
        if not self._job.self_play or value is None or is_random_ply(player.temperature, ply):
            return False
        return (1 - value if won else value) < player.training.resign_below
