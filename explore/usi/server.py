"""Plays one of our players as a USI engine."""

import functools
import queue
import re
import secrets
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from explore import __version__
from explore.games.protocol import BLACK, Game, Line, Position
from explore.jit import mix, uniform
from explore.search.player import Player
from explore.search.request import Adaptation, CompiledPlayer, Question
from explore.search.settings import MAX_PLIES, MAX_SIMULATIONS
from explore.search.temperature import SearchResult, choose_move
from explore.seeds import derive_seed
from explore.usi.scores import centipawns_of

if TYPE_CHECKING:  # it imports torch, and `usiok` must not wait for that
    from explore.search.searcher import Searcher

MOVES_TO_PLAN_FOR = 30
SAFETY_MS = 50
INFO_SECONDS = 0.5
OPTION_LIMITS = {
    "Simulations": f"min 1 max {MAX_SIMULATIONS}",
    "MaxMovesToDraw": "min 0 max 100000",
}
END_OF_INPUT = "\n"  # no line can be this


class Server:
    """The player's simulations set its strength. The clock and `stop` only cut a search short."""

    def __init__(
        self,
        game: Game,
        player: Player,
        load: Callable[[], "Searcher"],
        seed: int | None,
        say: Callable[[str], None],
    ) -> None:
        self._game, self._player, self._say = game, player, say
        self._searcher = functools.cache(load)  # not yet: GUIs wait only seconds for `usiok`
        # A match runner starts many copies, and they must not all play the same games.
        self._seed = secrets.randbits(63) if seed is None else seed
        self._options = {"Simulations": player.search.simulations, "MaxMovesToDraw": 0}
        self._commands: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._postponed: list[str] = []
        self._line: Line | None = Line(game.start)
        self._games = 0
        self._first_move_number: int | None = None

    def serve(self, lines: Iterable[str]) -> None:
        incoming = (" ".join(line.split()) for line in lines)
        reader = threading.Thread(target=self._read, args=(incoming,), daemon=True)
        while True:
            if not reader.ident:
                line = next(incoming, END_OF_INPUT)
            else:
                line = self._postponed.pop(0) if self._postponed else self._commands.get()
            command, _, rest = line.partition(" ")
            if command in ("quit", END_OF_INPUT):
                return
            if command == "usi":
                self._introduce()
            elif command == "isready":
                self._searcher()
                self._say("readyok")
            elif command == "setoption":
                self._set_option(rest)
            elif command in ("usinewgame", "gameover"):
                self._games, self._first_move_number = self._games + 1, None
            elif command == "position":
                self._set_position(rest)
            elif command == "go":
                if not reader.ident:
                    self._searcher()  # on Windows, some imports hang while a thread waits for input
                    reader.start()
                self._go(rest)

    def _read(self, lines: Iterable[str]) -> None:
        for line in lines:
            self._commands.put(line)
        self._commands.put(END_OF_INPUT)

    def _introduce(self) -> None:
        self._say(f"id name explore {__version__} {' '.join(self._player.name.split())}")
        self._say("id author the explore developers")
        for name, limits in OPTION_LIMITS.items():
            self._say(f"option name {name} type spin default {self._options[name]} {limits}")
        self._say("usiok")

    def _set_option(self, text: str) -> None:
        found = re.fullmatch(r"name (\S+) value ([0-9]{1,9})", text)
        if found and found[1] in self._options:
            self._options[found[1]] = int(found[2])

    def _set_position(self, text: str) -> None:
        try:
            self._line = self._game.parse_line(text)
        except ValueError as error:
            self._line = None
            self._say(f"info string bad position: {error}")

    def _go(self, text: str) -> None:
        words = text.split()
        if "mate" in words:
            self._say("checkmate notimplemented")
            return
        limits, held = _limits_in(text), "infinite" in words or "ponder" in words
        turn = self._game.position(self._line).turn if self._line else BLACK
        watch = _Watch(self._commands, self._postponed, self._say, limits, turn, held)
        move = self._choose(self._line, limits, watch) if self._line else "resign"
        watch.wait_for_release()
        self._say(f"bestmove {move}")

    def _choose(self, line: Line, limits: dict[str, int], watch: "_Watch") -> str:
        position = self._game.position(line)
        if not any(True for _ in position.legal_moves()):
            return "resign"
        if position.plies_to_win(0):
            return "win"
        number = int(line.start.split()[-1]) + len(line.moves)
        if self._first_move_number is None or number < self._first_move_number:
            self._first_move_number, self._adaptations = number, (Adaptation(), Adaptation())
        ply, draw_at = number - self._first_move_number, self._options["MaxMovesToDraw"]
        seed = derive_seed(self._seed, self._games, number)
        wanted = limits.get("nodes", self._options["Simulations"])
        simulations = min(max(1, wanted), MAX_SIMULATIONS)
        player = replace(self._player, search=replace(self._player.search, simulations=simulations))
        plies_left = max(1, draw_at + 1 - number) if draw_at else MAX_PLIES

        question = Question(position, CompiledPlayer(player), ply, plies_left, mix(seed, 0))
        adaptation, game_seed = (
            self._adaptations[position.turn],
            derive_seed(self._seed, self._games),
        )
        self._searcher().ask(0, question._replace(adaptation=adaptation, game_seed=game_seed))
        result = self._search(position, watch)
        choice = choose_move(result, player.temperature, ply, uniform(seed, 1))
        move, best = int(result.moves[choice]), self._searcher().best_line(0)[0]
        nodes = result.nodes or int(result.visits.sum())
        self._say(
            _info(position, best if best[:1] == [move] else [move], result.value, nodes, watch)
        )
        return position.notation(move)

    def _search(self, position: Position, watch: "_Watch") -> SearchResult:
        searcher, reported = self._searcher(), 0.0
        while not (finished := searcher.step()):
            if watch.should_stop():
                searcher.cut_short(0)
            elif watch.seconds > reported + INFO_SECONDS:
                reported = watch.seconds
                self._say(_info(position, *searcher.best_line(0), watch))
        return finished[0][1]


