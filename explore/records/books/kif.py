"""Reads the main line of a KIF file."""

import codecs
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from explore.games.shogi.handicaps import EVEN, HANDICAPS, STARTS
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

PIECES = dict(zip("歩香桂銀金角飛玉王", "PLNSGBRKK", strict=True))
PIECES |= {"と": "+P", "杏": "+L", "圭": "+N", "全": "+S", "馬": "+B", "龍": "+R", "竜": "+R"}
PIECES |= {"成香": "+L", "成桂": "+N", "成銀": "+S"}
NUMERALS = "一二三四五六七八九"
AS_DIGITS = str.maketrans(NUMERALS, DIGITS)
_PIECE = "|".join(PIECES)
# These match lines after NFKC, which has turned full-width digits, signs and spaces into ASCII.
NUMBERED = re.compile(r"([0-9]{1,9})\s+[▲△▼▽☗☖]?(.+)")
MOVE = re.compile(
    rf"(?:([1-9][1-9{NUMERALS}])|同)\s*({_PIECE})\s*[右左直上引寄]{{0,2}}(成|不成)?"
    r"(?:打|\(([1-9][1-9])\))"
)
ENDING = re.compile(
    r"中断|投了|持将棋|千日手|詰|不詰|切れ負け|時間切れ|反則|入玉|不戦|封じ手|トライ|Time-up"
)
CELL = re.compile(rf"・|v?(?:{_PIECE})")
HELD = re.compile(rf"([歩香桂銀金角飛])(十?)([{NUMERALS}]?)")


def read_kif(path: Path) -> Iterator[Transcript]:
    """Raises BadLine."""
    encoding = _declared_encoding(path)
    advice = ". A .kif file is Shift-JIS. If this one is UTF-8, name it .kifu"
    if encoding != "cp932":
        advice = ". If the file is Shift-JIS, name it .kif and remove any encoding= from line 1"
    header, game, ended, expected = _Header(), None, False, 0
    for number, line in numbered_lines(path, encoding):
        text = unicodedata.normalize("NFKC", line).strip()
        if game and text.startswith("変化"):
            break
        if not text or text.startswith(("#", "*", "&", "まで")):
            continue
        if text[0] in "▲△▼▽☗☖":
            raise BadLine(number, "these moves are in KI2. Save the game as KIF or CSA")
        if not (numbered := NUMBERED.fullmatch(text)) or "".join(text.split()) == DIGITS[::-1]:
            if not game:
                header.read(number, text, advice)
            elif ":" not in text and not ended:
                raise unreadable(number, text)
            continue
        ply, written = int(numbered[1]), numbered[2]
        move = MOVE.match(written)
        if not (move or ENDING.match(written)):
            raise unreadable(number, text, "" if game else advice)
        if not game:  # moves from a diagram may go on from an earlier number
            game, expected = header.transcript(number), ply if header.has_diagram else 1
        if move and ended:
            raise BadLine(number, "the game has ended. A KIF file holds one game")
        if move and ply != expected:
            raise BadLine(number, f"this is move {ply}, where move {expected} should be")
        if move:
            game.add(_written_move(number, move, game))
        else:
            ended, game.ends_in_foul = True, game.ends_in_foul or written.startswith("反則")
        expected += 1
    if not (game or header.number):
        raise BadLine(1, f"there is no position and no move{advice}")
    yield game or header.transcript(1)


def _declared_encoding(path: Path) -> str:
    """The format states it by the suffix, unless the first line does."""
    with path.open("rb") as file:
        first = file.readline(100).upper()
    if first.startswith(codecs.BOM_UTF8) or b"ENCODING=UTF-8" in first:
        return "utf-8-sig"
    return "cp932" if path.suffix.lower() == ".kif" or b"ENCODING=SHIFT" in first else "utf-8"


def _written_move(number: int, move: re.Match[str], game: Transcript) -> WrittenMove:
    target, name, promotion, origin = move.groups()
    if not (target or game.moves):
        raise BadLine(number, "同 needs a move before it")
    target = target.translate(AS_DIGITS) if target else game.moves[-1].target
    return WrittenMove(number, move[0], origin, target, "+" * (promotion == "成") + PIECES[name])


class _Header:
    """The lines before the moves. They may name a handicap, or hold a diagram."""

    def __init__(self) -> None:
        self.number = 0  # of the first that is about the position
        self._handicap, self._turn = EVEN, ""
        self._board: dict[Square, str] = {}
        self._hands: Counter[str] = Counter()
        self._ranks = 0

    @property
    def has_diagram(self) -> bool:
        return self._ranks > 0

    def read(self, number: int, text: str, advice: str) -> None:
        key, _, value = "".join(text.split()).partition(":")
        if key == "手合割":
            self._handicap = value or EVEN
        elif re.fullmatch("[先下後上]手の持駒", key):
            self._read_hand(number, value.removeprefix("なし"), white=key[0] in "後上")
        elif re.fullmatch("[先下後上]手番", key):
            self._turn = "w" if key[0] in "後上" else "b"
        elif key.startswith("|"):
            self._read_rank(number, key[1:].partition("|")[0], advice)
        else:
            return
        self.number = self.number or number

    def transcript(self, first_move: int) -> Transcript:
        number = self.number or first_move
        if self._ranks == 9:
            turn = self._turn or ("w" if self._handicap in HANDICAPS else "b")
            return Transcript(number, sfen_of(self._board, self._hands, turn))
        if self._ranks:
            raise BadLine(number, f"the diagram has {self._ranks} ranks, not 9")
        if self._handicap not in STARTS:
            raise BadLine(number, f"the handicap {self._handicap[:20]} needs a diagram")
        return Transcript(number, STARTS[self._handicap])

    def _read_hand(self, number: int, text: str, white: bool) -> None:
        items = HELD.findall(text)
        if "".join(map("".join, items)) != text:
            raise unreadable(number, text)
        for name, ten, unit in items:
            count = 10 * len(ten) + int(unit.translate(AS_DIGITS) or 0)
            self._hands[PIECES[name].lower() if white else PIECES[name]] += count or 1

    def _read_rank(self, number: int, text: str, advice: str) -> None:
        cells = CELL.findall(text := text.replace("^", ""))
        if len(cells) != 9 or "".join(cells) != text:
            raise unreadable(number, text, "" if self._ranks else advice)
        self._ranks += 1
        for file, cell in zip(DIGITS[::-1], cells, strict=True):
            if cell != "・":
                piece = PIECES[cell.removeprefix("v")]
                self._board[f"{file}{self._ranks}"] = piece.lower() if cell[0] == "v" else piece
