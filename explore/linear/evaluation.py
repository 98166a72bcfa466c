"""θ·φ as tables, so that a search can update it move by move. It counts for Black."""

import functools

import cshogi
import numpy as np

from explore.games.shogi.rules import SQUARES
from explore.jit import kernel
from explore.linear.features import HAND_CELLS, IN_HAND, MATERIAL, NEAR_KING, PLACES, SIGNS, WHITES
from explore.linear.weights import Weights

KING_PAIRS_KEPT = 64


class Evaluation:
    def __init__(self, weights: Weights) -> None:
        theta = np.append(weights.vector, 0)
        by_black_king, by_white_king = theta[NEAR_KING] * SIGNS
        by_black_king += theta[MATERIAL].sum(0) * SIGNS

        @functools.lru_cache(KING_PAIRS_KEPT)
        def table_for(black_king: int, white_king: int) -> tuple[np.ndarray, memoryview]:
            table = by_black_king[black_king] + by_white_king[white_king]
            return table, table.data  # Python indexes the second far faster

        self._table_for = table_for

    def afresh(self, board: cshogi.Board) -> tuple[float, memoryview]:
        """θ·φ, and each cell's share of it, which holds until a king moves."""
        table, view = self._table_for(board.king_square(0), board.king_square(1))
        black, white = board.pieces_in_hand
        return _total(table, np.frombuffer(bytes(board.pieces + black + white), np.uint8)), view


@kernel
def _total(table: np.ndarray, pieces: np.ndarray) -> float:
    total = 0.0
    for square in range(SQUARES):
        total += table[pieces[square] * PLACES + square]
    for index, cell in enumerate(HAND_CELLS):
        total += table[cell] * pieces[SQUARES + index]
    return total


class Effects(dict[int, tuple[int, int, int, int] | None]):
    """By a move without its destination: the cells that it changes, or None for a king's.

    They are the cell that it leaves, the rows of the piece that arrives and of the one that is
    taken, and the cell of the hand that gains. Row 0 is all zeros.
    """

    def __init__(self, side: int) -> None:
        self._own, self._other = side * WHITES, (1 - side) * WHITES

    def __missing__(self, key: int) -> tuple[int, int, int, int] | None:
        origin, promotes, piece, taken = key & 127, key >> 7 & 1, key >> 9 & 15, key >> 13
        if origin >= SQUARES:
            piece, origin = origin - SQUARES + 1, IN_HAND
        self[key] = None
        if piece != cshogi.KING:
            self[key] = (
                (self._own + piece) * PLACES + origin,
                (self._own + piece + promotes * cshogi.KING) * PLACES,
                (self._other + taken) * PLACES if taken else 0,
                (self._own + taken % cshogi.KING) * PLACES + IN_HAND if taken else 0,
            )
        return self[key]
