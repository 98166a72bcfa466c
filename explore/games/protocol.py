"""What the search and the arena need from a game. A move is an integer."""

from __future__ import annotations

from array import array
from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:  # `explore runs` comes through here, and must answer at once
    import numpy as np

BLACK, WHITE = 0, 1
MAX_MOVES = 600  # in any one position
PACKED_BYTES = 32  # of a start position in a training record
FORFEITS = ("crash", "timeout", "illegal_move", "illegal_declaration")
CODE_MASK = 0x7FFF  # the bits of a move that a training record keeps


class Outcome(NamedTuple):
    winner: int | None
    reason: str
    detail: str = ""  # what an engine did wrong


class Line(NamedTuple):
    """A position with its history: a start and the moves from it, in the game's notation."""

    start: str
    moves: tuple[str, ...] = ()

    def then(self, *moves: str) -> Line:
        return Line(self.start, self.moves + moves)


class NetworkShape(NamedTuple):
    """The inputs and outputs of a new network."""

    planes: int
    side: int
    scalars: int
    policy_planes: int
    any_size: bool = False  # it should play on boards of every size


class Symmetry(NamedTuple):
    """A way to turn or mirror the board that leaves the game the same. Each is its own inverse."""

    squares: np.ndarray
    labels: np.ndarray
    planes: np.ndarray | None = None


class Position(Protocol):
    """A game in progress. `play` is refereed; `push` and `pop` are for looking ahead."""

    trail: array[int]  # the key of every position so far, the current one last

    @property
    def turn(self) -> int: ...

    def push(self, move: int, /) -> None: ...

    def pop(self) -> int: ...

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

    def load(self, packed: np.ndarray) -> None:
        """Become a packed start position, for looking ahead only. The game must have checked it."""

    def from_code(self, code: int) -> int:
        """The move that a training record's 16 bits stand for, which may be illegal."""


class Encoder(Protocol):
    """Writes positions as network inputs and finds moves among the network's outputs."""

    # labels[turn, low bits of a move] is its index in the policy. The width is a power of two.
    labels: np.ndarray
    symmetry: Symmetry

    def encode(self, position: Position, row: int) -> None:
        """Fill one row of the buffers that the encoder was made for."""


class Game(Hashable, Protocol):
    @property
    def name(self) -> str: ...

    @property
    def title(self) -> str:
        """For messages."""

    @property
    def start(self) -> str: ...

    @property
    def opening_plies(self) -> int:
        """The length of a sampled opening."""

    @property
    def shape(self) -> NetworkShape: ...

    def position(self, line: Line) -> Position: ...

    def parse_line(self, text: str) -> Line:
        """Read a position and the legal moves after it. Raises ValueError with the cause."""

    def pack(self, start: str) -> bytes:
        """A start position, as training records hold it."""

    def unpackable(self, packed: np.ndarray) -> np.ndarray:
        """Which rows of bytes are not packed positions of this game."""

    def check_network(self, planes: tuple[int, ...], scalars: int, policy: int) -> None:
        """Raise ValueError unless a network with these input and output sizes plays this game."""

    def encoder(self, planes: np.ndarray, scalars: np.ndarray) -> Encoder: ...


def replayed(game: Game, start: str, moves: Sequence[str]) -> Line:
    """Raises ValueError at the first illegal move."""
    position = game.position(Line(start))
    for number, text in enumerate(moves, 1):
        if (move := position.parse_move(text)) is None:
            raise ValueError(f"move {number} ({text}) is illegal")
        position.play(move)
    return Line(start, tuple(moves))
