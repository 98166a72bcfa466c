"""A worker's outside engines: one for each side of the game in progress."""

from collections import Counter
from collections.abc import Sequence

from explore.errors import InputError, RunError
from explore.games.protocol import Game, Line
from explore.search.player import Player
from explore.usi.client import Engine
from explore.usi.options import check_option, thread_count
from explore.usi.process import EngineFailure

TRIAL_PLIES = 4
FAILURES_IN_A_ROW = 3


class Engines:
    def __init__(self) -> None:
        self._idle: list[Engine] = []
        self._failures: Counter[Player] = Counter()

    def take(self, player: Player) -> Engine:
        """An engine that is ready for a new game. Give it back, or report that it failed."""
        settings = player.engine
        usable = [engine for engine in self._idle if engine.settings.program == settings.program]
        try:
            if usable:
                engine = max(usable, key=lambda engine: engine.settings == settings)
                self._idle.remove(engine)
            else:
                engine = Engine(settings)
            engine.new_game(settings)
        except EngineFailure as failure:
            if usable:
                return self.take(player)  # it died between games, which costs nobody a game
            raise RunError(f"the engine of {player.name} does not start: {failure}") from failure
        return engine

    def give_back(self, player: Player, engine: Engine) -> None:
        self._idle.append(engine)
        self._failures[player] = 0

    def report_failure(self, player: Player, failure: EngineFailure) -> None:
        """One failure loses a game. An unbroken run of them is a broken set-up, not weak play."""
        self._failures[player] += 1
        if self._failures[player] >= FAILURES_IN_A_ROW:
            raise RunError(
                f"the engine of {player.name} failed {FAILURES_IN_A_ROW} times in a row: {failure}"
            )

    def try_out(self, game: Game, players: Sequence[Player]) -> int:
        """Check each player's options and have it move. Returns the most threads that one uses."""
        threads, tried = 1, set()
        for player in players:
            settings = player.engine
            try:
                known = next(
                    (e for e in self._idle if e.settings.program == settings.program), None
                )
                if not known:
                    self._idle.append(known := Engine(settings))
                for name, value in settings.options:
                    check_option(name, value, known.options)
                threads = max(threads, thread_count(dict(settings.options), known.options))
                if (kind := (settings.program, settings.limits)) not in tried:
                    tried.add(kind)
                    known.new_game(settings)
                    _play_a_little(game, known)
            except ValueError as error:
                raise InputError(f"{player.name}: engine.options: {error}") from error
            except EngineFailure as failure:
                slow = failure.reason == "timeout"
                hint = "\nIf it is only slow, raise engine.margin or engine.timeout." * slow
                raise InputError(
                    f"the engine of {player.name} cannot play: {failure}{hint}"
                ) from failure
        return threads


def _play_a_little(game: Game, engine: Engine) -> None:
    line = Line(game.start)
    position = game.position(line)
    for _ in range(TRIAL_PLIES):
        answer = engine.think(line, position.turn)
        if (move := position.parse_move(answer.move)) is None:
            return  # a refereed game will deal with that
        position.play(move)
        line = line.then(answer.move)
