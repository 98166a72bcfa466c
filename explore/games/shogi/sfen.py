"""Checks SFEN text before cshogi sees it: cshogi misreads some bad positions and dies on others."""

import re
from collections import Counter

import cshogi

PIECE_TOTALS = {"P": 18, "L": 4, "N": 4, "S": 4, "G": 4, "B": 2, "R": 2, "K": 2}
# How many of the farthest ranks leave an unpromoted piece without a move.
DEAD_RANKS = {"P": 1, "L": 1, "N": 2}
SQUARE = re.compile(r"[1-9]|\+?[PLNSBRplnsbr]|[GKgk]")
HAND_ITEM = re.compile(r"([1-9][0-9]?)?([PLNSGBRplnsgbr])")


def checked_sfen(text: str) -> str:
    """The position in cshogi's own spelling. Raises ValueError if it cannot occur in shogi."""
    fields = text.split()
    if len(fields) not in (3, 4):
        raise ValueError("a SFEN has a board, a side to move, hands and a move number")
    placement, turn, hands, number = [*fields, "1"][:4]
    if turn not in ("b", "w"):
        raise ValueError(f"the side to move is {turn!r}, not b or w")
    if not re.fullmatch(r"[0-9]{1,4}", number):
        raise ValueError(f"the move number is {number!r}")
    ranks = _ranks(placement)
    _check_placement(ranks)
    _check_totals(ranks, hands)

    waiting_side = "w" if turn == "b" else "b"
    if cshogi.Board(f"{placement} {waiting_side} {hands} 1").is_check() or _kings_touch(ranks):
        raise ValueError("the side that is not to move is in check")
    return str(cshogi.Board(f"{placement} {turn} {hands} {max(1, int(number))}").sfen())


def _ranks(placement: str) -> list[list[str]]:
    rows = placement.split("/")
    if len(rows) != 9:
        raise ValueError(f"the board has {len(rows)} ranks, not 9")
    ranks = []
    for number, row in enumerate(rows, 1):
        tokens = SQUARE.findall(row)
        if "".join(tokens) != row:
            raise ValueError(f"rank {number} ({row}) holds something that is not a piece")
        squares = [
            x for token in tokens for x in ([""] * int(token) if token.isdigit() else [token])
        ]
        if len(squares) != 9:
            raise ValueError(f"rank {number} ({row}) has {len(squares)} squares, not 9")
        ranks.append(squares)
    return ranks


def _check_placement(ranks: list[list[str]]) -> None:
    for king, side in (("K", "Black"), ("k", "White")):
        if (count := sum(rank.count(king) for rank in ranks)) != 1:
            raise ValueError(f"{side} has {count} kings, not 1")
    for index, rank in enumerate(ranks):
        for piece in rank:
            ranks_ahead = index if piece.isupper() else 8 - index
            if ranks_ahead < DEAD_RANKS.get(piece.upper(), 0):
                raise ValueError(f"the {piece} on rank {index + 1} could never move")
    for index, file in enumerate(zip(*ranks, strict=True)):
        if file.count("P") > 1 or file.count("p") > 1:
            raise ValueError(f"one side has two pawns on file {9 - index}")


def _check_totals(ranks: list[list[str]], hands: str) -> None:
    totals = Counter(piece[-1].upper() for rank in ranks for piece in rank if piece)
    if hands != "-":
        items = HAND_ITEM.findall(hands)
        if "".join(count + piece for count, piece in items) != hands:
            raise ValueError(f"cannot read the hands {hands!r}")
        if len({piece for _, piece in items}) != len(items):
            raise ValueError(f"the hands {hands!r} name a piece twice")
        for count, piece in items:
            totals[piece.upper()] += int(count or 1)
    for piece, count in totals.items():
        if count > PIECE_TOTALS[piece]:
            raise ValueError(f"there are {count} of piece {piece}; a set has {PIECE_TOTALS[piece]}")


def _kings_touch(ranks: list[list[str]]) -> bool:
    squares = [piece for rank in ranks for piece in rank]
    black, white = divmod(squares.index("K"), 9), divmod(squares.index("k"), 9)
    return abs(black[0] - white[0]) <= 1 and abs(black[1] - white[1]) <= 1
