"""Runs a sweep: waves of trials, a recommendation, then its confirmation."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace

from explore.arena import variety
from explore.arena.arena import Arena, Pairing
from explore.arena.schedule import Schedule
from explore.arena.variety import Probe
from explore.games.protocol import Line
from explore.rating.score import Score, Totals
from explore.results import as_dict
from explore.search.player import Player
from explore.seeds import derive_seed
from explore.storage import printable
from explore.tuning.confirmation import Confirmation, book, bookings
from explore.tuning.goals.strength import Goal, Varieties
from explore.tuning.plan import WAVE, SweepPlan
from explore.tuning.results import Baseline, Confirmed, Estimates, Profile, SweepResult, TrialResult
from explore.tuning.study import Tuner, problem_of
from explore.tuning.surrogate.effects import Reading
from explore.tuning.surrogate.model import BASELINE, Duel, Trial
from explore.tuning.surrogate.space import Params, Space

DUELS = 4  # a trial's games are shared among so many opponents, or fewer
SCOUTS = 64


class Search:
    def __init__(self, plan: SweepPlan, arena: Arena, goal: Goal) -> None:
        self._plan, self._arena, self._goal, self._budget = plan, arena, goal, goal.budget
        self._journal, self._pairs = arena.journal, plan.sweep.games // 2
        self._players = {BASELINE: plan.baseline}  # and each trial
        self._played: list[TrialResult] = []
        if goal.measures_variety:
            arena.observer.stage("Measuring variety")
        (self._baseline_variety,) = self._noted_varieties("baseline", [plan.baseline])
        least = goal.least_variety(self._baseline_variety or 0)
        problem = problem_of(plan, least)
        if least:
            problem = replace(problem, scouted=self._scout(problem.space))
        self._tuner = Tuner(problem, plan.run.seed, plan.sweep.games, plan.sweep.sampler)

    def run(self, most_trials: int, on_trial: Callable[[TrialResult], None]) -> SweepResult:
        plan, folder = self._plan, self._journal.folder
        with contextlib.closing(self._tuner):
            study = self._tuner.store_in(folder / "study.db", printable(plan.name))
            for first, end in self._budget.waves(most_trials):
                self._play_wave(first, end, most_trials)
                for trial in self._trials()[first:]:
                    on_trial(trial)
            trials = self._trials()
            self._tuner.update_ratings()
            best, estimates = self._choose()
        score, found, baseline = self._confirm(best)
        varieties = Varieties(found.variety, baseline.variety)
        verdict, advice = self._goal.verdict(score, varieties)
        scores = [*(trial.score for trial in trials), score]
        return SweepResult(
            sweep=plan.name,
            goal=plan.sweep.goal,
            advice_for=self._goal.advice_for,
            verdict=verdict,
            advice=advice,
            recommended=Confirmed(
                setting=plan.described(best),
                score=replace(score, verdict=verdict),
                profile=found,
                varied_enough=varieties.enough,
                file=folder / "recommended.yaml",
                best_found_file=folder / "best_found.yaml",
            ),
            baseline=Baseline(
                plan.baseline.name, plan.described({}), baseline, self._baseline_variety
            ),
            trials=trials,
            failed_trials=0,
            estimates=estimates,
            totals=Totals.of(*(self._journal.tally(x.match, range(x.pairs)) for x in scores)),
            conditions=plan.confirming.conditions(),
            trial_conditions=plan.conditions(),
            variety_plies=min(plan.sweep.variety_plies, plan.run.max_plies),
            study=study,
        )

    def _scout(self, space: Space) -> list[tuple[Params, float]]:
        """The variety of many settings, if one search of each probe serves them all."""
        notes, seed = self._journal.notes, derive_seed(self._plan.run.seed, "scouts")
        # A sweep that began without scouts goes on without them.
        if not notes.keys() & {"scouts", "wave/0", "proposals/0"}:
            settings = [*map(space.params_at, space.spread(SCOUTS, seed))]
            players = [self._plan.candidate("", params) for params in settings]
            if len(variety.alike(players)) == 1:
                self._journal.note(
                    "scouts", [*zip(settings, self._varieties(players), strict=True)]
                )
        return [(params, measured) for params, measured in notes.get("scouts", [])]

    def _play_wave(self, first: int, end: int, most_trials: int) -> None:
        plan, arena, games = self._plan, self._arena, self._plan.sweep.games
        wave = dict(zip(range(first, end), self._proposals(first), strict=False))
        title = plan.wave_title(first, end, most_trials)
        settings = {f"trial-{number}": params for number, (params, _) in wave.items()}
        candidates = [plan.candidate(*trial) for trial in settings.items()]
        self._players |= zip(wave, candidates, strict=True)
        duels = {n: list(self._duels(n, wave[n][1])) for n in wave}
        schedule = Schedule(arena, {x: pairs for own in duels.values() for _, x, pairs in own})
        later = 0 if self._budget.deadline else most_trials - end
        schedule.play(title, before=first * games, after=later * games)
        varieties = self._noted_varieties(f"trial-{end - 1}", candidates)

        told = []
        for number, (label, params), measured in zip(
            wave, settings.items(), varieties, strict=True
        ):
            own = duels[number]
            counts = [
                Duel(n, arena.tally(x, pairs.stop, pairs.start).all.evidence) for n, x, pairs in own
            ]
            told.append(Trial(params, counts, measured))
            repeats = all(pairing.deterministic for _, pairing, _ in own)
            score = Score.of(label, self._journal.tally(label, range(self._pairs), repeats))
            opponents = [pairing.b.name for _, pairing, _ in own]
            self._played.append(TrialResult(plan.described(params), measured, opponents, score))
        self._tuner.tell(told)

    def _proposals(self, first: int) -> list[tuple[Params, list[int]]]:
        """Each trial's setting and opponents. In the first release, all met the baseline."""
        journal = self._journal
        if f"proposals/{first}" in journal.notes:
            return [(params, [BASELINE]) for params in journal.notes[f"proposals/{first}"]]
        if f"wave/{first}" not in journal.notes:
            journal.forget(f"trial-{number}" for number in range(first, first + WAVE))
        duels = min(DUELS, self._pairs)
        return journal.remember(f"wave/{first}", lambda: self._tuner.propose_wave(duels))

    def _duels(self, number: int, opponents: list[int]) -> Iterator[tuple[int, Pairing, range]]:
        """Each opponent, with its share of the trial's pairs."""
        pairs, done = self._pairs, 0
        for opponent, shares in itertools.groupby(opponents):
            first, done = done, done + len(list(shares))
            pairing = Pairing(f"trial-{number}", self._players[number], self._players[opponent])
            yield (
                opponent,
                pairing,
                range(pairs * first // len(opponents), pairs * done // len(opponents)),
            )

    def _trials(self) -> list[TrialResult]:
        """Each with its Elo against the baseline, from all the games so far."""
        return [
            replace(x, score=x.score.rated(rating))
            for x, rating in zip(self._played, self._tuner.ratings(), strict=True)
        ]

    def _choose(self) -> tuple[Params, Estimates]:
        plan, journal, count = self._plan, self._journal, len(self._played)
        if f"choice/{count}" not in journal.notes:
            self._arena.observer.stage("Choosing the best setting")
            best, model = self._tuner.recommend(
                lambda x: self._varieties([plan.candidate("", x)])[0]
            )
            best = next((x.params for x in bookings(self._arena) if x.trials == count), best)
            estimates = Reading(model, best, self._tuner.ratings()).estimates()
            journal.note(f"choice/{count}", {"params": best, "estimates": as_dict(estimates)})
        choice = journal.notes[f"choice/{count}"]
        return choice["params"], Estimates.from_dict(choice["estimates"])

    def _confirm(self, best: Params) -> tuple[Score, Profile, Profile]:
        arena, budget = self._arena, self._budget
        limit = budget.deadline.name if budget.deadline else ""
        booking = book(arena, self._plan, len(self._played), best, budget.confirm_games(), limit)
        confirmation = Confirmation(arena, self._plan, booking)
        profiles = confirmation.profiles(self._goal.measures_variety)
        play = functools.partial(budget.play_confirmation, booking.games // 2)
        score = self._goal.confirm(
            booking.label, best, confirmation.first_opening, booking.look, play
        )
        return score, *profiles

    def _noted_varieties(self, name: str, players: list[Player]) -> list[float | None]:
        if self._goal.measures_variety:
            self._journal.remember(f"variety/{name}", lambda: self._varieties(players))
        noted = self._journal.notes.get(f"variety/{name}", [None] * len(players))
        return noted if isinstance(noted, list) else [noted]

    @functools.cached_property
    def _probes(self) -> list[Probe]:
        """Journalled, since other hardware would draw other positions for a resumed sweep."""
        sizes = self._pairs, self._plan.sweep.probes, self._plan.sweep.variety_plies
        rows = self._journal.remember(
            "probes",
            lambda: variety.draw_probes(self._arena, self._plan.baseline, "probes", *sizes),
        )
        return [Probe(Line(start, tuple(moves)), *rest) for (start, moves), *rest in rows]

    def _varieties(self, players: list[Player]) -> list[float]:
        measured = variety.measure(self._arena, players, self._probes)
        return [variety.mean(chances, self._probes).mean for chances in measured]
