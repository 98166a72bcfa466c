"""Two recipes, trained over several seeds at B's compute, and how their networks compare."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from explore.arena.arena import Arena, Pairing
from explore.errors import RunError
from explore.learning.racing.league import League, Meeting
from explore.learning.racing.trainings import Trained, Training, Trainings
from explore.learning.recipe import RecipePlan
from explore.rating.bradley_terry import Standings
from explore.rating.elo import Rating
from explore.rating.score import Score
from explore.rating.seeds import Gaps, Speedup, luck_of, rate_gaps, speedup_of
from explore.results import Inline
from explore.search.player import Player
from explore.seeds import derive_seed

OTHER = {"a": "b", "b": "a"}
START = "start"


class Rules(NamedTuple):
    games: int  # of each seed's two networks against each other
    halvings: int  # the most times that a side's compute is halved
    prefix: str = ""  # of its labels, which also gives it seeds of its own
    first_opening: int = 0


@dataclass(frozen=True)
class RatedRun:
    name: str
    side: str
    pair: int  # the two sides' runs with this number have the same seed
    seed: int
    share: float  # of B's compute, as planned
    compute: float
    cpu_seconds: float
    games: int  # of self-play
    elo: float  # above the mean of B's whole runs
    file: Path


@dataclass(frozen=True)
class Outcome:
    rating: Inline[Rating]
    speedups: Inline[Speedup]
    seeds: int
    elo_by_seed: list[float]
    luck: float
    compute: float  # of one of B's runs, on average
    cpu_seconds: dict[str, float]  # of a whole run of each side, on average
    start_elo: float | None  # where both start from one trained network
    over_start: dict[str, Rating]  # of each side's whole runs, if there is such a start
    runs: list[RatedRun]

    def whole_runs(self, side: str) -> list[RatedRun]:
        return [run for run in self.runs if (run.side, run.share) == (side, 1)]

    def games_of(self, side: str) -> float:
        """Of one whole run, on average."""
        return float(np.mean([run.games for run in self.whole_runs(side)]))


class RunFailed(RunError):
    def __init__(self, side: str, run: Trained) -> None:
        super().__init__(f"{side.upper()} failed with seed={run.training.seed}: {run.failure}")
        self.side = side


class Race:
    """Both sides' networks play as B's student. What is stored is not done again."""

    def __init__(
        self, arena: Arena, trainings: Trainings, a: RecipePlan, b: RecipePlan, rules: Rules
    ) -> None:
        self._arena, self._trainings, self._rules = arena, trainings, rules
        self._recipes, self.league = {"a": a, "b": b}, League(arena)
        starts = [(x.learning.start, x.learning.start_weights) for x in (a, b)]
        network, weights = starts[0]
        self._start: Player | None = None
        if starts[0] == starts[1] and (network or (weights and weights.name != "zero")):
            start = {"weights": weights} if weights else {"network": network}
            self._start = replace(b.learning.student, name=START, **start)

    def run(self, seeds: int, look: int) -> Outcome:
        """Raises RunFailed if a whole run does."""
        self.league, self._seeds = League(self._arena), range(seeds)
        self._runs: dict[tuple[str, int], list[Trained]] = {}  # by side and halvings
        self._add([("b", 0)], "Training B")
        shorter = [(side, 1) for side in OTHER] if self._rules.halvings else []
        self._add(
            [("a", 0), *shorter], "Training A" + ", and both at half the compute" * bool(shorter)
        )
        for halvings in range(2, self._rules.halvings + 1):
            # Only while the interval of the speed-up is open at that side's end.
            curve, wanted = self._curve(), []
            for side, sign, closed in (("a", 1, "worse"), ("b", -1, "better")):
                last = curve.get(sign * (halvings - 1))
                if last and rate_gaps(last, look).verdict != closed:
                    wanted.append((side, halvings))
            self._add(wanted, f"Training at 1/{2**halvings} of the compute")
        return self._outcome(look)

    def runs_to_copy(self, seeds: int) -> float:
        """In whole runs: those that every such race needs, and that another has finished."""
        lengths = [("a", 0), *[("a", 1), ("b", 1)] * bool(self._rules.halvings)]
        find, total = self._trainings.finished_elsewhere, 0.0
        for number in range(seeds):
            if whole := find(self._training("b", 0, number, None)):
                found = (
                    n for side, n in lengths if find(self._training(side, n, number, whole.work))
                )
                total += 1 + sum(2.0**-halvings for halvings in found)
        return total

    def score(self, outcome: Outcome, look: int) -> Score:
        """The games between each seed's whole runs, with the race's own rating."""
        direct = Score.of(self._label("a-b"), self.league.tally(self._label("a-b")), look)
        return replace(direct.rated(outcome.rating), elo_by_seed=outcome.elo_by_seed)

    def _add(self, lengths: list[tuple[str, int]], title: str) -> None:
        whole = [run.work for run in self._runs.get(("b", 0), ())]
        trainings = [
            self._training(*length, seed, whole[seed] if whole else None)
            for length in lengths
            for seed in self._seeds
        ]
        trained, meetings = iter(self._trainings.train(trainings, title)), list[Meeting]()
        for side, halvings in lengths:
            runs = list(itertools.islice(trained, len(self._seeds)))
            if failed := next((run for run in runs if run.failure), None):
                if not halvings:
                    raise RunFailed(side, failed)
                continue  # the curve ends before this length
            self._runs[side, halvings] = runs
            meetings += self._meetings(side, halvings)
        self.league.play(meetings, "Rating the networks")

    def _training(self, side: str, halvings: int, number: int, work: float | None) -> Training:
        """`work` is that of B's whole run, which every other run of the seed is sized by."""
        prefix, label = self._rules.prefix, f"{side}-{number + 1}"
        label += f"-short-{halvings}" * bool(halvings)
        seed = derive_seed(self._arena.settings.seed, prefix, "race", number) % 10**9
        budget = None if work is None else round(work / 2**halvings)
        return Training(self._label(label), self._recipes[side], seed, budget)

    def _meetings(self, side: str, halvings: int) -> Iterator[Meeting]:
        """The main ones are within a seed, so that the seeds' errors are independent."""
        own, games = self._players(side, halvings), self._rules.games
        if halvings:
            name = f"{side}-short-{halvings}"
            yield from self._in_turn(name, own, self._players(OTHER[side], 0), games)
            yield from self._in_turn(
                f"{name}-own", own, self._players(side, halvings - 1), games // 2
            )
        elif side == "a":
            yield from self._in_turn("a-b", own, self._players("b", 0), games)
            yield from self._in_turn("links", own[1:], self._players("b", 0), games // 2)
            if self._start:
                starts = [self._start] * len(own)
                yield from self._in_turn(START, self._players("b", 0), starts, games // 2)

    def _in_turn(
        self, name: str, a: list[Player], b: list[Player], games: int
    ) -> Iterator[Meeting]:
        pairs = max(1, games // 2)
        for number, players in enumerate(zip(a, b, strict=False)):
            pairing = Pairing(self._label(name), *players, self._rules.first_opening)
            yield Meeting(pairing, range(number * pairs, (number + 1) * pairs))

    def _players(self, side: str, halvings: int) -> list[Player]:
        return [run.as_player(self._recipes["b"]) for run in self._runs[side, halvings]]

    def _label(self, name: str) -> str:
        return f"{self._rules.prefix}-{name}".lstrip("-")

    def _curve(self) -> dict[int, Gaps]:
        standings, curve = self.league.standings(), {}
        for side, halvings in self._runs:
            lengths = {side: halvings, OTHER[side]: 0}
            a, b = ([run.label for run in self._runs[x, lengths[x]]] for x in "ab")
            curve[lengths["a"] - lengths["b"]] = _gaps(standings, a, b)
        return curve

    def _outcome(self, look: int) -> Outcome:
        standings, curve, whole = self.league.standings(), self._curve(), self._runs["b", 0]
        zero, size = standings.elo_of([run.label for run in whole]).mean(), whole[0].size
        runs = [
            RatedRun(
                *(run.label, side, number, run.training.seed, 2.0**-halvings, run.work / size),
                *(round(run.cpu_seconds, 1), run.games),
                *(float(standings.elo_of([run.label])[0] - zero), run.file),
            )
            for (side, halvings), own in sorted(self._runs.items())
            for number, run in enumerate(own, 1)
            if run.file
        ]
        return Outcome(
            rating=rate_gaps(curve[0], look),
            speedups=speedup_of(curve, look) if len(curve) > 1 else Speedup(None, None, None),
            seeds=len(whole),
            elo_by_seed=curve[0].by_seed.tolist(),
            luck=luck_of(curve[0]),
            compute=float(np.mean([run.work for run in whole])) / size,
            cpu_seconds={
                side: float(np.mean([run.cpu_seconds for run in self._runs[side, 0]]))
                for side in "ab"
            },
            start_elo=float(standings.elo_of([START])[0] - zero) if self._start else None,
            over_start={
                side: self._over_start(standings, side, look) for side in "ab" if self._start
            },
            runs=runs,
        )

    def _over_start(self, standings: Standings, side: str, look: int) -> Rating:
        own = [run.label for run in self._runs[side, 0]]
        return rate_gaps(_gaps(standings, own, [START]), look)


def _gaps(standings: Standings, a: list[str], b: list[str]) -> Gaps:
    return Gaps(standings.elo_of(a) - standings.elo_of(b), standings.error_between(a, b))
