"""Where one run's games are played: its workers, its openings and its journal."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from explore.arena.jobs import GameJob
from explore.arena.journal import Journal
from explore.arena.observer import Observer
from explore.arena.openings import ListedOpenings, OpeningList, SampledOpenings
from explore.arena.pool import Pool
from explore.arena.records import Record, make_record
from explore.arena.settings import RunSettings
from explore.games.protocol import BLACK, Outcome
from explore.games.registry import GAMES
from explore.rating.tally import PairResult, Tally
from explore.search.player import Player
from explore.seeds import derive_seed

# Raise this when the same settings would give other games, so that old journals are not resumed.
BEHAVIOUR_VERSION = 1
RUNS_FOLDER = "explore-runs"


@dataclass(frozen=True)
class Pairing:
    """Pair n plays opening `first_opening + n` twice: `a` as Black, then `b` as Black."""

    label: str  # unique within a run; the seeds depend on it
    a: Player
    b: Player
    first_opening: int = 0

    @property
    def deterministic(self) -> bool:
        return self.a.deterministic and self.b.deterministic


class Arena:
    journal: Journal

    def __init__(
        self,
        settings: RunSettings,
        players: Sequence[Player],
        listed: OpeningList | None,
        pairs_at_once: int,
        observer: Observer,
    ) -> None:
        """Sampled openings come from the last player's network."""
        self.settings, self.listed, self.observer = settings, listed, observer
        self.game = GAMES[settings.game]
        self._players = players
        self._forfeits: set[tuple[str, str]] = set()
        self.pool = Pool(settings, most_workers=pairs_at_once)
        self.openings = (
            ListedOpenings(listed.lines, settings.seed)
            if listed
            else SampledOpenings(self.game, self.pool, players[-1].network, settings.seed)
        )

    def close(self) -> None:
        self.pool.close()
        if hasattr(self, "journal"):
            self.journal.close()

    def prepare(self) -> None:
        self.pool.prepare(list(dict.fromkeys(self._players)))
        if (self.settings.workers or 0) > self.pool.workers and any(
            p.engine.timed for p in self._players
        ):
            self.observer.say(
                f"Using {self.pool.workers} workers, so that timed engines have their cores."
            )

    def open_journal(self, kind: str, subject: dict[str, Any], fresh: bool) -> Journal:
        """The same settings and `subject` always lead to the same folder."""
        run = asdict(self.settings) | {"precision": self.pool.precision}
        del run["workers"], run["device"]
        if self.listed:
            run["openings"] = _digest(self.listed.lines)
        identity = {"behaviour": BEHAVIOUR_VERSION, "run": run, kind: subject}
        folder = Path.cwd() / RUNS_FOLDER / f"{kind}-{_digest(identity)[:12]}"
        self.journal = Journal(folder, identity, fresh)
        return self.journal

    def play(self, pairings: Sequence[Pairing], pairs: range) -> Iterator[PairResult]:
        """Play and journal those of these pairs that the journal lacks, all at once."""
        missing = [
            (pairing, pair)
            for pair in pairs  # outermost, so that games from one opening meet in the cache
            for pairing in pairings
            if not self.journal.result(pairing.label, pair)
        ]
        jobs = [job for pairing, pair in missing for job in self._jobs(pairing, pair)]
        halves: dict[int, Record] = {}
        for index, played in self.pool.run(jobs):
            pairing, pair = missing[index // 2]
            halves[index] = make_record(pair, "ab"[index % 2], jobs[index], played)
            if played.outcome.detail:
                self._warn_of_forfeit(jobs[index], played.outcome)
            if index ^ 1 in halves:
                games = [halves.pop(index & ~1), halves.pop(index | 1)]
                yield self.journal.add_pair(pairing.label, pair, games)

    def tally(self, pairing: Pairing, pairs: int) -> Tally:
        """Of those among the first `pairs` that have been played."""
        tally = Tally(pairing.deterministic)
        for pair in range(pairs):
            if result := self.journal.result(pairing.label, pair):
                tally.add(result)
        return tally

    def _warn_of_forfeit(self, job: GameJob, outcome: Outcome) -> None:
        loser = job.players[outcome.winner == BLACK].name
        if (loser, outcome.reason) not in self._forfeits:  # the result counts the rest
            self._forfeits.add((loser, outcome.reason))
            self.observer.say(f"{loser} forfeits a game: {outcome.detail}")

    def _jobs(self, pairing: Pairing, pair: int) -> Iterator[GameJob]:
        settings, opening = self.settings, pairing.first_opening + pair
        playout = settings.resign.playout
        for game, players in enumerate([(pairing.a, pairing.b), (pairing.b, pairing.a)]):
            yield GameJob(
                self.openings[opening],
                players,
                derive_seed(settings.seed, pairing.label, pair, game),
                settings.max_plies,
                affinity=opening,
                resign_below=settings.resign.threshold,
                play_out=int((pair + 1) * playout) > int(pair * playout),
            )


def _digest(data: Any) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()
