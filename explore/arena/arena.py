"""Where one run's games are played: its workers, its openings and its journal."""

import contextlib
import functools
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import joblib

from explore.arena import folders, pace
from explore.arena.observer import Observer
from explore.arena.openings import OpeningList, Openings, make_openings
from explore.arena.unfinished import Unfinished
from explore.games.protocol import BLACK, Outcome
from explore.identity import identity_of
from explore.networks.files import NetworkFile
from explore.rating.tally import PairResult, Tally
from explore.records.journal import DAMAGED_NAME, Journal
from explore.search.engine_settings import EngineSettings
from explore.search.player import Player
from explore.search.settings import LeafRule
from explore.seeds import derive_seed
from explore.workers.check import check_here
from explore.workers.jobs import GameJob, PlayedGame, ProbeJob, make_record
from explore.workers.pool import Pool
from explore.workers.settings import RunSettings, SelfPlaySettings

# Raise this when the same settings would give other games, so that old journals are not resumed.
BEHAVIOUR_VERSION = 1
TAIL_GAMES = 6


@dataclass(frozen=True)
class Pairing:
    """Pair n plays opening `first_opening + n` twice: `a` as Black, then `b` as Black."""

    label: str  # unique within a run; the seeds depend on it
    a: Player
    b: Player
    first_opening: int = 0
    self_play: SelfPlaySettings | None = None  # then each game has an opening of its own
    openings: Openings | None = None  # in place of the run's
    leaf_rule: LeafRule | None = None

    @property
    def deterministic(self) -> bool:
        at_random = self.self_play and self.self_play.random_moves
        return self.a.deterministic and self.b.deterministic and not at_random

    def jobs(self, pair: int, settings: RunSettings, openings: Openings) -> Iterator[GameJob]:
        playout = settings.resign.playout
        for game, players in enumerate([(self.a, self.b), (self.b, self.a)]):
            unpaired = self.self_play or self.leaf_rule
            opening = self.first_opening + (2 * pair + game if unpaired else pair)
            yield GameJob(
                openings[opening],
                players,
                derive_seed(settings.seed, self.label, pair, game),
                settings.max_plies,
                affinity=opening,
                resign_below=settings.resign.threshold,
                play_out=int((pair + 1) * playout) > int(pair * playout),
                self_play=self.self_play,
                leaf_rule=self.leaf_rule,
                draw=None if settings.draw.score is None else settings.draw,
            )


class PlayedPair(NamedTuple):
    pairing: Pairing
    pair: int
    result: PairResult
    games: list[PlayedGame]
    is_new: bool  # to the journal


