"""hcpe and hcpe3 files, indexed in small chunks that can be read in any order."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from explore.errors import InputError, RunError
from explore.games.protocol import MAX_MOVES, PACKED_BYTES, Game
from explore.jit import kernel
from explore.records import hcpe

BLOCK_BYTES = hcpe.POSITION.size << 18  # read at a time, and the most that a game may take
CHUNK_POSITIONS = 512
GAME_BYTES, MOVE_BYTES, CANDIDATE_BYTES = hcpe.GAME.size, hcpe.MOVE.size, hcpe.CANDIDATE.size
GAME_ROW = np.dtype([("start", "i8"), ("first_move", "i8"), ("result", "i8")])
# What shogi programs write where there is no move: 0, and YaneuraOu's pass, resignation and win.
NO_MOVES = (0, 0x81, 0x102, 0x183)
PSV_BYTES = 40
PSV_ADVICE = (
    "YaneuraOu's training data (psv) must be converted first, with dlshogi's "
    "`python -m dlshogi.utils.psv_to_hcpe IN.psv OUT.hcpe`"
)
# `offset` is that of the move's candidates.
MOVE_ROW = np.dtype([("code", "i4"), ("score", "i4"), ("offset", "i4"), ("candidates", "i4")])


class Records(NamedTuple):
    """Whole hcpe3 games."""

    data: np.ndarray  # bytes
    games: np.ndarray  # with one more row, for where the last game ends
    moves: np.ndarray


class Decoded(NamedTuple):
    """A chunk's positions, as network inputs and targets."""

    bits: np.ndarray  # of each position's planes
    scalars: np.ndarray
    values: np.ndarray
    ends: np.ndarray  # of each position's moves
    moves: bytes  # a label and a visit count for each legal move


