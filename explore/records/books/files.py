"""The lines in a user's list, hcp file, YaneuraOu book, game record or folder of records."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from explore.errors import InputError
from explore.games.protocol import Game, Line, Position
from explore.games.shogi.hcp import HCP_BYTES, sfen_of_hcp
from explore.games.shogi.rules import USI_MOVE
from explore.records.books.csa import read_csa
from explore.records.books.kif import read_kif
from explore.records.books.transcripts import BadLine, numbered_lines, unreadable

MAX_BYTES = 64 << 20  # of a file, or of a folder's games together
MAX_FOLDER_ENTRIES = 100_000
MAX_MESSAGE = 200  # it may quote a line of any length
GAME_READERS = {".csa": read_csa, ".kif": read_kif, ".kifu": read_kif}
BOOK_HEADING = "#YANEURAOU-DB"
NO_BOOK_MOVES = ("none", "None", "resign", "win")


class BookLine(NamedTuple):
    where: str
    line: Line  # its moves are legal
    form: Literal["list", "book", "game"]


def read_books(path: Path, game: Game) -> Iterator[BookLine]:
    for file in _files_at(path):
        try:
            yield from _lines_of(file, game)
        except BadLine as error:
            raise InputError(f"{file}:{error.number}: {str(error)[:MAX_MESSAGE]}.") from error
        except OSError as error:
            raise InputError(f"cannot read {file}: {error.strerror}.") from error


def _files_at(path: Path) -> list[Path]:
    if not (path.is_file() or path.is_dir()):
        raise InputError(
            f"there is no opening list {path}. "
            "Give `sampled`, `none`, `first_moves`, a file or a folder."
        )
    files, size = [], 0
    for file in _games_under(path) if path.is_dir() else [path]:
        files.append(file)
        if (size := size + file.stat().st_size) > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES >> 20} MB. Use a part of it.")
    if not files:
        raise InputError(f"{path} holds no games: no name there ends in {', '.join(GAME_READERS)}.")
    return sorted(files, key=Path.as_posix)  # the same order on every system


def _games_under(folder: Path) -> Iterator[Path]:
    """Without hidden files, such as the `._NAME` that macOS puts in archives."""
    seen = 0
    for place, folders, names in os.walk(folder):
        if (seen := seen + len(folders) + len(names)) > MAX_FOLDER_ENTRIES:
            raise InputError(f"{folder} has over {MAX_FOLDER_ENTRIES:,} files. Use a part of it.")
        folders[:] = [name for name in folders if not name.startswith(".")]
        paths = (Path(place, name) for name in names if not name.startswith("."))
        yield from (x for x in paths if x.suffix.lower() in GAME_READERS and x.is_file())


def _lines_of(path: Path, game: Game) -> Iterator[BookLine]:
    suffix = path.suffix.lower()
    if suffix in (".ki2", ".ki2u"):
        raise InputError(f"{path} is KI2, which is not read. Save the game as KIF or CSA.")
    if suffix in (*GAME_READERS, ".db") and game.name != "shogi":
        raise InputError(f"{path} holds shogi, not {game.title}.")
    if suffix in GAME_READERS:
        for transcript in GAME_READERS[suffix](path):
            yield BookLine(f"{path}:{transcript.number}", transcript.replayed(), "game")
    else:
        yield from (_hcp_lines if suffix == ".hcp" else _text_lines)(path, game)


def _hcp_lines(path: Path, game: Game) -> Iterator[BookLine]:
    with path.open("rb") as file:
        for number, record in enumerate(iter(lambda: file.read(HCP_BYTES), b""), 1):
            where = f"{path}: position {number}"
            try:
                yield BookLine(where, game.parse_line(sfen_of_hcp(record)), "list")
            except ValueError as error:
                raise InputError(f"{where}: {error}.") from error


def _text_lines(path: Path, game: Game) -> Iterator[BookLine]:
    """A book is a list of positions too. Under each are its moves, which are only checked."""
    is_book = path.suffix.lower() == ".db"
    position: Position | None = None
    for number, written in numbered_lines(path):
        is_book |= written.startswith(BOOK_HEADING)
        if not (text := re.split("#|//", written, maxsplit=1)[0].strip()):
            continue
        if is_book and "/" not in text:
            _check_book_move(number, text.split(maxsplit=1)[0], position)
            continue
        try:
            line = game.parse_line(text)
        except ValueError as error:
            raise BadLine(number, str(error)) from error
        position = game.position(line) if is_book else None
        yield BookLine(f"{path}:{number}", line, "book" if is_book else "list")


def _check_book_move(number: int, move: str, position: Position | None) -> None:
    if not (USI_MOVE.fullmatch(move) or move in NO_BOOK_MOVES):
        raise unreadable(number, move, ". A book's line holds a SFEN or a move")
    if not position:
        raise BadLine(number, "there is no position before this move")
    if move not in NO_BOOK_MOVES and position.parse_move(move) is None:
        raise BadLine(number, f"{move} is illegal in the position above it")
