"""Alpha-beta over the linear evaluation, with an exact value for every root move."""

import functools
import math
from typing import Any

import cshogi

from explore.games.protocol import BLACK, WHITE
from explore.linear.evaluation import Effects, Evaluation
from explore.linear.weights import Weights

# A nearer mate is better by so much that no temperature mixes the two up.
MATE, MATE_STEP = 1e8, 1e5
LEAST_CAPTURE = 1 << 20  # cshogi keeps the captured piece in a move's top bits
# A principal variation is (move, the rest), down to one of these.
Variation = Any
EVALUATED: Variation = ()
DECIDED: Variation = None  # by the rules

_REPETITIONS = {cshogi.REPETITION_DRAW: 0, cshogi.REPETITION_WIN: 1, cshogi.REPETITION_LOSE: -1}
_LAW = cshogi.LAW_27
_EFFECTS = Effects(BLACK), Effects(WHITE)
_RANK = (0, 1, 3, 4, 5, 8, 10, 6, 20, 7, 6, 6, 6, 10, 12, 0)  # by piece type, for move ordering
# By a move's top bits: the best victim first, then the least attacker, then promotions.
_ORDER = [_RANK[key >> 2 & 15] - 32 * _RANK[key >> 6] - (key & 1) / 2 for key in range(1 << 10)]
_evaluation = functools.lru_cache(maxsize=16)(Evaluation)


def _order(move: int) -> float:
    return _ORDER[move >> 14]


class Negamax:
    """One position's search. Values are in pawns, for the side to move."""

    def __init__(self, board: cshogi.Board, weights: Weights, quiescence: int) -> None:
        self._board, self._floor = board, -quiescence
        self._afresh = _evaluation(weights).afresh
        self._root = self._afresh(board)
        self.nodes = 0

    def value_of(self, move: int, depth: int) -> tuple[float, Variation]:
        """`depth` counts the move itself."""
        return self._best_of([move], *self._root, depth, 0, -math.inf, -math.inf, math.inf)

    def _best_of(
        self,
        moves: list[int],
        for_black: float,
        table: memoryview,
        depth: int,
        ply: int,
        best: float,
        alpha: float,
        beta: float,
    ) -> tuple[float, Variation]:
        """Most children are leaves, so each is judged here, before any call is paid for."""
        board, line = self._board, EVALUATED
        turn = board.turn
        effects, sign = _EFFECTS[turn], 1 - 2 * turn
        depth, ply = depth - 1, ply + 1
        for move in moves:
            self.nodes += 1
            board.push(move)
            if effect := effects[move >> 7]:
                left, arrived, taken, gained = effect
                to, own_table = move & 127, table
                after = for_black + table[arrived + to] - table[left]
                if taken:
                    after += table[gained] - table[taken + to]
            else:
                after, own_table = self._afresh(board)
            value, rest = sign * after, EVALUATED

            if depth >= 0 and (board.is_draw() in _REPETITIONS or board.is_nyugyoku(_LAW)):
                value, rest = -self._by_the_rules(ply), DECIDED
            elif depth > 0 or board.is_check():
                if not (replies := sorted(board.legal_moves, key=_order)):
                    value, rest = MATE - MATE_STEP * ply, DECIDED
                elif depth > self._floor:
                    value, rest = self._best_of(
                        replies, after, own_table, depth, ply, -math.inf, -beta, -alpha
                    )
                    value = -value
            elif (
                value > alpha  # or else the opponent is content to stand
                and depth > self._floor
                and (captures := [reply for reply in board.legal_moves if reply >= LEAST_CAPTURE])
            ):
                captures.sort(key=_order)
                value, rest = self._best_of(
                    captures, after, own_table, depth, ply, -value, max(-beta, -value), -alpha
                )
                value = -value
            board.pop()

            if value > best:
                best, line = value, (move, rest)
                if value >= beta:
                    break
                alpha = max(alpha, value)
        return best, line

    def _by_the_rules(self, ply: int) -> float:
        """A first recurrence counts as a repetition. cshogi finds it: no trail is kept here."""
        return _REPETITIONS.get(self._board.is_draw(), 1) * (MATE - MATE_STEP * (ply + 1))