class DataFile:
    def __init__(self, path: Path, game: Game) -> None:
        """Reads it once through. Raises InputError at the first record that is malformed."""
        self.path, self._is_hcpe = path, path.suffix.lower() == ".hcpe"
        self.has_scores, self._version = False, _version(path)
        self._is_shogi = game.name == "shogi"
        self.without_move = 0  # positions that are skipped for that
        self.kept: dict[int, Decoded] = {}  # by chunk, to save replaying its games again
        chunks, number = [], 0
        for offset, records in self._blocks():
            starts = records.games[:-1]["start"]
            bad = game.unpackable(records.data[starts[:, None] + np.arange(PACKED_BYTES)])
            if bad.any():
                first = number + int(bad.argmax())
                raise self._unreadable(first, f"it holds no position of {game.title}")
            written = records.data[starts[:, None] + [PACKED_BYTES, PACKED_BYTES + 1]] @ [1, 256]
            self.without_move += int(written.sum()) - len(records.moves)
            self.has_scores |= bool(records.moves["score"].any())
            # A chunk is whole games: its first byte, the number of its first game, its positions.
            trained = np.concatenate([[0], np.cumsum(records.moves["candidates"] > 0)])
            before = trained[records.games["first_move"]]
            firsts = np.unique(before[:-1] // CHUNK_POSITIONS, return_index=True)[1]
            within = firsts * hcpe.POSITION.size if self._is_hcpe else starts[firsts]
            counts = np.diff(before[[*firsts, -1]])
            chunks.append(np.stack([offset + within, number + firsts, counts], axis=1))
            number += len(starts)
        self._chunks = np.concatenate([*chunks, [[path.stat().st_size, number, 0]]])
        self.positions = self._chunks[:-1, 2]  # in each chunk

    def read(self, chunk: int) -> tuple[Records, int]:
        """With the number of its first game."""
        (start, number, _), (end, _, _) = self._chunks[chunk : chunk + 2].tolist()
        data = np.fromfile(self.path, np.uint8, end - start, offset=start)
        if _version(self.path) != self._version:
            raise RunError(
                f"{self.path} has changed since the run began. Put the old file back to resume; "
                "with the new one, the same command starts another run."
            )
        return self._parsed(data), number

    def error(self, number: int, problem: str) -> InputError:
        unit = "position" if self._is_hcpe else "game"
        return InputError(f"{self.path}: {unit} {number + 1}: {problem}.")

    def _unreadable(self, number: int, problem: str) -> InputError:
        # By chance, the first bytes of a psv file may make a position.
        may_be_psv = self._is_shogi and number < 10 and self._version[0] % PSV_BYTES == 0
        return self.error(number, f"{problem}. {PSV_ADVICE}" if may_be_psv else problem)

    def _blocks(self) -> Iterator[tuple[int, Records]]:
        offset, number, size = 0, 0, self.path.stat().st_size
        while offset < size:
            records = self._parsed(np.fromfile(self.path, np.uint8, BLOCK_BYTES, offset=offset))
            if not (games := len(records.games) - 1):
                form = "hcpe" if self._is_hcpe else "hcpe3"
                raise self._unreadable(number, f"it is incomplete, or the file is not {form}")
            yield offset, records
            offset += games * hcpe.POSITION.size if self._is_hcpe else records.games[-1]["start"]
            number += games

    def _parsed(self, data: np.ndarray) -> Records:
        data = _as_games(data) if self._is_hcpe else data
        return Records(data, *parse(data, self._is_shogi))


def psv_advice(paths: Iterable[Path]) -> str:
    """A sentence to add to an error, if one of these is named as YaneuraOu names its data."""
    return f" {PSV_ADVICE}." * any(path.suffix.lower() in (".psv", ".bin") for path in paths)


def _version(path: Path) -> tuple[int, int]:
    return path.stat().st_size, path.stat().st_mtime_ns


def _as_games(data: np.ndarray) -> np.ndarray:
    """Each hcpe position as an hcpe3 game of one move, with that move as its one candidate."""
    size = hcpe.POSITION.size
    old = data[: len(data) // size * size].reshape(-1, size)
    new = np.zeros((len(old), GAME_BYTES + MOVE_BYTES + CANDIDATE_BYTES), np.uint8)
    new[:, :32], new[:, 34] = old[:, :32], old[:, 36]
    new[:, 36:38], new[:, 38:40], new[:, 42:44] = old[:, 34:36], old[:, 32:34], old[:, 34:36]
    new[:, [32, 40, 44]] = 1
    return new.ravel()


@kernel
def word(data: np.ndarray, offset: int) -> int:
    return int(data[offset]) | int(data[offset + 1]) << 8


@kernel
def parse(data: np.ndarray, is_shogi: bool) -> tuple[np.ndarray, np.ndarray]:
    """The games and their moves, up to the first game that is cut short or malformed.

    A shogi game's last move is left out if it is no move, as for a declared win.
    """
    games = np.empty(len(data) // GAME_BYTES + 1, GAME_ROW)
    moves = np.empty(len(data) // MOVE_BYTES, MOVE_ROW)
    game = move = offset = 0
    while True:
        games[game]["start"], games[game]["first_move"] = offset, move
        if offset + GAME_BYTES > len(data):
            break
        games[game]["result"] = data[offset + PACKED_BYTES + 2] & hcpe.RESULT_MASK
        left = word(data, offset + PACKED_BYTES)
        offset += GAME_BYTES
        while left and offset + MOVE_BYTES <= len(data) and word(data, offset + 4) <= MAX_MOVES:
            row = moves[move]
            row["code"], row["score"] = word(data, offset), np.int16(word(data, offset + 2))
            row["offset"], row["candidates"] = offset + MOVE_BYTES, word(data, offset + 4)
            offset += MOVE_BYTES + CANDIDATE_BYTES * row["candidates"]
            left -= 1
            if left or not is_shogi or word(data, row["offset"] - MOVE_BYTES) not in NO_MOVES:
                move += 1
        if left or offset > len(data) or games[game]["result"] == hcpe.RESULT_MASK:
            break
        game += 1
    return games[: game + 1], moves[: games[game]["first_move"]]
