"""Shogi: cshogi moves the pieces, and the referee here decides when a game is over."""

import inspect
import re
from array import array
from collections.abc import Iterable

import cshogi
import numpy as np

from explore.games.protocol import Encoder, Line, NetworkShape, Outcome, Position, replayed
from explore.games.repetition import repetition_value
from explore.games.shogi import features, hcp
from explore.games.shogi.features import DLSHOGI, DROP_ORIGINS, SQUARES
from explore.games.shogi.sfen import checked_sfen

KEY_MASK = (1 << 62) - 1
USI_MOVE = re.compile(r"[1-9][a-i][1-9][a-i]\+?|[PLNSGBR]\*[1-9][a-i]")
POLICY_SIZE = features.POLICY_PLANES * SQUARES
CENTIPAWNS_PER_LOGIT = 756.0  # dlshogi's scale between a score and a chance of winning

_bare_board = cshogi.Board()
_packed_board = np.zeros(hcp.HCP_BYTES, np.uint8)
_repetition_value = inspect.unwrap(repetition_value)  # the coordinator referees openings


class ShogiPosition:
    def __init__(self, line: Line) -> None:
        """`line` must be valid: see `Shogi.parse_line`."""
        self.board = cshogi.Board(line.start)
        self.push = self.board.push
        self.pop = self.board.pop
        self.trail = array("q", [self.key()])
        self._occurrences = {self.trail[0]: [0]}
        for move in line.moves:
            self.play(self.board.move_from_usi(move))

    @property
    def turn(self) -> int:
        return self.board.turn

    def key(self) -> int:
        return (self.board.zobrist_hash() & KEY_MASK) << 1 | self.board.is_check()

    def legal_moves(self) -> Iterable[int]:
        return self.board.legal_moves

    def plies_to_win(self, mate_depth: int) -> int:
        if self.board.is_nyugyoku(cshogi.LAW_27):
            return 1
        return mate_depth if mate_depth and self._mate_within(mate_depth) else 0

    def mating_move(self, mate_depth: int) -> int:
        return next(filter(None, map(self._mate_within, range(1, mate_depth + 1, 2))))

    def _mate_within(self, plies: int) -> int:
        board = self.board
        if plies > 1:
            # cshogi's mate search reads the history, and the answer is cached by position alone.
            # It looks no further back than a pass, and two passes cost far less than a copy. But
            # none is possible in check, and one would erase the game's own count of checks.
            if (key := self.key()) & 1 or key == self.trail[-1]:
                board.to_hcp(_packed_board)
                _bare_board.set_hcp(_packed_board)
                return _bare_board.mate_move(plies)
            if not len(board.check_moves):
                return 0
            board.push_pass()
            board.push_pass()
            move = board.mate_move(plies)
            board.pop_pass()
            board.pop_pass()
            return move
        if not board.is_check():
            return board.mate_move_in_1ply()
        # In check, cshogi's one-ply search answers with illegal moves.
        for move in board.legal_moves:
            board.push(move)
            mated = board.is_game_over()
            board.pop()
            if mated:
                return move
        return 0

    def play(self, move: int) -> None:
        self.push(move)
        key = self.key()
        self._occurrences.setdefault(key, []).append(len(self.trail))
        self.trail.append(key)

    def outcome(self, plies_left: int, declares: bool = True) -> Outcome | None:
        mover = self.turn
        if self.board.is_game_over():
            return Outcome(1 - mover, "checkmate")
        occurrences = self._occurrences[self.trail[-1]]
        if len(occurrences) >= 4:
            value = _repetition_value(self.trail, occurrences[0], occurrences[-1])
            winner = {1.0: mover, 0.0: 1 - mover}.get(value)
            return Outcome(winner, "repetition" if winner is None else "perpetual_check")
        if plies_left <= 0:
            return Outcome(None, "max_plies")
        if declares and self.board.is_nyugyoku(cshogi.LAW_27):
            return Outcome(mover, "declaration")
        return None

    def identity(self) -> str:
        return self.board.sfen().rsplit(" ", 1)[0]

    def notation(self, move: int) -> str:
        return cshogi.move_to_usi(move)

    def parse_move(self, text: str) -> int | None:
        if not USI_MOVE.fullmatch(text):
            return None
        # Membership of the legal moves is the only test in cshogi that is always right.
        move = self.board.move_from_usi(text)
        return move if move in self.board.legal_moves else None

    def load(self, packed: np.ndarray) -> None:
        self.board.set_hcp(packed)

    def from_code(self, code: int) -> int:
        if code & 127 >= SQUARES or code >> 7 & 127 >= SQUARES + DROP_ORIGINS:
            return 0
        move = self.board.move_from_move16(code)
        return 0 if cshogi.move_cap(move) == cshogi.KING else move


class Shogi:
    name = title = "shogi"
    start: str = cshogi.STARTING_SFEN
    opening_plies = 12
    shape = NetworkShape(DLSHOGI[0], 9, DLSHOGI[1], features.POLICY_PLANES)

    def position(self, line: Line) -> Position:
        return ShogiPosition(line)

    def parse_line(self, text: str) -> Line:
        """Reads `[position] (startpos | [sfen] SFEN) [moves ...]`."""
        words = text.split()
        split = words.index("moves") if "moves" in words else len(words)
        head = " ".join(words[:split]).removeprefix("position ").removeprefix("sfen ")
        start = self.start if head == "startpos" else checked_sfen(head)
        return replayed(self, start, words[split + 1 :])

    def pack(self, start: str) -> bytes:
        cshogi.Board(start).to_hcp(_packed_board)
        return _packed_board.tobytes()

    def unpackable(self, packed: np.ndarray) -> np.ndarray:
        return hcp.malformed(np.ascontiguousarray(packed))

    def check_network(self, planes: tuple[int, ...], scalars: int, policy: int) -> None:
        known = (planes[0], scalars) in features.LAYOUTS
        if not known or planes[1:] != (9, 9) or policy != POLICY_SIZE:
            raise ValueError(
                f"it takes {planes[0]} and {scalars} planes and gives {policy} logits; "
                f"dlshogi's format takes 62 and 57 (or 119) planes of 9×9 and gives {POLICY_SIZE}"
                + ". For a Hex network, add game=hex."
                * (not scalars)
            )

    def encoder(self, planes: np.ndarray, scalars: np.ndarray) -> Encoder:
        return features.ShogiEncoder(planes, scalars)
