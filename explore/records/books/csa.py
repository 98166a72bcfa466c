"""Reads the games of a CSA file, of any version up to 3.0."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from explore.games.shogi.sfen import PIECE_TOTALS
from explore.records.books.transcripts import (
    DIGITS,
    BadLine,
    Square,
    Transcript,
    WrittenMove,
    numbered_lines,
    sfen_of,
    unreadable,
)

PIECES = {"FU": "P", "KY": "L", "KE": "N", "GI": "S", "KI": "G", "KA": "B", "HI": "R", "OU": "K"}
PIECES |= {"TO": "+P", "NY": "+L", "NK": "+N", "NG": "+S", "UM": "+B", "RY": "+R"}
_PIECE = "|".join(PIECES)
MOVE = re.compile(rf"([+-])(00|[1-9][1-9])([1-9][1-9])({_PIECE})")
CELL = re.compile(rf"\*|[+-](?:{_PIECE})")
PLACED = re.compile(rf"(00|[1-9][1-9])({_PIECE}|(?<=00)AL)")
IGNORED = re.compile(r"V[0-9.]+|T[0-9.]+|")
STANDARD_RANKS = {"1": "lnsgkgsnl", "2": " r     b ", "3": "p" * 9}
STANDARD_RANKS |= {"9": "LNSGKGSNL", "8": " B     R ", "7": "P" * 9}


def read_csa(path: Path) -> Iterator[Transcript]:
    """Raises BadLine."""
    setup, game, ended = _Setup(), None, False
    for number, text in _statements(path):
        if text == "/" or (game and text.startswith("P")):  # files are also simply joined
            yield from _finished(setup, game)
            setup, game, ended = _Setup(), None, False
        if text == "/":
            continue
        if text.startswith("P"):
            setup.read(number, text)
        elif text in ("+", "-") and not game:
            game = Transcript(setup.number or number, setup.sfen(number, text))
        elif not game:
            raise unreadable(number, text, ". A position, and then + or -, must come first")
        elif text.startswith("%"):
            ended, game.ends_in_foul = True, game.ends_in_foul or "ILLEGAL" in text
        elif (move := MOVE.fullmatch(text)) and not ended:
            sign, origin, target, name = move.groups()
            origin = None if origin == "00" else origin
            game.add(WrittenMove(number, text, origin, target, PIECES[name], "+-".index(sign)))
        else:
            raise unreadable(number, text, ". The game has ended" if ended else "")
    yield from _finished(setup, game)


def _statements(path: Path) -> Iterator[tuple[int, str]]:
    """Without comments, names, times and the like."""
    for number, line in numbered_lines(path):
        if not (line := line.strip().lstrip("\ufeff")).startswith(("'", "N+", "N-", "$")):
            statements = map(str.strip, line.partition("'")[0].split(","))
            yield from ((number, text) for text in statements if not IGNORED.fullmatch(text))


def _finished(setup: "_Setup", game: Transcript | None) -> Iterator[Transcript]:
    if game:
        yield game
    elif setup.number:
        raise BadLine(setup.number, "no + or - after this position says who is to move")


class _Setup:
    """A start position, from the lines that begin with P."""

    def __init__(self) -> None:
        self.number = 0  # of its first line
        self._board: dict[Square, str] = {}
        self._hands: Counter[str] = Counter()
        self._ranks: set[str] = set()

    def read(self, number: int, text: str) -> None:
        self.number = self.number or number
        kind, rest = text[1:2], "".join(text[2:].split())  # web pages run spaces together
        if kind and kind in DIGITS:
            cells = CELL.findall(rest)
            if len(cells) != 9 or "".join(cells) != rest or kind in self._ranks:
                raise unreadable(number, text)
            self._ranks.add(kind)
            for file, cell in zip(DIGITS[::-1], cells, strict=True):
                if cell != "*":
                    self._board[file + kind] = _of_side(cell[0], PIECES[cell[1:]])
            return
        items = PLACED.findall(rest)
        if kind not in ("I", "+", "-") or 4 * len(items) != len(rest):
            raise unreadable(number, text)
        if kind == "I":
            self._set_standard(number, items)
        else:
            for square, name in items:
                self._place(kind, square, name)

    def sfen(self, number: int, sign: str) -> str:
        if not self.number:
            raise BadLine(number, "there is no position before this line. The usual one is PI")
        if self._ranks and (missing := set(DIGITS) - self._ranks):
            raise BadLine(self.number, f"the board has no line P{min(missing)}")
        return sfen_of(self._board, self._hands, "b" if sign == "+" else "w")

    def _set_standard(self, number: int, removed: list[tuple[Square, str]]) -> None:
        self._board = {
            file + rank: piece
            for rank, pieces in STANDARD_RANKS.items()
            for file, piece in zip(DIGITS[::-1], pieces, strict=True)
            if piece != " "
        }
        for square, name in removed:
            if self._board.pop(square, "").upper() != PIECES.get(name):
                raise BadLine(number, f"there is no {name} on {square} to remove")

    def _place(self, sign: str, square: Square, name: str) -> None:
        if name == "AL":  # all that are left
            left = Counter(PIECE_TOTALS)
            for piece, count in (Counter(self._board.values()) + self._hands).items():
                left[piece[-1].upper()] -= count
            self._hands.update(
                {_of_side(sign, x): n for x, n in left.items() if x != "K" and n > 0}
            )
        elif square == "00":
            self._hands[_of_side(sign, PIECES[name])] += 1
        else:
            self._board[square] = _of_side(sign, PIECES[name])


def _of_side(sign: str, piece: str) -> str:
    return piece if sign == "+" else piece.lower()
