"""Hex's input planes. White's board is transposed, so the mover always joins top to bottom."""

from typing import Any

import numpy as np

from explore.games.protocol import WHITE, Symmetry
from explore.jit import kernel

PLANES = 8
OWN, THEIRS, OWN_EDGES, THEIR_EDGES, TOP, BOTTOM, LEFT, RIGHT = range(PLANES)
NEIGHBOURS = ((0, 1), (0, -1), (1, 0), (-1, 0), (1, -1), (-1, 1))


class HexEncoder:
    def __init__(self, planes: np.ndarray) -> None:
        self._planes = planes
        cells = np.arange(planes.shape[1] ** 2, dtype=np.int64)
        self.labels = np.zeros((2, 256), np.int16)
        self.labels[:, : len(cells)] = cells, cells.reshape(planes.shape[1:3]).T.ravel()
        half_turn = cells[::-1].copy()
        swapped = np.array(
            [OWN, THEIRS, OWN_EDGES, THEIR_EDGES, BOTTOM, TOP, RIGHT, LEFT], np.int64
        )
        self.symmetry = Symmetry(half_turn, half_turn, swapped)

    def encode(self, position: Any, row: int) -> None:
        _encode(position.owners, position.turn, self._planes, row)


@kernel
def _encode(owners: np.ndarray, turn: int, planes: np.ndarray, index: int) -> None:
    size, board = planes.shape[1], planes[index]
    board[:] = 0
    for row in range(size):
        for column in range(size):
            owner = owners[column * size + row if turn == WHITE else row * size + column]
            board[row, column, OWN] = owner == turn
            board[row, column, THEIRS] = owner == 1 - turn
    board[0, :, OWN_EDGES] = board[-1, :, OWN_EDGES] = 1
    board[:, 0, THEIR_EDGES] = board[:, -1, THEIR_EDGES] = 1

    # The last four planes mark the stones that are joined to each edge.
    waiting = np.empty(6 * size * size + size, np.int64)
    for plane in range(TOP, RIGHT + 1):
        stones = OWN if plane <= BOTTOM else THEIRS
        edge = 0 if plane in (TOP, LEFT) else size - 1
        for count in range(size):
            waiting[count] = edge * size + count if stones == OWN else count * size + edge
        count = size
        while count:
            count -= 1
            row, column = divmod(waiting[count], size)
            if board[row, column, plane] or not board[row, column, stones]:
                continue
            board[row, column, plane] = 1
            for down, across in NEIGHBOURS:
                if 0 <= row + down < size and 0 <= column + across < size:
                    waiting[count] = (row + down) * size + column + across
                    count += 1
