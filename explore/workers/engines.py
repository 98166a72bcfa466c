"""A worker's outside engines: a process for each side that one plays, and a few idle ones."""

import contextlib
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import joblib
import psutil

from explore.errors import InputError, RunError
from explore.games.protocol import Game, Line
from explore.search.player import Player
from explore.usi import options
from explore.usi.client import Engine
from explore.usi.process import EngineFailure, EngineProcess
from explore.workers.engine_files import EngineFiles, Listings

TRIAL_PLIES = 4
TRIED_OPTION_SETS = 8  # a sweep has hundreds, and each needs a process of its own
MOST_IDLE = 3
FAILURES_IN_A_ROW = 3
MOST_GAMES_AT_ONCE = 32
# For all of those games to start their engines, or to get a move each. With a slower engine a
# full batch would save little, and a kill would cost hours of unfinished games.
ROUND_SECONDS = 10.0
MEMORY_SHARE = 0.5  # of what is free for each core


class Engines:
    def __init__(self) -> None:
        self._idle: list[Engine] = []  # the least recently used first
        self._playing: dict[Engine, int] = {}  # each with the number of its player's game
        self._most_playing = 0
        self._games: Counter[Player] = Counter()
        self._failed_games: set[tuple[Player, int]] = set()
        self.closed = False
        self.files: EngineFiles | None = None  # known once the engines have been tried out
        self.threads = 1  # the most that one uses
        self.games_at_once = MOST_GAMES_AT_ONCE  # that time and memory allow, by the trials

    def take(self, player: Player) -> Engine:
        """An engine that is ready for a new game. Give it back, or report that it failed."""
        try:
            return self._ready_engine(player)
        except EngineFailure as failure:
            hint = "\nIf memory is short, set engine_processes=1." * (len(self._playing) > 1)
            raise RunError(
                f"the engine of {player.name} does not start: {_explained(failure, player)}{hint}"
            ) from failure
        finally:
            self._require_same_files()

    def give_back(self, engine: Engine, result: str = "draw") -> None:
        engine.end_game(result)
        self._require_same_files()  # an engine may read them at any time
        self._idle.append(engine)
        del self._playing[engine]
        self._close_spare_engines()

    def report_failure(self, player: Player, engine: Engine, failure: EngineFailure) -> None:
        """One failure loses a game. An unbroken run of them is a broken set-up, not weak play.

        Games count in the order that they began: in the order that they end, failures come first.
        """
        self._require_same_files()
        number = self._playing.pop(engine)
        self._failed_games.add((player, number))
        for first in range(number + 1 - FAILURES_IN_A_ROW, number + 1):
            if all((player, first + n) in self._failed_games for n in range(FAILURES_IN_A_ROW)):
                raise RunError(
                    f"the engine of {player.name} failed {FAILURES_IN_A_ROW} times in a row: "
                    f"{_explained(failure, player)}"
                )

    def try_out_first(self, game: Game, players: Sequence[Player], home: Path) -> None:
        """Check the engines among these players, and find the files that they read."""

        def try_out() -> None:
            self._play_trials(game, players)
            idle, self._idle = self._idle, []
            EngineProcess.quit([x.process for x in idle])  # some write files only as they quit

        if players := [player for player in players if player.is_engine]:
            self.files = EngineFiles.find(self._check_options(players), home, try_out)

    def try_out_again(self, game: Game, players: Sequence[Player], files: EngineFiles) -> None:
        """Check that they play here too, and from the files that the first worker found."""
        players = [player for player in players if player.is_engine]
        listings = self._check_options(players)
        self._play_trials(game, players)
        files.require_same_here(listings)
        self.files = files

    def close(self) -> None:
        """For good, and from any thread."""
        self.closed = True
        EngineProcess.quit([engine.process for engine in {*self._idle, *self._playing}])

    def _ready_engine(self, player: Player) -> Engine:
        if self.closed:
            raise RunError("the run has ended.")
        engine = self._reused_engine(player)
        if not engine:
            engine = Engine(player.engine)
            engine.new_game(player.engine)
        self._games[player] += 1
        self._playing[engine] = self._games[player]
        self._most_playing = max(self._most_playing, len(self._playing))
        self._close_spare_engines()
        return engine

    def _reused_engine(self, player: Player) -> Engine | None:
        settings = player.engine
        for engine in [x for x in self._idle if x.settings.process_key == settings.process_key]:
            self._idle.remove(engine)
            with contextlib.suppress(EngineFailure):  # a death between games costs nobody a game
                engine.new_game(settings)
                return engine
        return None

    def _close_spare_engines(self) -> None:
        """The next batch of games will need as many as the last one did."""
        while len(self._idle) > max(MOST_IDLE, self._most_playing - len(self._playing)):
            self._idle.pop(0).close()

    def _require_same_files(self) -> None:
        if self.files:
            self.files.require_unchanged()

    def _check_options(self, players: Sequence[Player]) -> Listings:
        by_program: dict[tuple[str, ...], Mapping[str, options.Option]] = {}
        for player in players:
            settings = player.engine
            with _blaming(player):
                if settings.program not in by_program:
                    with contextlib.closing(Engine(settings)) as engine:
                        by_program[settings.program] = engine.options
                listed = by_program[settings.program]
                for name, value in settings.options:
                    options.check_encoding(name, value, listed, settings.encoding)
                    options.check_option(name, value, listed)
            chosen = dict(settings.options)
            threads = options.largest_of(options.THREAD_OPTIONS, chosen, listed)
            self.threads = max(self.threads, threads)
            # A short trial may touch little of the hash table.
            self._allow_for(size=options.largest_of(options.HASH_OPTIONS, chosen, listed) << 20)
            if options.suggest_a_gpu(listed):  # whose free memory is not known
                self.games_at_once = 1
        return {player.engine: by_program[player.engine.program] for player in players}

    def _play_trials(self, game: Game, players: Sequence[Player]) -> None:
        option_sets, kinds = set[object](), set[object]()
        for player in players:
            key, kind = player.engine.process_key, (player.engine.program, player.engine.limits)
            if kind in kinds and (key in option_sets or len(option_sets) >= TRIED_OPTION_SETS):
                continue
            option_sets.add(key)
            kinds.add(kind)
            with _blaming(player):
                started = time.monotonic()
                engine = self._ready_engine(player)
                to_start, to_move = time.monotonic() - started, _play_a_little(game, engine)
            self._allow_for(engine.process.memory_bytes, max(to_start, to_move))
            self.give_back(engine)

    def _allow_for(self, size: int, seconds: float = 0.0) -> None:
        """Lower `games_at_once` for an engine that takes so many bytes, and so much time."""
        free = MEMORY_SHARE * psutil.virtual_memory().available / joblib.cpu_count()
        fitting = int(min(free / max(1, size), ROUND_SECONDS / max(0.001, seconds)))
        self.games_at_once = max(1, min(self.games_at_once, fitting))


@contextlib.contextmanager
def _blaming(player: Player) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(f"{player.name}: engine.options: {error}") from error
    except EngineFailure as failure:
        slow = failure.reason == "timeout"
        hint = "\nIf it is only slow, raise engine.margin or engine.timeout." * slow
        raise InputError(
            f"the engine of {player.name} cannot play: {_explained(failure, player)}{hint}"
        ) from failure


def _explained(failure: EngineFailure, player: Player) -> str:
    """Most engines that fail have looked for a file in the wrong place."""
    return f"{failure}\nIts working folder (engine.folder) is {player.engine.folder}"


def _play_a_little(game: Game, engine: Engine) -> float:
    """Returns the seconds of its longest move."""
    line, longest = Line(game.start), 0
    position = game.position(line)
    for _ in range(TRIAL_PLIES):
        answer = engine.think(line, position.turn)
        longest = max(longest, answer.milliseconds)
        if (move := position.parse_move(answer.move)) is None:
            break  # a refereed game will deal with that
        position.play(move)
        line = line.then(answer.move)
    return longest / 1000
