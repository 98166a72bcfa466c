"""Runs a `learning` sweep: waves of short training runs, a choice, then a race on fresh seeds."""

import contextlib
import math
from collections.abc import Callable, Iterator
from dataclasses import replace

from explore.arena.arena import Arena, Pairing
from explore.errors import RunError
from explore.learning.racing.league import League, Meeting
from explore.learning.racing.race import Outcome, Race, RunFailed
from explore.learning.racing.trainings import Trained, Training, Trainings
from explore.rating.score import Score, Totals
from explore.rating.tally import Tally
from explore.results import as_dict
from explore.search.player import Player
from explore.seeds import derive_seed
from explore.storage import printable
from explore.tuning.confirmation import UNMEASURED, book
from explore.tuning.goals.learning import Learning
from explore.tuning.goals.strength import Varieties
from explore.tuning.plan import BASELINE_RUNS, WAVE, SweepPlan
from explore.tuning.results import Baseline, Confirmed, Estimates, SweepResult, TrialResult
from explore.tuning.study import Tuner, problem_of
from explore.tuning.surrogate.effects import Reading
from explore.tuning.surrogate.model import Trial
from explore.tuning.surrogate.rated import RatedModel
from explore.tuning.surrogate.space import Params


class TrainingSearch:
    """The baseline's runs and the trials' are rated in one pool, where the former average 0."""

    def __init__(self, plan: SweepPlan, arena: Arena, goal: Learning) -> None:
        assert plan.recipe
        self._plan, self._recipe, self._arena, self._goal = plan, plan.recipe, arena, goal
        self._journal, self._pairs = arena.journal, plan.sweep.games // 2
        self._trainings, self._league = Trainings(arena), League(arena)
        self._players: dict[str, Player] = {}  # all that are rated
        self._trials: list[TrialResult] = []
        self._scores: list[Score] = []  # of every match that counts

    def run(self, most_trials: int, on_trial: Callable[[TrialResult], None]) -> SweepResult:
        plan, folder, self._luck = self._plan, self._journal.folder, self._train_baselines()
        problem = replace(problem_of(plan), luck=self._luck)
        self._tuner = Tuner(problem, plan.run.seed, plan.sweep.games, plan.sweep.sampler)
        with contextlib.closing(self._tuner):
            study = self._tuner.store_in(folder / "study.db", printable(plan.name))
            for first, end in self._goal.budget.waves(most_trials):
                self._play_wave(first, end, most_trials)
                for trial in self._trials[first:]:
                    on_trial(trial)
            if all(trial.score.failed for trial in self._trials):
                raise RunError("every trial failed in training. Lower train.learning_rate.")
            self._tuner.update_ratings()
            choice = self._journal.remember(f"choice/{len(self._trials)}", self._choose)
        best = choice["params"]
        score, outcome = self._confirm(best)
        verdict, advice = self._goal.verdict(score, Varieties(None, None))
        found = plan.recipe_for(best)
        if outcome:
            found = found.with_games(outcome.games_of("a") / found.recipe.iterations)
        found.write(folder / "best_found_recipe.yaml")
        named = {score.match, *(trial.score.match for trial in self._trials)}
        tallies = (self._journal.tally(x.match, range(x.pairs)) for x in self._scores)
        return SweepResult(
            sweep=plan.name,
            goal=plan.sweep.goal,
            advice_for=self._goal.advice_for,
            verdict=verdict,
            advice=advice,
            recommended=Confirmed(
                *(plan.described(best), score, UNMEASURED, True),
                *(folder / "recommended.yaml", folder / "best_found.yaml"),
                recipe=(found if verdict == "better" else self._recipe).write(
                    folder / "recipe.yaml"
                ),
                speedups=outcome.speedups if outcome else None,
            ),
            baseline=Baseline(plan.baseline.name, plan.described({}), UNMEASURED, None),
            trials=self._trials,
            failed_trials=sum(bool(trial.score.failed) for trial in self._trials),
            estimates=Estimates.from_dict(choice["estimates"]),
            totals=Totals.of(*tallies),
            conditions=self._goal.conditions(1),
            trial_conditions=self._goal.conditions(plan.sweep.trial_compute),
            variety_plies=0,
            study=study,
            luck=choice["luck"],
            race=outcome,
            other_matches=[x for x in self._scores if x.match not in named],
        )

    def _train_baselines(self) -> float:
        """Returns a first estimate of the standard deviation of one run's rating."""
        recipe, labels = self._goal.short_recipe, [f"baseline-{n}" for n in range(BASELINE_RUNS)]
        trainings = [Training(label, recipe, self._seed_of(label)) for label in labels]
        runs = self._trainings.train(trainings, "Training the baseline")
        if failure := next((run.failure for run in runs if run.failure), None):
            raise RunError(f"the baseline failed, so nothing can be compared with it: {failure}")
        self._baselines, self._budget = labels, round(sum(x.work for x in runs) / len(runs))
        self._players |= {run.label: run.as_player(recipe) for run in runs}
        meetings = [
            x for n, label in enumerate(labels) for x in self._meetings(label, [labels[n - 1]])
        ]
        self._league.play(meetings, "Rating the baseline's networks")
        standings = self._league.standings()
        games_error = standings.error_between(labels[:1], labels[1:])
        return max(float(standings.elo_of(labels).std(ddof=1)), games_error)

    def _play_wave(self, first: int, end: int, most_trials: int) -> None:
        plan, journal = self._plan, self._journal
        if f"settings/{first}" not in journal.notes:
            journal.forget(f"trial-{number}" for number in range(first, first + WAVE))
        wave = journal.remember(f"settings/{first}", self._tuner.propose)[: end - first]
        labels = [f"trial-{number}" for number in range(first, end)]
        title = plan.wave_title(first, end, most_trials)
        trainings = [
            Training(label, plan.recipe_for(params), self._seed_of(label), self._budget)
            for label, params in zip(labels, wave, strict=True)
        ]
        runs = self._trainings.train(trainings, f"{title}: training")
        opponents = self._meet(runs, first, f"{title}: rating")

        for label, params in zip(labels, wave, strict=True):
            tally = self._league.tally(label) if label in opponents else Tally()
            score = Score.of(label, tally)
            self._trials.append(
                TrialResult(plan.described(params), None, opponents.get(label, []), score)
            )
        standings = self._league.standings()
        for number, trial in enumerate(self._trials):
            if not trial.score.failed:
                rating = standings.rating_over(trial.score.match, self._baselines)
                rating = rating.widened(self._luck * math.sqrt(1 + 1 / BASELINE_RUNS))
                self._trials[number] = replace(trial, score=trial.score.rated(rating))
        told = [Trial(x, [], None, bool(run.failure)) for x, run in zip(wave, runs, strict=True)]
        self._tuner.tell(told, [trial.score.rating for trial in self._trials])

    def _meet(self, runs: list[Trained], first: int, title: str) -> dict[str, list[str]]:
        """Each meets one of the strongest so far, and one from the middle of the pool."""
        elo = self._league.standings().elo_of(names := [*self._players])
        ranked = [name for _, name in sorted(zip(-elo, names, strict=True))]
        opponents = {}
        for number, run in enumerate(runs, first):
            if not run.failure:
                self._players[run.label] = run.as_player(self._recipe)
                turn = number % 2
                opponents[run.label] = [ranked[turn], ranked[len(ranked) // 2 + turn]][
                    : self._pairs
                ]
        meetings = [x for label, others in opponents.items() for x in self._meetings(label, others)]
        self._league.play(meetings, title)
        return opponents

    def _meetings(self, label: str, opponents: list[str]) -> Iterator[Meeting]:
        for number, other in enumerate(opponents):
            ends = (self._pairs * n // len(opponents) for n in (number, number + 1))
            yield Meeting(Pairing(label, self._players[label], self._players[other]), range(*ends))

    def _seed_of(self, label: str) -> int:
        return derive_seed(self._plan.run.seed, label) % 10**9

    def _choose(self) -> dict[str, object]:
        self._arena.observer.stage("Choosing the best setting")
        best, model = self._tuner.recommend(lambda _: 0.0)
        assert isinstance(model, RatedModel)
        estimates = Reading(model, best, self._tuner.ratings()).estimates()
        return {"params": best, "estimates": as_dict(estimates), "luck": model.luck}

    def _confirm(self, best: Params) -> tuple[Score, Outcome | None]:
        plan, sweep = self._plan, self._plan.sweep
        booking = book(self._arena, plan, len(self._trials), best, sweep.confirm_games, "")
        rules = self._goal.rules(booking.games, booking.label, self._pairs)
        race = Race(self._arena, self._trainings, plan.recipe_for(best), self._recipe, rules)
        self._scores = self._league.scores()
        try:
            outcome = race.run(sweep.confirm_seeds, booking.look)
        except RunFailed as error:
            if error.side == "b":
                raise
            return Score.of(booking.label, Tally(), booking.look), None
        self._scores += race.league.scores()
        return race.score(outcome, booking.look), outcome
