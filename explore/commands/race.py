"""`explore race`: which of two recipes trains the stronger network for the same compute."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from explore.arena import selfplay
from explore.arena.arena import Arena
from explore.arena.deadline import Deadline, duration_text
from explore.commands.estimate import Workload, estimate_seconds
from explore.commands.run import Command, Run, Settings
from explore.config import schema
from explore.config.overrides import Overrides
from explore.errors import InputError
from explore.learning.racing import pace, race, wording
from explore.learning.racing.planning import plan_race
from explore.learning.racing.start import first_expert
from explore.learning.racing.trainings import Trainings, fingerprint
from explore.learning.recipe import RecipePlan
from explore.rating.score import Totals
from explore.records.games import Record
from explore.records.journal import Journal
from explore.reporting.report import Child, Interim, Report
from explore.reporting.wording import caveats, elo_with_interval, limit_drew, signed, value_text
from explore.results import Inline, as_dict

FEWEST_SEEDS = 2
RATING_SHARE = 1.15  # of the time that training takes, with the games that rate it


@dataclass(frozen=True)
class RaceResult:
    a: str
    b: str
    advice_for: str
    verdict: str
    outcome: Inline[race.Outcome]
    looks: int
    differences: dict[str, list[Any]]
    totals: Inline[Totals]
    recipe: Path  # A's, with the games that B's compute allows


class Race(Command[RaceResult]):
    kind, size_key, children = "race", "seeds", "training runs"

    def __init__(self, a: str, b: str, overrides: Overrides) -> None:
        self.plan = plan = plan_race(a, b, overrides)
        self.run, self.openings, self.deadline = plan.b.run, plan.b.openings, plan.deadline
        self._sides = {"a": plan.a, "b": plan.b}
        self._rules = race.Rules(plan.race.games, plan.race.halvings)
        self.players, self.roles = [*plan.a.learners(), *plan.b.learners()], {}
        self._differences = _differences(plan.a, plan.b)
        same = plan.a.name == plan.b.name
        self._names = [f"{x.upper()}" if same else self._sides[x].name for x in "ab"]
        self.title = f"race {plan.a.name} vs {plan.b.name}"
        self.most_pairs = 3 * plan.race.seeds
        self.games_in_tasks = self.most_pairs * plan.b.learning.settings().selfplay.games

    def settings(self) -> Settings:
        sides = {side: x.training_settings() for side, x in self._sides.items()}
        student = self.plan.b.learning.described()["student"]
        return schema.values_of(self.plan.race) | sides | {"student": student}

    def identity(self) -> Settings:
        sides = {side: [x.name, fingerprint(x)] for side, x in self._sides.items()}
        student = self.plan.b.learning.student.fingerprint()
        return sides | {"student": student, "rules": [self._rules.games, self._rules.halvings]}

    def check(self, arena: Arena) -> None:
        first_expert(arena, self.plan.a)  # only to check it: both sides take B's compute
        self._expert = first_expert(arena, self.plan.b)
        for recipe in self._sides.values():
            settings = recipe.learning.settings().selfplay
            selfplay.warn_of_copies(
                arena.observer, recipe.expert, settings, recipe.learning.openings
            )
        if self.deadline and (arena.pool.workers or not arena.engines):
            least = estimate_seconds(arena, self.workload(arena, FEWEST_SEEDS))
            if least > self.deadline.seconds:
                raise InputError(
                    f"time_limit: {FEWEST_SEEDS} seeds need {duration_text(least)} here. "
                    "Raise it, or lower selfplay.games, iterations or halvings."
                )

    def open_journal(self, arena: Arena, fresh: bool) -> Journal:
        journal = super().open_journal(arena, fresh)
        self._race = race.Race(arena, Trainings(arena), self.plan.a, self.plan.b, self._rules)
        return journal

    def workload(self, arena: Arena, size: int) -> Workload:
        # A dry run has no journal, and a time limit decides the seeds later.
        can_look = hasattr(self, "_race") and not self.deadline
        copied = self._race.runs_to_copy(size) if can_look else 0
        moves = pace.moves_of_race(self.plan.b, self._rules, size)
        return [([self._expert], moves - copied * pace.moves_of_run(self.plan.b))]

    def work(self, run: Run, size: int) -> RaceResult:
        arena, plan = run.arena, self.plan
        if self.deadline:
            deadline = self.deadline
            size = arena.journal.remember(deadline.note, lambda: self._fill(arena, deadline, size))
        size = max([size, *arena.journal.finished_sizes])
        outcome = self._race.run(size, look := arena.journal.look(size))
        for trained in outcome.runs:
            run.tracker.publish_child(self._child(trained))
        sized = plan.a.with_games(outcome.games_of("a") / plan.a.recipe.iterations)
        return RaceResult(
            a=plan.a.name,
            b=plan.b.name,
            advice_for="training",
            verdict=outcome.rating.verdict,
            outcome=outcome,
            looks=look,
            differences=self._differences,
            totals=self._race.league.totals(),
            recipe=sized.write(arena.journal.folder / "recipe.yaml"),
        )

    def _child(self, trained: race.RatedRun) -> Child:
        place = {"side": trained.side, "seed": trained.seed, "share": trained.share}
        params = self._sides[trained.side].training_settings() | place
        facts = {"elo": trained.elo, "compute": trained.compute}
        facts |= {"cpu_seconds": trained.cpu_seconds, "games": trained.games}
        sentence = (
            f"{self._sides[trained.side].name} with {trained.share:.0%} of B's compute reached "
            f"{signed(trained.elo)} Elo above the mean of B's whole runs."
        )
        name, files = trained.name, [trained.file]
        return Child(name, name, [sentence], params, facts, lambda: files, place, has_page=False)

    def interim(self, run: Run) -> Interim:
        if not (scores := [score for score in self._race.league.scores() if score.pairs]):
            return Interim()
        games = sum(score.totals.games for score in scores)
        curves = {score.match: score.rating.elo for score in scores}
        run.tracker.publish_step(games, {"games": games, "curve": curves}, "games")
        note = "The intervals below do not include the luck of training. The verdict will."
        journal = run.arena.journal

        def records() -> Iterator[Record]:
            for match in curves:
                for record in journal.games(match, journal.pairs_in_order(match)):
                    yield {"match": match} | record

        return Interim([note], tables=[wording.by_match(scores)], games=records)

    def _fill(self, arena: Arena, deadline: Deadline, most: int) -> int:
        """Adds seeds while they fit. No result is looked at, so the verdict stays honest."""
        each = estimate_seconds(arena, self.workload(arena, 1))
        seeds, share = 0, 0.5
        while seeds < most:
            more = min(most - seeds, int(share * deadline.left() / each))
            if seeds and more < 1:
                break
            started, before = time.monotonic(), seeds
            seeds = max(FEWEST_SEEDS, seeds + more)
            outcome = self._race.run(seeds, arena.journal.look(seeds))
            # Stored runs take no time now, but say what a new one would.
            trained = sum(run.cpu_seconds for run in outcome.runs) / seeds / arena.cores
            measured = (time.monotonic() - started) / (seeds - before)
            each, share = max(measured, RATING_SHARE * trained), 1
        return seeds

    def size_of(self, result: RaceResult, asked: int) -> int:
        return result.outcome.seeds

    def report(self, run: Run, result: RaceResult) -> Report:
        from explore.learning import plots
        from explore.reporting.plots import save

        outcome, (a, b) = result.outcome, self._names
        opening = {
            "better": f"{a} trains a stronger network than {b}",
            "worse": f"{a} trains a weaker network than {b}",
            "no_difference": f"These runs do not show yet whether {a} trains better than {b}",
        }[result.verdict]
        verdict = f"{opening}: {elo_with_interval(outcome.rating)} at equal compute."
        changes = [["Setting", "A", "B"]]
        changes += [[key, *map(value_text, both)] for key, both in result.differences.items()]
        tables = [changes] * (len(changes) > 1) + [wording.by_length(outcome)]
        figure, league = plots.elo_by_compute(outcome), self._race.league
        speedup = [wording.speedup_sentence(outcome, a, b)] * bool(self._rules.halvings)
        more = [f"For a narrower interval, run it again with seeds={2 * outcome.seeds}."]
        return Report(
            f"Race: {result.a} against {result.b}",
            verdict + limit_drew(result.totals),
            [
                *speedup,
                *wording.details(outcome),
                *caveats(result.totals, result.looks, {}),
                *more * (result.verdict == "no_difference"),
            ],
            run.games_of(league.scores()),
            as_dict(outcome.speedups) | {"cpu_seconds": outcome.cpu_seconds},
            tables=tables,
            links={"Recipe": result.recipe},
            page={"race_curves": figure, "tables": tables},
            files=[result.recipe, save(figure, result.recipe.with_name("elo_against_compute.png"))],
        )


def _differences(a: RecipePlan, b: RecipePlan) -> dict[str, list[Any]]:
    """A's games follow from B's compute, so they are none."""
    first, second = a.training_settings(), b.training_settings()
    return {
        key: [first.get(key), second.get(key)]
        for key in first | second
        if key != "selfplay.games" and first.get(key) != second.get(key)
    }
