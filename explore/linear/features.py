"""The features φ of shogi's linear evaluation. They count for Black."""

from collections.abc import Sequence

import cshogi
import numpy as np

from explore.games.protocol import BLACK, WHITE
from explore.games.shogi.rules import CENTIPAWNS_PER_LOGIT, SQUARES
from explore.linear.weights import KINDS, PIECES, SIZE, Weights, parts_of

PAWNS_PER_LOGIT = CENTIPAWNS_PER_LOGIT / 100
CODES, WHITES = 32, 16  # cshogi's piece codes, and what it adds for White
IN_HAND, PLACES = SQUARES, SQUARES + 1
NO_FEATURE = SIZE
_HAND_TYPES = (1, 2, 3, 4, 7, 5, 6)  # cshogi counts gold before bishop here
_HAND_CODES = np.array([*_HAND_TYPES, *(WHITES + kind for kind in _HAND_TYPES)])
HAND_CELLS = _HAND_CODES * PLACES + IN_HAND
SIGNS = np.repeat([1.0, -1.0], WHITES * PLACES)


def _feature_map() -> tuple[np.ndarray, np.ndarray]:
    """By cell (code × place): its two material features, and its one for each king and square."""
    index = parts_of(np.arange(SIZE))
    material = np.full((2, CODES, PLACES), NO_FEATURE)
    near_king = np.full((2, SQUARES, CODES, PLACES), NO_FEATURE)
    files, ranks = np.divmod(np.arange(SQUARES), 9)
    files_away, ranks_up = abs(files[:, None] - files), ranks[:, None] - ranks
    for piece in range(len(PIECES)):
        kind, promoted = piece % len(KINDS), piece >= len(KINDS)
        for side, ahead in ((BLACK, ranks_up), (WHITE, -ranks_up)):
            code = side * WHITES + 1 + kind + promoted * cshogi.KING
            material[0, code] = index["kind"][kind]
            if promoted:
                material[1, code] = index["promoted"][kind]
            else:
                material[1, code, IN_HAND] = index["in_hand"][kind]
            for king in (BLACK, WHITE):
                terms = index["near_king"][int(king != side), piece]
                near_king[king, :, code, :SQUARES] = terms[files_away, 8 + ahead]
    return material.reshape(2, -1), near_king.reshape(2, SQUARES, -1)


MATERIAL, NEAR_KING = _feature_map()


def snapshot(board: cshogi.Board) -> bytes:
    """All that φ depends on: the squares, both hands, and where the kings are."""
    black, white = board.pieces_in_hand
    return bytes(board.pieces + black + white + [board.king_square(0), board.king_square(1)])


def features(snapshots: Sequence[bytes], factors: np.ndarray) -> np.ndarray:
    """The sum of each position's φ times its factor."""
    rows, cells, counts, indices = _pieces(snapshots)
    amounts = np.tile(factors[rows] * counts * SIGNS[cells], len(indices))
    return np.bincount(indices.ravel(), amounts, SIZE + 1)[:SIZE]


def piece_values(weights: Weights, snapshots: Sequence[bytes]) -> dict[str, float]:
    """What each piece adds for its owner, on average over these positions, hands included."""
    _, cells, counts, indices = _pieces(snapshots)
    worth = np.append(weights.vector, 0)[indices].sum(0)
    types = cells // PLACES % WHITES
    return {
        name: float(np.average(worth[own], weights=counts[own]))
        for piece, name in enumerate(PIECES)
        if (own := types == piece + 1 + (piece >= len(KINDS))).any()
    }


def _pieces(snapshots: Sequence[bytes]) -> tuple[np.ndarray, ...]:
    """For each filled square or hand: its position's row, its cell, its count and 4 features."""
    table = np.frombuffer(b"".join(snapshots), np.uint8).reshape(-1, SQUARES + len(_HAND_CODES) + 2)
    rows, columns = np.nonzero(table[:, :-2])
    found, held = table[rows, columns].astype(np.intp), columns >= SQUARES
    cells = np.where(held, HAND_CELLS[(columns - SQUARES) * held], found * PLACES + columns)
    by_kings = [NEAR_KING[king, table[rows, king - 2], cells] for king in (BLACK, WHITE)]
    return rows, cells, np.where(held, found, 1), np.stack([*MATERIAL[:, cells], *by_kings])
