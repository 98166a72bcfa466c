"""`explore selfplay`: a player's games against itself, as training data."""

import contextlib
import functools
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from explore.arena import selfplay
from explore.arena.arena import Arena, Pairing
from explore.arena.outputs import Output
from explore.arena.schedule import Schedule
from explore.commands.estimate import Workload
from explore.commands.run import Command, Run, Settings
from explore.config import schema
from explore.config.entries import Entry
from explore.config.overrides import Overrides, read_overrides
from explore.config.players import PLAYER_KEYS
from explore.config.runs import RUN_KEYS, Keys
from explore.errors import InputError
from explore.identity import identity_of
from explore.reporting.report import Interim, Report
from explore.reporting.wording import counted
from explore.results import Inline
from explore.workers.settings import SelfPlaySettings

SELF_PLAY_KEYS = schema.keys_of(SelfPlaySettings)
LABEL = "selfplay"


@dataclass(frozen=True)
class SelfPlayResult:
    player: str
    out: Path
    seed: int
    counts: Inline[selfplay.Counts]


class SelfPlay(Command[SelfPlayResult]):
    kind, size_key = "selfplay", "games"

    def __init__(self, name: str, out: str | Path, overrides: Overrides) -> None:
        sections = {key.partition(".")[0] for key in PLAYER_KEYS} - RUN_KEYS.keys()
        entries = [  # with only one player, its keys need no prefix
            entry.renamed(f"all.{entry.key}")
            if entry.key.partition(".")[0] in sections
            else entry.renamed(entry.key.removeprefix("selfplay."))
            for entry in read_overrides(overrides)
        ]
        keys = Keys(entries, SELF_PLAY_KEYS, {"player": Entry("player", name, literal=True)})
        (self.player,) = self.players = keys.players()
        self.selfplay = schema.build(SelfPlaySettings, keys.values)
        if not self.selfplay.games:
            raise keys.entries["games"].error("it must be 1 or more.")
        if self.player.is_engine:
            keys.forbid(("target_temperature",), "an engine names only one move", "")
        _check_out(out := Path(out), keys.game)
        self.run, self.openings = keys.run()
        self._out, self._seed_given = out.absolute(), "seed" in keys.entries
        self.roles, self.title = {"player": self.player}, f"selfplay {self.player.name}"
        self.most_pairs = self.selfplay.games

    def settings(self) -> Settings:
        return schema.values_of(self.selfplay) | ({} if self._seed_given else {"seed": None})

    def identity(self) -> Settings:
        return identity_of(self.selfplay) | {"games": None, "player": self.player.fingerprint()}

    def check(self, arena: Arena) -> None:
        selfplay.warn_of_copies(arena.observer, self.player, self.selfplay, self.openings)

    @contextlib.contextmanager
    def opened(self, arena: Arena, asked: int, fresh: bool) -> Iterator[int]:
        self._output = Output(self._out, arena, self.identity())
        with self._output.locked():
            if (held := self._output.open_run(self._seed_given, fresh)) > asked:
                arena.observer.say(f"{self._out.name} already holds {held} games, and keeps them.")
            yield max(asked, held)

    def workload(self, arena: Arena, size: int) -> Workload:
        return [(self.players, (size + arena.tail_games) * arena.typical_plies)]

    def work(self, run: Run, size: int) -> SelfPlayResult:
        arena, pairing = run.arena, Pairing(LABEL, self.player, self.player, 0, self.selfplay)
        Schedule(arena, {pairing: selfplay.pairs_for(size)}).play("Playing")
        arena.observer.stage(f"Writing {self._out.name}")
        self._output.write(selfplay.games_of(arena, LABEL, size), size)
        counts = selfplay.count(arena.game, selfplay.games_of(arena, LABEL, size))
        return SelfPlayResult(self.player.name, self._out, arena.settings.seed, counts)

    def interim(self, run: Run) -> Interim:
        games = 2 * run.arena.journal.pairs_in_order(LABEL)
        return Interim(games=functools.partial(selfplay.games_of, run.arena, LABEL, games))

    def report(self, run: Run, result: SelfPlayResult) -> Report:
        counts, won = result.counts, result.counts.results
        details = [f"Black won {won['black']}, drew {won['draw']} and lost {won['white']}."]
        if counts.drawn_by_limit:
            details.append(f"Games drawn at the move limit: {counts.drawn_by_limit:,}.")
        if counts.left_out:
            games = counted(counts.left_out, "game")
            details.append(f"Left out, as forfeited or without a move: {games}.")
        return Report(
            f"Self-play: {result.player}",
            f"{counted(counts.games, 'game')} of {result.player} gave {counts.positions:,} "
            f"positions, {counts.unique_positions:.1%} of them unique.",
            details,
            functools.partial(selfplay.games_of, run.arena, LABEL, counts.games),
            {},
            links={"Data": result.out},
        )


def _check_out(out: Path, game: str) -> None:
    suffixes = (".hcpe3", ".hcpe") if game == "shogi" else (".hcpe3",)
    if out.suffix.lower() not in suffixes:
        raise InputError(f"--out {out}: for {game}, its name must end in {' or '.join(suffixes)}.")
    folder = next(parent for parent in out.absolute().parents if parent.exists())
    if out.is_dir() or not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"--out {out}: a file cannot be written there.")
