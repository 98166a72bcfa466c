"""Game records as KIF and CSA text. cshogi spells the moves; its exporters get results wrong."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import cshogi
from cshogi import KIF

from explore.errors import InputError
from explore.games.protocol import BLACK
from explore.games.shogi.handicaps import EVEN, RARE_HANDICAPS, name_of_start
from explore.games.shogi.rules import Shogi
from explore.records.games import Record
from explore.storage import write_whole
from explore.usi.scores import centipawns_of

# Each format's last move, by reason. All but a declaration say that the side to move did not win.
ENDINGS = {
    "checkmate": ("投了", "%TORYO"),  # %TSUMI is a draw to some readers
    "resignation": ("投了", "%TORYO"),
    "repetition": ("千日手", "%SENNICHITE"),
    "max_plies": ("持将棋", "%JISHOGI"),
    "adjudication": ("持将棋", "%HIKIWAKE"),
    "declaration": ("入玉勝ち", "%KACHI"),
    "timeout": ("切れ負け", "%TIME_UP"),
} | dict.fromkeys(
    ("perpetual_check", "illegal_move", "illegal_declaration", "crash"),
    ("反則負け", "%ILLEGAL_MOVE"),
)
SIDE_NAMES = {"black": "先手", "white": "後手"}
HANDICAP_SIDE_NAMES = {"black": "下手", "white": "上手"}
CSA_HEADING = "'CSA encoding=UTF-8\nV3.0"
ENCODINGS = {"kif": "cp932", "kifu": "utf-8", "csa": "utf-8"}


def kif(record: Record, declare_utf8: bool = False) -> str:
    board = cshogi.Board(record["start"])
    lines = ["#KIF version=2.0 encoding=UTF-8"] if declare_utf8 else []
    lines += kif_heading(record)
    previous, times = None, _kif_times(record)
    for count, (move, score) in enumerate(_scored_moves(record, board), 1):
        lines.append(f"{count:>4} {KIF.move_to_kif(move, previous)}{next(times, '')}")
        lines += [] if score is None else [f"**対局 評価値 {score}"]
        previous = move
    return "\n".join([*lines, kif_ending(record), ""])


def kif_heading(record: Record) -> tuple[str, str]:
    """The lines that give its start, and the rest of those before its moves."""
    start = _kif_start(cshogi.Board(record["start"]), name_of_start(record["start"]))
    players = map("：".join, zip(_side_names(record).values(), _names(record), strict=True))
    return "\n".join(start), "\n".join([*players, "手数----指手---------消費時間--"])


def kif_ending(record: Record) -> str:
    count, result, reason = _plies(record), record["result"], record["reason"]
    ending = "反則勝ち" if _won_by_the_last_movers_foul(record) else ENDINGS[reason][0]
    summary = ending if result == "draw" else f"{_side_names(record)[result]}の勝ち"
    return f"{count + 1:>4} {ending}\n*{reason}\nまで{count}手で{summary}"


def _side_names(record: Record) -> dict[str, str]:
    return SIDE_NAMES if name_of_start(record["start"]) in (None, EVEN) else HANDICAP_SIDE_NAMES


def _kif_start(board: cshogi.Board, name: str | None) -> list[str]:
    diagram = [KIF.board_to_bod(board)] if not name or name in RARE_HANDICAPS else []
    return [f"手合割：{name}", *diagram] if name else diagram


def _kif_times(record: Record) -> Iterator[str]:
    """Each move's time and its side's total, in whole seconds."""
    totals = [0, 0]
    for ply, milliseconds in enumerate(_times(record)):
        totals[ply % 2] += milliseconds
        own, total = milliseconds // 1000, totals[ply % 2] // 1000
        so_far = f"{total // 3600:02}:{total // 60 % 60:02}:{total % 60:02}"
        yield f"   ({own // 60:>2}:{own % 60:02}/{so_far})"


def csa(record: Record) -> str:
    board = cshogi.Board(record["start"])
    black, white = (name.replace(",", " ") for name in _names(record))  # a comma ends a statement
    start = "PI\n+" if record["start"] == Shogi.start else board.csa_pos().rstrip()
    lines = [CSA_HEADING, f"N+{black}", f"N-{white}", start]
    signs, times = "+-" if board.turn == BLACK else "-+", _times(record)
    for ply, (move, score) in enumerate(_scored_moves(record, board)):
        lines.append(signs[ply % 2] + cshogi.move_to_csa(move))
        lines += [f"T{times[ply] / 1000:.3f}".removesuffix(".000")] if times else []
        lines += [] if score is None else [f"'** {score}"]
    ending = ENDINGS[record["reason"]][1]
    if _won_by_the_last_movers_foul(record):
        ending = f"%{'-' if record['result'] == 'black' else '+'}ILLEGAL_ACTION"
    return "\n".join([*lines, ending, f"'{record['reason']}", ""])


def csa_collection(records: Iterable[Record]) -> Iterator[str]:
    """The parts of one CSA file that holds every game."""
    return (("/\n" if index else "") + csa(record) for index, record in enumerate(records))


def export_games(source: Path, form: str, folder: Path) -> int:
    """Write one file for each game in a games.jsonl, named by its number. Returns how many."""
    if not source.is_file():
        raise InputError(f"there is no file {source}.")
    others = {x for x in folder.glob("*.*") if x.stem.isdecimal() and x.suffix[1:] in ENCODINGS}
    numbers: dict[int, int] = {}  # of each game, and its line
    for place, line in _numbered_lines(source):  # all of them first, so a refusal writes nothing
        _check_record(line, f"{source}:{place}")
        number = json.loads(line).get("number", place)
        if type(number) is not int or number < 1 or numbers.setdefault(number, place) != place:
            raise InputError(f"{source}:{place}: number: each game needs its own, from 1 up.")
        for path in others.intersection(folder / f"{number:05}.{x}" for x in ENCODINGS):
            found = path.read_bytes().replace(b"\r\n", b"\n")
            found = re.sub(rb"\AV2\.2", CSA_HEADING.encode(), found)  # an export of 0.1.0
            if found == _file_content(line, path.suffix[1:]):
                others.remove(path)
    if others:
        raise InputError(
            f"{min(others)} has been edited, or is from another run. Choose another --out."
        )
    folder.mkdir(parents=True, exist_ok=True)
    for number, (_, line) in zip(numbers, _numbered_lines(source), strict=False):
        content = _file_content(line, form).replace(b"\n", os.linesep.encode())
        write_whole(folder / f"{number:05}.{form}", content)
    return len(numbers)


def _file_content(line: bytes, form: str) -> bytes:
    record = json.loads(line)
    text = csa(record) if form == "csa" else kif(record, declare_utf8=form == "kifu")
    return text.encode(ENCODINGS[form], errors="replace")


def _numbered_lines(source: Path) -> Iterator[tuple[int, bytes]]:
    with source.open("rb") as file:
        yield from ((number, line) for number, line in enumerate(file, 1) if line.strip())


def _check_record(line: bytes, where: str) -> None:
    try:
        record = json.loads(line)
        if record["start"].startswith("hex"):
            raise InputError(f"{where} is a game of Hex, and KIF and CSA hold only shogi.")
        Shogi().parse_line(
            " ".join([record["start"], "moves", *record["opening"], *record["moves"]])
        )
        kif(record), csa(record)
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError) as error:
        problem = f"{type(error).__name__}: {error}"
        raise InputError(f"{where} is not a game record ({problem}).") from error


def _names(record: Record) -> list[str]:
    names = record.get("names", {"a": "a", "b": "b"})
    order = "ab" if record["black"] == "a" else "ba"
    return [re.sub(r"[\s\x00-\x1f]+", " ", names[side]).strip() for side in order]


def _scored_moves(record: Record, board: cshogi.Board) -> Iterator[tuple[int, int | None]]:
    """Plays the game on `board`. Scores are from Black's side, as both formats have them."""
    values = [None] * len(record["opening"]) + record["values"]
    for usi, value in zip(record["opening"] + record["moves"], values, strict=True):
        sign = 1 if board.turn == BLACK else -1
        yield board.push_usi(usi), None if value is None else sign * centipawns_of(value)


def _times(record: Record) -> list[int]:
    """Milliseconds for every move, the opening's too; or none, without a clock."""
    if "times_ms" not in record:
        return []
    timed = zip(record["moves"], record["times_ms"], strict=True)
    return [0] * len(record["opening"]) + [int(milliseconds) for _, milliseconds in timed]


def _plies(record: Record) -> int:
    return len(record["opening"]) + len(record["moves"])


def _won_by_the_last_movers_foul(record: Record) -> bool:
    black_to_move = (record["start"].split()[1] == "b") == (_plies(record) % 2 == 0)
    to_move = "black" if black_to_move else "white"
    return record["reason"] == "perpetual_check" and record["result"] == to_move
