"""dlshogi's input features and move labels."""

import functools
from typing import Any

import numpy as np
from cshogi import dlshogi

from explore.games.protocol import BLACK, WHITE
from explore.games.shogi import PLANES, SCALARS, SCALARS_WITH_ENTERING_KING
from explore.jit import kernel

SQUARES = 81
PLANE_COUNT = PLANES[0]
DROP_ORIGINS = 7


class DlshogiEncoder:
    """Owns the float32 arrays that cshogi writes to, since cshogi checks neither type nor size."""

    _entering_king = False  # mirrors a switch that cshogi keeps for the whole process

    def __init__(self, planes: np.ndarray, scalars: np.ndarray) -> None:
        self.labels = _move_labels()
        self._planes = planes.reshape(len(planes), SQUARES, PLANE_COUNT)
        self._scalars = scalars
        self._wide = scalars.shape[1] == SCALARS_WITH_ENTERING_KING
        self._features = np.zeros((PLANE_COUNT + SCALARS_WITH_ENTERING_KING, SQUARES), np.float32)
        self._first, self._second = self._features[:PLANE_COUNT], self._features[PLANE_COUNT:]

    def encode(self, position: Any, row: int) -> None:
        if self._wide != DlshogiEncoder._entering_king:
            dlshogi.use_nyugyoku_features(self._wide)
            DlshogiEncoder._entering_king = self._wide
        if self._wide:
            self._second[SCALARS:] = 0  # cshogi clears only the ordinary planes
        dlshogi.make_input_features(position.board, self._first, self._second)
        _pack(self._features, self._planes, self._scalars, row)


@kernel
def _pack(features: np.ndarray, planes: np.ndarray, scalars: np.ndarray, row: int) -> None:
    """Transpose to channels-last bytes. Going through bit masks lets both loops vectorise."""
    masks = np.zeros(SQUARES, np.int64)
    for plane in range(PLANE_COUNT):
        for square in range(SQUARES):
            masks[square] |= np.int64(features[plane, square] != 0) << plane
    for square in range(SQUARES):
        mask = masks[square]
        for plane in range(PLANE_COUNT):
            planes[row, square, plane] = (mask >> plane) & 1
    for plane in range(scalars.shape[1]):
        scalars[row, plane] = features[PLANE_COUNT + plane, 0] != 0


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
