"""What the search and the arena need from a game. A move is an integer."""

from array import array
from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

import numpy as np

BLACK, WHITE = 0, 1
MAX_MOVES = 600  # in any one position


class Outcome(NamedTuple):
    winner: int | None
    reason: str
    detail: str = ""  # what an engine did wrong


class Line(NamedTuple):
    """A position with its history: a start and the moves from it, in the game's notation."""

    start: str
    moves: tuple[str, ...] = ()

    def then(self, *moves: str) -> "Line":
        return Line(self.start, self.moves + moves)


class Position(Protocol):
    """A game in progress. `play` is refereed; `push` and `pop` are for looking ahead."""

    push: Callable[[int], None]
    pop: Callable[[], int]
    trail: "array[int]"  # the key of every position so far, the current one last

    @property
    def turn(self) -> int: ...

    def key(self) -> int:
        """A 63-bit hash of the position. Its lowest bit says that the mover is in check."""

    def legal_moves(self) -> Iterable[int]: ...

    def plies_to_win(self, mate_depth: int) -> int:
        """A bound on the plies of a forced win for the mover, or 0. History plays no part."""

    def mating_move(self, mate_depth: int) -> int:
        """The first move of the shortest mate, where `plies_to_win` found one."""

    def play(self, move: int) -> None: ...

    def outcome(self, plies_left: int, declares: bool = True) -> Outcome | None:
        """`declares` says that the mover claims any win that is there to claim."""

    def identity(self) -> str:
        """Text that is equal for equal positions, however they were reached."""

    def notation(self, move: int) -> str: ...

    def parse_move(self, text: str) -> int | None:
        """None unless the text is a legal move."""


class Encoder(Protocol):
    """Writes positions as network inputs and finds moves among the network's outputs."""

    # labels[turn, low bits of a move] is its index in the policy. The width is a power of two.
    labels: np.ndarray

    def encode(self, position: Position, row: int) -> None:
        """Fill one row of the buffers that the encoder was made for."""


class Game(Protocol):
    start: str

    def position(self, line: Line) -> Position: ...

    def parse_line(self, text: str) -> Line:
        """Read a position and the legal moves after it. Raises ValueError with the cause."""

    def check_network(self, planes: tuple[int, ...], scalars: int, policy: int) -> None:
        """Raise ValueError unless a network with these input and output sizes plays this game."""

    def encoder(self, planes: np.ndarray, scalars: np.ndarray) -> Encoder: ...
