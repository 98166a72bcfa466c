"""Replays training records into network inputs and targets, and deals them out as batches."""

import itertools
import math
from array import array
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from explore.errors import InputError
from explore.games.protocol import CODE_MASK, PACKED_BYTES, Game, Line
from explore.jit import kernel
from explore.learning.data.files import CANDIDATE_BYTES, DataFile, Decoded, Records, word
from explore.learning.settings import TrainSettings
from explore.search.returns import lambda_return

Chunk = tuple[DataFile, int]
PADDING = -1.0
BLUNDER_WIDTH = 0.03  # of win rate, over which a move turns from sound into a blunder


class Batch(NamedTuple):
    planes: np.ndarray
    scalars: np.ndarray
    labels: np.ndarray  # of each position's legal moves
    policy: np.ndarray  # their target chances, then PADDING
    values: np.ndarray


class Samples:
    """The positions of some chunks, in memory: about 1 kB each for shogi."""

    def __init__(
        self,
        game: Game,
        inputs: tuple[int, int],
        chunks: Sequence[Chunk],
        settings: TrainSettings,
        keep: bool = False,
    ) -> None:
        """`inputs` counts the network's board planes and its constant planes.

        With `keep`, each file keeps what is decoded, for later reads with the same settings.
        """
        self._game, self._inputs, self._settings = game, inputs, settings
        self._board = (game.shape.side, game.shape.side, inputs[0])
        self._position = game.position(Line(game.start))
        self._symmetry = game.encoder(*self._buffers(1)).symmetry
        count = sum(int(file.positions[chunk]) for file, chunk in chunks)
        self._bits = np.empty((count, math.ceil(math.prod(self._board) / 8)), np.uint8)
        self._scalars = np.empty((count, inputs[1]), np.uint8)
        self._values = np.empty(count, np.float32)
        self._ends, self._moves = np.zeros(count + 1, np.int64), bytearray()
        row = 0
        for file, chunk in chunks:
            decoded = file.kept.get(chunk) or self._decode(file, chunk)
            if keep:
                file.kept[chunk] = decoded
            rows = slice(row, row := row + len(decoded.values))
            self._bits[rows], self._scalars[rows] = decoded.bits, decoded.scalars
            self._values[rows] = decoded.values
            self._ends[1:][rows] = self._ends[rows.start] + decoded.ends
            self._moves += decoded.moves

    def __len__(self) -> int:
        return len(self._values)

    def batches(self, rng: np.random.Generator | None) -> Iterator[Batch]:
        """With `rng`, whole batches in random order, half of each mirrored if that is asked for."""
        size, mirror = self._settings.batch_size, bool(rng and self._settings.mirror)
        order = rng.permutation(len(self)) if rng else np.arange(len(self))
        end = max(1, len(self) - size + 1) if rng else len(self)
        moves = np.frombuffer(self._moves, np.uint16).reshape(-1, 2)
        for first in range(0, min(end, len(self)), size):
            rows = order[first : first + size]
            planes = np.unpackbits(self._bits[rows], axis=1, count=math.prod(self._board))
            labels, policy = _padded(moves, self._ends, rows)
            if mirror:
                half = len(rows) // 2
                self._mirror(planes.reshape(len(rows), -1, self._inputs[0])[:half], labels[:half])
            planes = planes.reshape(len(rows), *self._board)
            yield Batch(planes, self._scalars[rows], labels, policy, self._values[rows])

    def _mirror(self, planes: np.ndarray, labels: np.ndarray) -> None:
        """In place. `planes` is indexed by position, square and plane."""
        planes[:] = planes.take(self._symmetry.squares, axis=1)
        labels[:] = self._symmetry.labels.take(labels)
        if self._symmetry.planes is not None:
            planes[:] = planes.take(self._symmetry.planes, axis=2)

    def _buffers(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        planes = np.empty((count, *self._board), np.uint8)
        return planes, np.empty((count, self._inputs[1]), np.uint8)

    def _decode(self, file: DataFile, chunk: int) -> Decoded:
        records, first_game = file.read(chunk)
        planes, scalars = self._buffers(file.positions[chunk])
        encoder = self._game.encoder(planes, scalars)
        position, legal_moves, turns = self._position, array("I"), []  # "I" fills faster than "i"
        ends: list[int] = []
        games, moves = records.games.tolist(), records.moves[["code", "candidates"]].tolist()
        for number, ((start, first, _), (_, end, _)) in enumerate(itertools.pairwise(games)):
            position.load(records.data[start : start + PACKED_BYTES])
            for ply, (code, trained) in enumerate(moves[first:end]):
                legal, move = list(position.legal_moves()), position.from_code(code)
                if move not in legal:
                    raise file.error(first_game + number, f"its move {ply + 1} is illegal")
                if trained:
                    encoder.encode(position, len(ends))
                    legal_moves.fromlist(legal)
                    ends.append(len(legal_moves))
                turns.append(position.turn)
                position.push(move)

        sides, settings = np.array(turns, np.int64), self._settings
        all_legal, move_ends = np.frombuffer(legal_moves, np.int32), np.array(ends, np.int64)
        scored, bad = _policy_targets(records, sides, all_legal, move_ends, encoder.labels)
        if bad >= 0:
            number = int(records.games["first_move"].searchsorted(bad, "right")) - 1
            raise file.error(first_game + number, "a candidate is illegal, or none has a visit")
        # Without scores, every position would be pulled toward an even chance.
        td_lambda = settings.td_lambda if file.has_scores else 1.0
        blunder = math.inf if settings.deblunder is None else settings.deblunder
        values = _value_targets(records, sides, td_lambda, settings.score_scale, blunder)
        bits = np.packbits(planes.reshape(len(planes), math.prod(self._board)), axis=1)
        return Decoded(bits, scalars, values, move_ends, scored.tobytes())


def checked_files(paths: Sequence[Path], game: Game, say: Callable[[str], None]) -> list[DataFile]:
    """Replaying every move would take hours for some, so that is left until they are read."""
    files = [DataFile(path, game) for path in paths]
    for file in files:
        if not file.positions.any():
            raise InputError(f"{file.path} holds no position to train on.")
        Samples(game, (game.shape.planes, game.shape.scalars), [(file, 0)], TrainSettings())
        if file.without_move:
            say(f"{file.path.name}: positions without a move, skipped: {file.without_move:,}.")
        if not file.has_scores:
            say(f"{file.path.name} has no scores, so its value targets are the games' results.")
    return files


@kernel
def _policy_targets(
    records: Records, turns: np.ndarray, legal: np.ndarray, ends: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, int]:
    """Each legal move's label and visits; and the first move with a bad candidate, or -1."""
    scored = np.zeros((len(legal), 2), np.uint16)
    row = start = 0
    for index, move in enumerate(records.moves):
        if not move["candidates"]:
            continue
        end, total = ends[row], 0
        for at in range(start, end):
            scored[at, 0] = labels[turns[index], legal[at] & (labels.shape[1] - 1)]
        for candidate in range(move["candidates"]):
            offset, at = move["offset"] + CANDIDATE_BYTES * candidate, start
            code, visits = word(records.data, offset), word(records.data, offset + 2)
            while at < end and legal[at] & CODE_MASK != code:
                at += 1
            if at == end:
                return scored, index
            scored[at, 1] = visits
            total += visits
        if not total:
            return scored, index
        row, start = row + 1, end
    return scored, -1


@kernel
def _value_targets(
    records: Records, turns: np.ndarray, td_lambda: float, scale: float, blunder: float
) -> np.ndarray:
    """λ-returns, back from each game's result. A move without candidates has no value to add."""
    row = np.count_nonzero(records.moves["candidates"])
    values = np.empty(row, np.float32)
    for game in range(len(records.games) - 2, -1, -1):
        first, end = records.games[game]["first_move"], records.games[game + 1]["first_move"]
        if first == end:
            continue
        result = records.games[game]["result"]
        later = 0.5 if result == 0 else 1.0 * (result - 1 != turns[end - 1])
        reply = np.nan  # the value of the position after the move
        for index in range(end - 1, first - 1, -1):
            move = records.moves[index]
            value = 1 / (1 + np.exp(-move["score"] / scale))
            share = td_lambda if move["candidates"] else 1.0
            explored = move["candidates"] and word(records.data, move["offset"]) != move["code"]
            if explored and index < end - 1:
                share *= 1 - min(max((value - (1 - reply) - blunder) / BLUNDER_WIDTH + 0.5, 0), 1)
            later, reply = lambda_return(value, later, share), value
            if move["candidates"]:
                row -= 1
                values[row] = later
    return values


@kernel
def _padded(moves: np.ndarray, ends: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    width = (ends[rows + 1] - ends[rows]).max()
    labels = np.zeros((len(rows), width), np.int64)
    policy = np.full((len(rows), width), PADDING, np.float32)
    for index, row in enumerate(rows):
        own = moves[ends[row] : ends[row + 1]]
        share = 1 / own[:, 1].sum()
        for at in range(len(own)):
            labels[index, at], policy[index, at] = own[at, 0], own[at, 1] * share
    return labels, policy