class _Watch:
    """Follows the clock and the commands that arrive during one `go`."""

    def __init__(
        self,
        commands: "queue.SimpleQueue[str]",
        postponed: list[str],
        say: Callable[[str], None],
        limits: dict[str, int],
        turn: int,
        held: bool,
    ) -> None:
        self._commands, self._postponed, self._say = commands, postponed, say
        self._limits, self._turn, self._started = limits, turn, time.monotonic()
        self._held = held  # no clock runs, and `bestmove` must wait
        self._deadline = _budget_seconds(limits, turn)
        self._stopped = False
        self._listening = True  # until the commands that follow are for a later search

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def should_stop(self) -> bool:
        while self._listening and not self._commands.empty():
            self._take(self._commands.get())
        return self._stopped or (not self._held and self.seconds > self._deadline)

    def wait_for_release(self) -> None:
        while self._held and self._listening:
            self._take(self._commands.get())

    def _take(self, line: str) -> None:
        command, _, rest = line.partition(" ")
        if command == "isready":
            self._say("readyok")
        elif command == "ponderhit":  # some GUIs give the clocks only now
            budget = _budget_seconds(self._limits | _limits_in(rest), self._turn)
            self._held, self._deadline = False, self.seconds + budget
        else:
            self._postponed.append(line)
            self._stopped = command in ("stop", "quit", "gameover")
            self._listening = not (self._stopped or command in ("go", END_OF_INPUT))
            self._stopped |= self._held and not self._listening


def _info(position: Position, moves: list[int], value: float, nodes: int, watch: _Watch) -> str:
    seconds = max(0.001, watch.seconds)
    if not moves:  # alpha-beta has no line until it ends
        return f"info time {1000 * seconds:.0f}"
    return (
        f"info depth {len(moves)} time {1000 * seconds:.0f} nodes {nodes} "
        f"nps {nodes / seconds:.0f} score cp {centipawns_of(value)} "
        f"pv {' '.join(map(position.notation, moves))}"
    )


def _limits_in(text: str) -> dict[str, int]:
    return {name: int(value) for name, value in re.findall(r"([a-z]+) ([0-9]{1,15})\b", text)}


def _budget_seconds(limits: dict[str, int], turn: int) -> float:
    side = "b" if turn == BLACK else "w"
    if "movetime" in limits:
        return max(0, limits["movetime"] - SAFETY_MS) / 1000
    if limits.keys().isdisjoint((f"{side}time", "byoyomi")):
        return float("inf")
    share = limits.get(f"{side}time", 0) / MOVES_TO_PLAN_FOR
    milliseconds = share + limits.get(f"{side}inc", 0) + limits.get("byoyomi", 0)
    return max(milliseconds / 2, milliseconds - SAFETY_MS) / 1000