class Arena:
    journal: Journal
    is_fresh: bool  # it was asked to use nothing that is stored
    _unfinished: Unfinished

    def __init__(
        self,
        settings: RunSettings,
        players: Sequence[Player],
        listed: OpeningList | None,
        pairs_at_once: int,
        observer: Observer,
        games_in_tasks: int = 0,
    ) -> None:
        """Sampled openings come from the last player's network."""
        self.settings, self.listed, self.observer = settings, listed, observer
        self.game = settings.rules
        self._players, self._most_workers = players, pairs_at_once
        self._paces: dict[tuple[Player, ...], float] = {}
        self.replaced: list[str] = []  # the names of folders that were set aside
        self._forfeits: set[tuple[str, str]] = set()
        self.pool = Pool(settings, pairs_at_once, observer.say, games_in_tasks)
        self._closing = contextlib.ExitStack()
        self._sampler = settings.sampler
        self.openings = self.make_openings(listed, players[-1].network, settings.seed)

    def make_openings(
        self, listed: OpeningList | None, network: NetworkFile, seed: int
    ) -> Openings:
        return make_openings(listed, self.game, self.pool.gather, self._sampler or network, seed)

    def close(self) -> None:
        self.pool.close()
        self._closing.close()
        if hasattr(self, "journal"):
            self.journal.close()

    @functools.cached_property
    def scratch(self) -> Path:
        """A folder for files that are not needed once the run stops."""
        return Path(self._closing.enter_context(tempfile.TemporaryDirectory()))

    def prepare(self, in_this_process: bool = False) -> None:
        """Raises InputError if a player cannot play. In this process, engines are not tried."""
        if self.listed and self.listed.note:
            self.observer.say(self.listed.note)
        sampler = [Player("openings", self._sampler)] if self._sampler else []
        players = [*dict.fromkeys(self._players), *sampler]
        if in_this_process:
            self._play_here = check_here(self.settings, players)
            return
        self.pool.prepare(players)
        if (self.settings.workers or 0) > self.pool.workers and any(
            p.engine.timed for p in self._players
        ):
            self.observer.say(
                f"Using {self.pool.workers} workers, so that each timed engine has its own cores."
            )

    @property
    def engines(self) -> list[EngineSettings]:
        """One for each program."""
        return list({p.engine.program: p.engine for p in self._players if p.is_engine}.values())

    def reseed(self, seed: int) -> None:
        self.settings = replace(self.settings, seed=seed)
        self.openings = self.make_openings(self.listed, self._players[-1].network, seed)

    def stored_run(self, kind: str, subject: dict[str, Any]) -> Path | None:
        """The folder of an earlier start of this run."""
        stored = self._stored_identity(kind, subject)
        return folders.folder_of(kind, stored) if stored else None

    def replace_run(self, folder: Path) -> None:
        aside = folders.set_run_aside(folder)
        self.replaced.append(folder.name)
        self.observer.say(f"The earlier run is kept in {aside}.")

    def open_journal(self, kind: str, subject: dict[str, Any], fresh: bool) -> Journal:
        self.is_fresh = fresh
        if fresh and (folder := self.stored_run(kind, subject)):
            self.replace_run(folder)
        stored = None if fresh else self._stored_identity(kind, subject)
        identity = stored or self._identity(kind, subject)
        named = self.settings.precision != "auto"
        heading = {"identity": identity, "precision_was_named": named}
        self.journal = journal = Journal(folders.folder_of(kind, identity), heading)
        if journal.damaged_lines:
            self.observer.say(
                f"Damaged lines in the journal: {journal.damaged_lines}. They are now in "
                f"{journal.folder / DAMAGED_NAME}, and their work is done again."
            )
        self.pool.use_precision(identity["run"]["precision"])
        self._unfinished = Unfinished(journal)
        return journal

    def _stored_identity(self, kind: str, subject: dict[str, Any]) -> dict[str, Any] | None:
        auto = self.settings.precision == "auto"
        return folders.stored_identity(kind, self._identity(kind, subject), auto)

    def _identity(self, kind: str, subject: dict[str, Any]) -> dict[str, Any]:
        run = identity_of(self.settings) | {"precision": self.pool.precision}
        for key in ("workers", "engine_processes", "device", "cluster", "book_plies"):
            run.pop(key, None)
        run |= {"board_size": self.game.shape.side}
        run["opening_network"] = self._sampler and self._sampler.key
        if self.listed:
            run["openings"] = self.listed.digest()
        engines = {"engines": self.pool.engine_identity} if self.pool.engine_identity else {}
        return {"behaviour": BEHAVIOUR_VERSION, "run": run, kind: subject} | engines

    def finish(self, size: int) -> None:
        self.journal.finish(size)
        self._unfinished.clear()

    def gather(self, jobs: Sequence[GameJob | ProbeJob], unit: str) -> list[Any]:
        """The results of jobs that are not journalled one by one, in the jobs' order."""
        results = {}
        for index, result in self._unfinished.run(self.pool, jobs):
            results[index] = result
            self.observer.advance(0, f"{len(results)}/{len(jobs)} {unit}")
        return [results[index] for index in range(len(jobs))]

    def seconds_a_move(self, players: Sequence[Player]) -> float:
        """In a dry run it is measured on one core, and shared among those that a run would use."""
        play, workers = (
            (self.pool.gather, self.pool.workers) if self.pool.workers else (self._play_here, 1)
        )
        if (key := tuple(players)) not in self._paces:
            seconds = pace.seconds_a_move(
                play, self.game, players, workers, self.settings.max_plies
            )
            self._paces[key] = seconds if self.pool.workers else seconds / self.cores
        return self._paces[key]

    @property
    def cores(self) -> int:
        """The workers that play, or that would in a dry run."""
        wanted = min(self.settings.workers or joblib.cpu_count(), self._most_workers)
        return self.pool.workers or min(wanted, joblib.cpu_count())

    @property
    def tail_games(self) -> int:
        """The last games of a stage run in small batches, and cost as much as so many more."""
        return TAIL_GAMES * self.cores

    @property
    def typical_plies(self) -> float:
        return pace.typical_plies(self.game, self.settings.max_plies)

    def play_pairs(
        self, pairs: Sequence[tuple[Pairing, int]], count_moves: Callable[[int], None]
    ) -> Iterator[PlayedPair]:
        """Play them all at once. One that the journal already holds is not added again."""
        jobs = [
            job
            for pairing, pair in pairs
            for job in pairing.jobs(pair, self.settings, pairing.openings or self.openings)
        ]
        halves: dict[int, PlayedGame] = {}
        for index, played in self._unfinished.run(self.pool, jobs, count_moves):
            pairing, pair = pairs[index // 2]
            halves[index] = played
            if played.outcome.detail:
                self._warn_of_forfeit(jobs[index], played.outcome)
            if index ^ 1 in halves:
                games = {side: halves.pop(side) for side in (index & ~1, index | 1)}
                records = [make_record(pair, "ab"[n % 2], jobs[n], x) for n, x in games.items()]
                known = self.journal.result(pairing.label, pair)
                result = known or self.journal.add_pair(pairing.label, pair, records)
                yield PlayedPair(pairing, pair, result, list(games.values()), not known)
        if jobs:
            self._unfinished.clear()

    def tally(self, pairing: Pairing, end: int, first: int = 0) -> Tally:
        """Of those pairs from `first` to `end` that have been played."""
        return self.journal.tally(pairing.label, range(first, end), pairing.deterministic)

    def _warn_of_forfeit(self, job: GameJob, outcome: Outcome) -> None:
        loser = job.players[outcome.winner == BLACK].name
        if (loser, outcome.reason) not in self._forfeits:  # the result counts the rest
            self._forfeits.add((loser, outcome.reason))
            self.observer.say(f"{loser} forfeits a game: {outcome.detail}")
