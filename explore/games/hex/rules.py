"""Hex without the swap rule. Black joins the top row to the bottom, and White left to right.

A move is row × size + column. Each side's stones are a bit set with one spare bit after each row,
so that a shift never carries a stone round the edge.
"""

import functools
import itertools
import re
from array import array
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from explore.games.hex.features import PLANES, HexEncoder
from explore.games.protocol import BLACK, PACKED_BYTES, WHITE, Line, NetworkShape, Outcome, replayed
from explore.seeds import derive_seed

MIN_SIZE, MAX_SIZE, DEFAULT_SIZE = 5, 13, 9
EMPTY = 2
PACKED_FORMAT = 1
_IS_EMPTY = bytes(owner == EMPTY for owner in range(256))


class _Geometry:
    def __init__(self, size: int) -> None:
        self.size, self.stride = size, size + 1
        self.cells = range(size * size)
        self.bits = [1 << (cell + cell // size) for cell in self.cells]
        rows, columns = self.bits[:size], self.bits[::size]
        self.board = sum(self.bits)
        self.edges = (
            (sum(rows), sum(self.bits[-size:])),
            (sum(columns), sum(self.bits[size - 1 :: size])),
        )
        # The lowest bit of a key means check, which Hex does not have.
        self.empty_key = derive_seed("hex", size) & ~1
        self.keys = [
            [derive_seed("hex", side, cell) & ~1 for cell in self.cells] for side in (BLACK, WHITE)
        ]
        self.names = [f"{chr(ord('a') + cell % size)}{cell // size + 1}" for cell in self.cells]
        self.by_name = {name: cell for cell, name in enumerate(self.names)}

    def reach(self, stones: int, edge: int) -> int:
        """The edge's cells, with the stones that are joined to it and their neighbours."""
        stride, size = self.stride, self.size
        joined, near = 0, edge
        while (grown := near & stones) != joined:
            joined = grown
            near |= grown << 1 | grown >> 1 | grown << stride | grown >> stride
            near |= grown << size | grown >> size
        return near


_geometry = functools.cache(_Geometry)


class HexPosition:
    def __init__(self, line: Line) -> None:
        self._geometry = _geometry(int(line.start.split()[1]))
        self.load()
        self.trail = array("q", [self._key])
        for move in line.moves:
            self.play(self._geometry.by_name[move])

    def load(self, packed: np.ndarray | None = None) -> None:
        """A game of Hex always starts from the empty board."""
        count = len(self._geometry.cells)
        self.turn = BLACK
        self._owners = bytearray([EMPTY]) * count
        self.owners = np.frombuffer(self._owners, np.uint8)
        self._stones = [0, 0]
        self._moves: list[int] = []
        self._key = self._geometry.empty_key

    def push(self, move: int) -> None:
        side, geometry = self.turn, self._geometry
        self._owners[move] = side
        self._stones[side] ^= geometry.bits[move]
        self._key ^= geometry.keys[side][move]
        self._moves.append(move)
        self.turn = 1 - side

    def pop(self) -> int:
        move, geometry = self._moves.pop(), self._geometry
        side = self.turn = 1 - self.turn
        self._owners[move] = EMPTY
        self._stones[side] ^= geometry.bits[move]
        self._key ^= geometry.keys[side][move]
        return move

    def key(self) -> int:
        return self._key

    def legal_moves(self) -> Iterable[int]:
        free = self._owners.translate(_IS_EMPTY)
        return () if self._lost() else itertools.compress(self._geometry.cells, free)

    def plies_to_win(self, mate_depth: int) -> int:
        """Any depth above 0 looks one ply ahead."""
        return 1 if mate_depth and self._winning_cells() else 0

    def mating_move(self, mate_depth: int) -> int:
        cells = self._winning_cells()
        return self._geometry.bits.index(cells & -cells)

    def _lost(self) -> bool:
        stones = self._stones[1 - self.turn]
        first, second = self._geometry.edges[1 - self.turn]
        ends = stones & second
        return bool(ends and stones & first and self._geometry.reach(stones, first) & ends)

    def _winning_cells(self) -> int:
        """None once the opponent has won, since its chain cuts the board in two."""
        geometry, stones = self._geometry, self._stones[self.turn]
        first, second = geometry.edges[self.turn]
        if stones.bit_count() < geometry.size - 1:
            return 0
        free = geometry.board ^ stones ^ self._stones[1 - self.turn]
        return geometry.reach(stones, first) & geometry.reach(stones, second) & free

    def play(self, move: int) -> None:
        self.push(move)
        self.trail.append(self._key)

    def outcome(self, plies_left: int, declares: bool = True) -> Outcome | None:
        if self._lost():
            return Outcome(1 - self.turn, "connection")
        return Outcome(None, "max_plies") if plies_left <= 0 else None

    def identity(self) -> str:
        return self._owners.hex()

    def notation(self, move: int) -> str:
        return self._geometry.names[move]

    def parse_move(self, text: str) -> int | None:
        move = self._geometry.by_name.get(text.lower(), -1)
        return move if move in self.legal_moves() else None

    def from_code(self, code: int) -> int:
        return code


@dataclass(frozen=True)
class Hex:
    size: int = DEFAULT_SIZE
    name = "hex"

    @property
    def title(self) -> str:
        return f"{self.size}×{self.size} Hex"

    @property
    def start(self) -> str:
        return f"hex {self.size}"

    @property
    def opening_plies(self) -> int:
        return self.size // 2

    @property
    def shape(self) -> NetworkShape:
        return NetworkShape(PLANES, self.size, scalars=0, policy_planes=1, any_size=True)

    def position(self, line: Line) -> HexPosition:
        return HexPosition(line)

    def parse_line(self, text: str) -> Line:
        """Reads `[startpos | hex N] [moves] a1 b2 ...`."""
        head = re.match(r"\s*(?:startpos|hex (\d+))?\s*(?:moves)?", text)
        assert head
        if head[1] and head[1] != str(self.size):
            raise ValueError(f"its board is {head[1]} wide, and board_size is {self.size}")
        return replayed(self, self.start, text[head.end() :].lower().split())

    def pack(self, start: str) -> bytes:
        return (b"HEX" + bytes([PACKED_FORMAT, self.size])).ljust(PACKED_BYTES, b"\0")

    def unpackable(self, packed: np.ndarray) -> np.ndarray:
        return (packed != np.frombuffer(self.pack(self.start), np.uint8)).any(axis=1)

    def check_network(self, planes: tuple[int, ...], scalars: int, policy: int) -> None:
        size = self.size
        if (planes, scalars, policy) != ((PLANES, size, size), 0, size * size):
            raise ValueError(
                f"it takes {planes[0]} planes of {planes[1]}×{planes[2]} and gives {policy} "
                f"logits; one for this Hex takes {PLANES} of {size}×{size} and gives {size * size}"
            )

    def encoder(self, planes: np.ndarray, scalars: np.ndarray) -> HexEncoder:
        return HexEncoder(planes)
