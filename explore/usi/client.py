"""An outside engine as a player: its options, its clock and its answers."""

import re
import time
from typing import Any, NamedTuple

import cshogi

from explore.games.protocol import BLACK, Line
from explore.games.shogi.rules import Shogi
from explore.search.engine_settings import EngineSettings
from explore.usi.options import STANDARD_OPTIONS, parse_option
from explore.usi.process import EngineProcess
from explore.usi.scores import chance_of


class Answer(NamedTuple):
    move: str  # as the engine wrote it: unchecked, and perhaps `resign` or `win`
    value: float | None
    nodes: int
    milliseconds: int


class Engine:
    """Any method may raise EngineFailure, after which the process is gone."""

    def __init__(self, settings: EngineSettings) -> None:
        self.settings = settings
        self.clock_ms = 0
        self.process = EngineProcess(settings.command, settings.folder, settings.encoding)
        self.process.send("usi")
        parsed = map(parse_option, self.process.read_until("usiok", settings.timeout))
        listed = dict(filter(None, parsed))
        self.options = STANDARD_OPTIONS | listed
        # Engines ponder unless told not to, on cores that the opponent needs.
        quiet = {"USI_Ponder": "false"} if "USI_Ponder" in listed else {}
        self._unsent: dict[str, Any] = quiet | dict(settings.options)

    def close(self) -> None:
        EngineProcess.quit([self.process])

    def new_game(self, settings: EngineSettings) -> None:
        """`settings` may differ from the last game's in all but the program and its options."""
        self.settings, self.clock_ms = settings, settings.time or 0
        for name, value in self._unsent.items():
            if value is not None:
                self.process.send(f"setoption name {name} value {value}")
        self._unsent = {}
        self.process.send("isready")
        self.process.read_until("readyok", settings.timeout)
        self.process.send("usinewgame")

    def end_game(self, result: str) -> None:
        """`result` is the engine's own: `win`, `lose` or `draw`."""
        self.process.send(f"gameover {result}")

    def think(self, position: Line, turn: int, other_clock_ms: int | None = None) -> Answer:
        settings, process = self.settings, self.process
        seconds = settings.timeout
        if settings.timed:
            allowed_ms = self.clock_ms + (settings.increment or 0) + (settings.byoyomi or 0)
            seconds = (allowed_ms + settings.margin) / 1000
        position = _recent(position, settings.history)
        start = "startpos" if position.start == Shogi.start else f"sfen {position.start}"
        moves = f" moves {' '.join(position.moves)}" if position.moves else ""
        process.score_line = ""
        started = time.monotonic()
        process.send(f"position {start}{moves}", self._go(turn, other_clock_ms))
        words = process.read_until("bestmove", seconds)[-1].split()
        spent_ms = round(1000 * (time.monotonic() - started))
        if settings.timed:
            self.clock_ms = max(0, self.clock_ms + (settings.increment or 0) - spent_ms)
        return Answer("".join(words[1:2]), *_read_score(process.score_line), spent_ms)

    def _go(self, turn: int, other_clock_ms: int | None) -> str:
        settings, words = self.settings, ["go"]
        if settings.timed:
            clocks = [self.clock_ms, self.clock_ms if other_clock_ms is None else other_clock_ms]
            words.append("btime {} wtime {}".format(*clocks if turn == BLACK else clocks[::-1]))
            if settings.increment:
                words.append(f"binc {settings.increment} winc {settings.increment}")
            else:
                words.append(f"byoyomi {settings.byoyomi or 0}")
        limits = {"nodes": settings.nodes, "depth": settings.depth}
        words += [f"{name} {limit}" for name, limit in limits.items() if limit]
        return " ".join(words)


def _recent(line: Line, plies: int | None) -> Line:
    if plies is None or len(line.moves) <= plies:
        return line
    board, split = cshogi.Board(line.start), len(line.moves) - plies
    for move in line.moves[:split]:
        board.push_usi(move)
    return Line(board.sfen(), line.moves[split:])


def _read_score(line: str) -> tuple[float | None, int]:
    nodes = re.search(r" nodes (\d{1,18})", line)
    value = None
    if found := re.search(r" score cp ([+-]?\d{1,18})", line):
        value = chance_of(int(found[1]))
    elif found := re.search(r" score mate (\S+)", line):
        value = 0.0 if found[1].startswith("-") or found[1] == "0" else 1.0
    return value, int(nodes[1]) if nodes else 0
