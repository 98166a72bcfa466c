"""The input features of dlshogi and python-dlshogi2, and dlshogi's move labels."""

import functools
from typing import Any

import cshogi
import numpy as np
from cshogi import dlshogi
from numpy.typing import NDArray

from explore.games.protocol import BLACK, WHITE, Symmetry
from explore.jit import borrowing_kernel, for_types_of

# A network's board planes and constant planes.
DLSHOGI, DLSHOGI_ENTERING_KING, PYTHON_DLSHOGI2 = (62, 57), (62, 119), (28, 76)
LAYOUTS = (DLSHOGI, DLSHOGI_ENTERING_KING, PYTHON_DLSHOGI2)
SQUARES, DROP_ORIGINS, POLICY_PLANES = 81, 7, 27
# python-dlshogi2 has a plane for each piece that a hand could hold: is it the nth of its kind?
_HAND_KINDS = np.repeat(np.arange(14, dtype=np.int64), cshogi.MAX_PIECES_IN_HAND * 2)
_HAND_RANKS = np.concatenate(
    [np.arange(most, dtype=np.int64) for most in cshogi.MAX_PIECES_IN_HAND * 2]
)


class ShogiEncoder:
    """Owns the float32 arrays that cshogi writes to, since cshogi checks neither type nor size."""

    _entering_king = False  # mirrors a switch that cshogi keeps for the whole process

    def __init__(self, planes: np.ndarray, scalars: np.ndarray) -> None:
        self.labels, self.symmetry = _move_labels(), _mirror()
        count = planes.shape[-1]
        self._planes, self._scalars = planes.reshape(len(planes), SQUARES, count), scalars
        self._wide = (count, scalars.shape[1]) == DLSHOGI_ENTERING_KING
        self._write = (
            self._dlshogi2 if (count, scalars.shape[1]) == PYTHON_DLSHOGI2 else self._dlshogi
        )
        self._features = np.zeros((count + scalars.shape[1], SQUARES), np.float32)
        self._first, self._second = self._features[:count], self._features[count:]
        self._words = np.zeros(SQUARES, np.uint64)
        self._pack = for_types_of(_pack, self._features, self._words, self._planes, scalars, 0)

    def encode(self, position: Any, row: int) -> None:
        self._write(position.board)
        self._pack(self._features, self._words, self._planes, self._scalars, row)

    def _dlshogi(self, board: cshogi.Board) -> None:
        if self._wide != ShogiEncoder._entering_king:
            dlshogi.use_nyugyoku_features(self._wide)
            ShogiEncoder._entering_king = self._wide
        if self._wide:
            self._second[DLSHOGI[1] :] = 0  # cshogi clears only the ordinary planes
        dlshogi.make_input_features(board, self._first, self._second)

    def _dlshogi2(self, board: cshogi.Board) -> None:
        self._first[:] = 0
        (board.piece_planes if board.turn == BLACK else board.piece_planes_rotate)(self._first)
        hands = board.pieces_in_hand
        counts = np.array(hands[board.turn] + hands[1 - board.turn], np.int64)
        self._second[:, 0] = counts[_HAND_KINDS] > _HAND_RANKS


@borrowing_kernel
def _pack(features: NDArray, words: NDArray, planes: NDArray, scalars: NDArray, row: int) -> None:
    """Transpose to channels-last bytes, eight planes at a time: a word for each square."""
    count = planes.shape[2]
    for group in range(0, count, 8):
        first = np.uint64(min(group, count - 8))  # unsigned, or numba tests every index's sign
        for square in range(SQUARES):
            word = np.uint64(0)
            for byte in range(np.uint64(8)):
                word |= np.uint64(features[first + byte, square] != 0) << np.uint64(8 * byte)
            words[square] = word
        for square in range(SQUARES):
            word = words[square]
            for byte in range(np.uint64(8)):
                planes[row, square, first + byte] = word >> np.uint64(8 * byte)
    for plane in range(scalars.shape[1]):
        scalars[row, plane] = features[count + plane, 0] != 0


@functools.cache
def _move_labels() -> np.ndarray:
    """Indexed by a move's low 15 bits: destination, origin or dropped piece, and promotion."""
    labels = np.zeros((2, 1 << 15), np.int16)
    moves = [
        promotion << 14 | origin << 7 | destination
        for promotion in (0, 1)
        for origin in range(SQUARES + DROP_ORIGINS)
        for destination in range(SQUARES)
        if origin != destination
    ]
    for turn in (BLACK, WHITE):
        labels[turn, moves] = [dlshogi.make_move_label(move, turn) for move in moves]
    return labels


def _mirror() -> Symmetry:
    """Left for right. A label's plane is one of ten directions, the same promoting, or a drop."""
    squares = np.arange(SQUARES, dtype=np.int64).reshape(9, 9)[::-1].ravel()
    directions = np.array([0, 2, 1, 4, 3, 5, 7, 6, 9, 8], np.int64)
    planes = np.concatenate(
        [directions, directions + 10, np.arange(20, POLICY_PLANES, dtype=np.int64)]
    )
    return Symmetry(squares, (SQUARES * planes[:, None] + squares).ravel())
