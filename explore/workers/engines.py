"""A worker's outside engines: one for each side of the game in progress, and a few idle ones."""

import contextlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from explore.errors import InputError, RunError
from explore.games.protocol import Game, Line
from explore.search.player import Player
from explore.usi.client import Engine
from explore.usi.options import Option, check_option, thread_count
from explore.usi.process import EngineFailure
from explore.workers.engine_files import EngineFiles, Listings

TRIAL_PLIES = 4
TRIED_OPTION_SETS = 8  # a sweep has hundreds, and each needs a process of its own
MOST_IDLE = 3
FAILURES_IN_A_ROW = 3


class Engines:
    def __init__(self) -> None:
        self._idle: list[Engine] = []  # the least recently used first
        self._failures: Counter[Player] = Counter()
        self.files: EngineFiles | None = None  # known once the engines have been tried out
        self.threads = 1  # the most that one uses

    def take(self, player: Player) -> Engine:
        """An engine that is ready for a new game. Give it back, or report that it failed."""
        try:
            return self._ready_engine(player)
        except EngineFailure as failure:
            raise RunError(f"the engine of {player.name} does not start: {failure}") from failure
        finally:
            self._require_same_files()

    def give_back(self, player: Player, engine: Engine) -> None:
        self._require_same_files()  # an engine may read them at any time
        self._failures[player] = 0
        self._idle.append(engine)
        if len(self._idle) > MOST_IDLE:
            self._idle.pop(0).close()

    def report_failure(self, player: Player, failure: EngineFailure) -> None:
        """One failure loses a game. An unbroken run of them is a broken set-up, not weak play."""
        self._require_same_files()
        self._failures[player] += 1
        if self._failures[player] >= FAILURES_IN_A_ROW:
            raise RunError(
                f"the engine of {player.name} failed {FAILURES_IN_A_ROW} times in a row: {failure}"
            )

    def try_out_first(self, game: Game, players: Sequence[Player], home: Path) -> None:
        """Check the engines among these players, and find the files that they read."""
        if players := [player for player in players if player.is_engine]:
            listings = self._check_options(players)
            self.files = EngineFiles.find(listings, home, lambda: self._play_trials(game, players))

    def try_out_again(self, game: Game, players: Sequence[Player], files: EngineFiles) -> None:
        """Check that they play here too, and from the files that the first worker found."""
        players = [player for player in players if player.is_engine]
        listings = self._check_options(players)
        self._play_trials(game, players)
        files.require_same_here(listings)
        self.files = files

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _ready_engine(self, player: Player) -> Engine:
        settings = player.engine
        for engine in [x for x in self._idle if x.settings.process_key == settings.process_key]:
            self._idle.remove(engine)
            with contextlib.suppress(EngineFailure):  # a death between games costs nobody a game
                engine.new_game(settings)
                return engine
        engine = Engine(settings)
        engine.new_game(settings)
        return engine

    def _require_same_files(self) -> None:
        if self.files:
            self.files.require_unchanged()

    def _check_options(self, players: Sequence[Player]) -> Listings:
        by_program: dict[tuple[str, ...], Mapping[str, Option]] = {}
        for player in players:
            settings = player.engine
            with _blaming(player):
                if settings.program not in by_program:
                    with contextlib.closing(Engine(settings)) as engine:
                        by_program[settings.program] = engine.options
                listed = by_program[settings.program]
                for name, value in settings.options:
                    check_option(name, value, listed)
            self.threads = max(self.threads, thread_count(dict(settings.options), listed))
        return {player.engine: by_program[player.engine.program] for player in players}

    def _play_trials(self, game: Game, players: Sequence[Player]) -> None:
        self.close()
        option_sets, kinds = set[object](), set[object]()
        for player in players:
            key, kind = player.engine.process_key, (player.engine.program, player.engine.limits)
            if kind in kinds and (key in option_sets or len(option_sets) >= TRIED_OPTION_SETS):
                continue
            option_sets.add(key)
            kinds.add(kind)
            with _blaming(player):
                _play_a_little(game, engine := self._ready_engine(player))
            self.give_back(player, engine)


@contextlib.contextmanager
def _blaming(player: Player) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(f"{player.name}: engine.options: {error}") from error
    except EngineFailure as failure:
        slow = failure.reason == "timeout"
        hint = "\nIf it is only slow, raise engine.margin or engine.timeout." * slow
        raise InputError(f"the engine of {player.name} cannot play: {failure}{hint}") from failure


def _play_a_little(game: Game, engine: Engine) -> None:
    line = Line(game.start)
    position = game.position(line)
    for _ in range(TRIAL_PLIES):
        answer = engine.think(line, position.turn)
        if (move := position.parse_move(answer.move)) is None:
            return  # a refereed game will deal with that
        position.play(move)
        line = line.then(answer.move)
