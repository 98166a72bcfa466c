"""Checks dlshogi's 32-byte Huffman-coded positions, since cshogi's reader trusts its input."""

import inspect
from typing import Any

import cshogi
import numpy as np

from explore.games.shogi.features import SQUARES
from explore.games.shogi.sfen import PIECE_TOTALS
from explore.jit import kernel

HCP_BYTES = 32
# Each piece's codes on the board, in hand, and in a handicap's box, in the order that their bits
# are read. An x is a bit for colour or promotion. An empty square is a 0.
_CODES = {
    "P": ("10xx", "00x", "010"),
    "L": ("1100xx", "1000x", "10010"),
    "N": ("1110xx", "1100x", "11010"),
    "S": ("1101xx", "1010x", "10110"),
    "G": ("11110x", "1110x", "10111"),
    "B": ("111110xx", "111110x", "1111000"),
    "R": ("111111xx", "111111x", "1111010"),
}
_TOTALS = tuple(PIECE_TOTALS[piece] for piece in _CODES)
# On the board and off it, by the next 8 bits: the length of the code there, and its piece.
_TABLES = np.zeros((2, 256, 2), np.int64)
_TABLES[0, ::2] = 1, len(_CODES)
for _piece, _codes in enumerate(_CODES.values()):
    for _table, _code in zip((0, 1, 1), _codes, strict=True):
        _stem = _code.rstrip("x")
        _TABLES[_table, int(_stem[::-1], 2) :: 1 << len(_stem)] = len(_code), _piece


@kernel
def malformed(packed: Any) -> np.ndarray:
    """For each row of 32 bytes: whether it is anything but two kings and a full set of pieces."""
    bad = np.zeros(len(packed), np.bool_)
    counts, end = np.zeros(len(_TOTALS) + 1, np.int64), 8 * HCP_BYTES
    for number, row in enumerate(packed):
        black, white = row[0] >> 1, row[1] & 127
        counts[:], bit, squares = 0, 15, 2
        while bit < end:
            window = row[bit >> 3] + 256 * (row[(bit >> 3) + 1] if bit + 8 < end else 0)
            entry = _TABLES[int(squares >= SQUARES), window >> (bit & 7) & 255]
            bit += int(entry[0]) or end
            counts[entry[1]] += 1
            squares += 1
        bad[number] = bit != end or black == white or max(black, white) >= SQUARES
        for piece, total in enumerate(_TOTALS):
            bad[number] |= counts[piece] != total
    return bad


def sfen_of_hcp(record: bytes) -> str:
    """Unchecked SFEN. Raises ValueError if the bytes are no position."""
    if len(record) != HCP_BYTES:
        raise ValueError(f"it has {len(record)} bytes, not {HCP_BYTES}")
    if inspect.unwrap(malformed)([record])[0]:
        raise ValueError("it is not a Huffman-coded position")
    board = cshogi.Board()
    board.set_hcp(np.frombuffer(record, np.uint8).copy())
    return board.sfen()
