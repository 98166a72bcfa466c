"""Checks Huffman-coded positions in bulk, so that cshogi can be trusted with them."""

import numpy as np

from explore.games.shogi import hcp
from explore.games.shogi.sfen import PIECE_TOTALS
from explore.jit import kernel

LONGEST_CODE = 8
_KINDS = [piece for piece in PIECE_TOTALS if piece != "K"]
_NO_PIECE = len(_KINDS)


def _table(codes: dict[str, str]) -> np.ndarray:
    """By the next bits of a stream: the length of the code that they start with, and its piece."""
    table = np.zeros((1 << LONGEST_CODE, 2), np.int64)
    for code, piece in codes.items():
        kind = _KINDS.index(piece[-1].upper()) if piece else _NO_PIECE
        table[int(code[::-1], 2) :: 1 << len(code)] = len(code), kind
    return table


_TABLES = np.array([_table(hcp.ON_BOARD), _table(hcp.OFF_BOARD)])
_TOTALS = np.array([PIECE_TOTALS[piece] for piece in _KINDS])


def malformed(packed: np.ndarray) -> np.ndarray:
    """For each row of 32 bytes: whether it is anything but two kings and a full set of pieces."""
    return _malformed(np.ascontiguousarray(packed), _TABLES, _TOTALS)


@kernel
def _malformed(packed: np.ndarray, tables: np.ndarray, totals: np.ndarray) -> np.ndarray:
    bad = np.zeros(len(packed), np.bool_)
    counts, end = np.zeros(len(totals) + 1, np.int64), 8 * packed.shape[1]
    for row in range(len(packed)):
        head = np.int64(packed[row, 0]) | np.int64(packed[row, 1]) << 8
        black, white = head >> 1 & 127, head >> 8 & 127
        counts[:], bit, squares = 0, 15, 2
        while bit < end:
            window = np.int64(packed[row, bit >> 3])
            if bit + 8 < end:
                window |= np.int64(packed[row, (bit >> 3) + 1]) << 8
            entry = tables[int(squares >= hcp.SQUARES), window >> (bit & 7) & 255]
            bit += entry[0] or end
            counts[entry[1]] += 1
            squares += 1
        bad[row] = bit != end or black == white or max(black, white) >= hcp.SQUARES
        for kind in range(len(totals)):
            bad[row] |= counts[kind] != totals[kind]
    return bad
