"""Writes dlshogi's training records, hcpe3 and hcpe. docs/formats.md has their layout."""

import struct
from collections.abc import Iterator, Sequence

import cshogi
import numpy as np

from explore.games.protocol import BLACK, CODE_MASK, PACKED_BYTES, WHITE, Game, Line, Outcome
from explore.usi.scores import centipawns_of

GAME = struct.Struct(f"<{PACKED_BYTES}sHBB")  # start, moves, result, opponent
MOVE = struct.Struct("<HhH")  # move, score, candidates
CANDIDATE = struct.Struct("<HH")  # move, visits
POSITION = struct.Struct(f"<{PACKED_BYTES}shHBx")  # position, score, best move, result
RESULTS = {None: 0, BLACK: 1, WHITE: 2}
RESULT_MASK = 3
FLAGS = {"repetition": 0x04, "declaration": 0x08, "max_plies": 0x10}


def only_candidate(move: int) -> bytes:
    return CANDIDATE.pack(move & CODE_MASK, 1)


def hcpe3_game(
    game: Game, opening: Line, turns: Sequence[tuple[int, float | None, bytes]], outcome: Outcome
) -> bytes:
    """Each turn is a move, its value and its candidates. The opening's moves have none."""
    position, parts = game.position(Line(opening.start)), []
    for text in opening.moves:
        move = position.parse_move(text)
        assert move is not None
        position.push(move)
        parts.append(MOVE.pack(move & CODE_MASK, 0, 0))
    score = 0
    for move, value, candidates in turns:
        score = -score if value is None else centipawns_of(value)  # the format has no "unknown"
        parts.append(
            MOVE.pack(move & CODE_MASK, score, len(candidates) // CANDIDATE.size) + candidates
        )
    result = RESULTS[outcome.winner] | FLAGS.get(outcome.reason, 0)
    return GAME.pack(game.pack(opening.start), len(parts), result, 0) + b"".join(parts)


def _turns(hcpe3: bytes) -> Iterator[tuple[int, int, int | None]]:
    """Each move of a game, with its score and its first candidate, if it has any."""
    offset = GAME.size
    for _ in range(GAME.unpack_from(hcpe3)[1]):
        move, score, candidates = MOVE.unpack_from(hcpe3, offset)
        offset += MOVE.size
        yield move, score, CANDIDATE.unpack_from(hcpe3, offset)[0] if candidates else None
        offset += candidates * CANDIDATE.size


def trained_plies(hcpe3: bytes) -> list[bool]:
    """For each move of a game, whether it has a target."""
    return [best is not None for *_, best in _turns(hcpe3)]


def hcpe_positions(hcpe3: bytes) -> Iterator[bytes]:
    """A shogi game's positions, each with its first candidate."""
    start, _, result, _ = GAME.unpack_from(hcpe3)
    board, packed = cshogi.Board(), np.frombuffer(start, np.uint8).copy()
    board.set_hcp(packed)
    for move, score, best in _turns(hcpe3):
        if best is not None:
            board.to_hcp(packed)
            yield POSITION.pack(packed.tobytes(), score, best, result & RESULT_MASK)
        board.push_move16(move)
