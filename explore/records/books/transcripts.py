"""Shogi games as other programs wrote them, whatever the format, and the check of their moves.

cshogi's own parsers are not used: they misread some files, and die on others.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import cshogi

from explore.games.protocol import Line
from explore.games.shogi.rules import Shogi, ShogiPosition
from explore.games.shogi.sfen import checked_sfen

MAX_MOVES_IN_A_GAME = 10_000
DIGITS = "123456789"
Square = str  # its file and its rank, as two digits


class BadLine(Exception):
    def __init__(self, number: int, problem: str) -> None:
        super().__init__(problem)
        self.number = number


class WrittenMove(NamedTuple):
    number: int  # of its line
    text: str
    origin: Square | None  # None for a drop
    target: Square
    piece: str  # after the move, as SFEN writes Black's
    side: int | None = None


@dataclass
class Transcript:
    number: int  # of the line that gives its start
    start: str
    moves: list[WrittenMove] = field(default_factory=list)
    ends_in_foul: bool = False  # then its last move may be illegal

    def add(self, move: WrittenMove) -> None:
        if len(self.moves) == MAX_MOVES_IN_A_GAME:
            raise BadLine(move.number, f"the game has over {MAX_MOVES_IN_A_GAME:,} moves")
        self.moves.append(move)

    def replayed(self) -> Line:
        try:
            start = self.start if self.start == Shogi.start else checked_sfen(self.start)
        except ValueError as error:
            raise BadLine(self.number, str(error)) from error
        position, moves = ShogiPosition(Line(start)), []
        for written in self.moves:
            if move := _legal_move(position, written):
                position.push(move)
                moves.append(position.notation(move))
            elif not (self.ends_in_foul and written is self.moves[-1]):
                raise BadLine(written.number, f"move {len(moves) + 1} ({written.text}) is illegal")
        return Line(start, tuple(moves))


def sfen_of(board: Mapping[Square, str], hands: Counter[str], turn: str) -> str:
    """Unchecked. Pieces are SFEN's, so White's are in lower case."""
    ranks = ("".join(board.get(file + rank, "1") for file in DIGITS[::-1]) for rank in DIGITS)
    placement = "/".join(ranks)
    for run in range(9, 1, -1):
        placement = placement.replace("1" * run, str(run))
    held = "".join(f"{count}{piece}" for piece, count in hands.items() if count > 0)
    return f"{placement} {turn} {held or '-'} 1"


def numbered_lines(path: Path, encoding: str = "utf-8-sig") -> Iterator[tuple[int, str]]:
    """A name or a comment in another encoding does no harm."""
    with path.open(encoding=encoding, errors="replace") as lines:
        for number, line in enumerate(lines, 1):
            if "\0" in line:
                form = "UTF-8" if encoding.startswith("utf-8") else "Shift-JIS"
                advice = f"Save it as {form}, or name it .hcp if it is one"
                raise BadLine(number, f"the file is not {form} text. {advice}")
            yield number, line


def unreadable(number: int, text: str, advice: str = "") -> BadLine:
    return BadLine(number, f"cannot read {text[:40]!r}{advice}")


def _legal_move(position: ShogiPosition, written: WrittenMove) -> int | None:
    _, _, origin, target, piece, side = written
    if side not in (None, position.turn):
        return None
    if origin is None:
        return position.parse_move(f"{piece}*{_usi(target)}")
    index = 9 * (int(origin[0]) - 1) + int(origin[1]) - 1
    before = cshogi.PIECE_SYMBOLS[position.board.piece_type(index)].upper()
    promotion = {before: "", f"+{before}": "+"}.get(piece)
    return (
        None if promotion is None else position.parse_move(_usi(origin) + _usi(target) + promotion)
    )


def _usi(square: Square) -> str:
    return square[0] + "abcdefghi"[int(square[1]) - 1]
