"""Runs a sweep: waves of trials, a recommendation, then a confirmation on everything fresh."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from explore.arena import variety
from explore.arena.arena import Arena
from explore.arena.schedule import Schedule
from explore.arena.variety import Probe
from explore.errors import RunError
from explore.games.protocol import Line
from explore.rating.score import Score, Totals
from explore.rating.tally import Tally
from explore.reporting.store import local_uri
from explore.results import as_dict
from explore.search.player import Player
from explore.storage import printable
from explore.tuning import effects
from explore.tuning.goals.strength import Goal, Varieties
from explore.tuning.model import Trial
from explore.tuning.plan import SweepPlan
from explore.tuning.results import (
    Baseline,
    Confirmed,
    Effect,
    FrontPoint,
    Profile,
    SweepResult,
    TrialResult,
)
from explore.tuning.sampler import WAVE
from explore.tuning.space import Params, Space
from explore.tuning.study import Tuner

CONFIRM_PROBES_FACTOR = 2


class Search:
    """Openings go in order to the trials, to their probes, then to each confirmation."""

    def __init__(self, plan: SweepPlan, arena: Arena, goal: Goal) -> None:
        self._plan, self._arena, self._goal = plan, arena, goal
        self._settings, self._journal = plan.sweep, arena.journal
        self._pairs = plan.sweep.games // 2
        self._baseline_variety = self._journal.remember(
            "variety/baseline", lambda: self._varieties([plan.baseline])[0]
        )
        least, space = goal.least_variety(self._baseline_variety), Space(plan.parameters)
        self._tuner = Tuner(space, least, plan.run.seed, goal.luck, plan.sweep.sampler)

    def run(self, count: int, on_trial: Callable[[TrialResult], None]) -> SweepResult:
        plan, journal, folder, trials = self._plan, self._journal, self._journal.folder, []
        with contextlib.closing(self._tuner):
            self._tuner.store_in(folder / "study.db", printable(plan.name))
            for first in range(0, count, WAVE):
                for trial in self._play_wave(first, count):
                    trials.append(trial)
                    on_trial(trial)
            if all(trial.score.failed for trial in trials):
                raise RunError("every trial failed in training. Lower train.learning_rate.")
            if not {f"model/{count}", f"confirmation/{count}"} <= journal.notes.keys():
                self._choose(count)
        choice, model = journal.notes[f"confirmation/{count}"], journal.notes[f"model/{count}"]
        score, found, baseline = self._confirm(
            choice["number"], choice["params"], journal.look(count)
        )
        varieties = Varieties(found.variety, baseline.variety)
        verdict, advice = self._goal.verdict(score, varieties)
        scores = [*(trial.score for trial in trials), score]
        return SweepResult(
            *(plan.name, self._settings.goal, self._goal.advice_for, verdict, advice),
            Confirmed(
                *(plan.described(choice["params"]), replace(score, verdict=verdict), found),
                *(varieties.enough, folder / "recommended.yaml", folder / "best_found.yaml"),
            ),
            Baseline(plan.baseline.name, plan.described({}), baseline, self._baseline_variety),
            trials,
            failed_trials=sum(bool(trial.score.failed) for trial in trials),
            effects={key: Effect(**effect) for key, effect in model["effects"].items()},
            front=[FrontPoint(**point) for point in model["front"]],
            gain_from_doubling=model["gain"],
            totals=Totals.of(*(journal.tally(x.match, range(x.pairs)) for x in scores)),
            conditions=plan.conditions(),
            variety_plies=min(self._settings.variety_plies, plan.run.max_plies),
            study={"name": printable(plan.name), "storage": local_uri(folder / "study.db")},
        )

    def _play_wave(self, first: int, count: int) -> Iterator[TrialResult]:
        plan, arena, journal = self._plan, self._arena, self._journal
        labels = [f"trial-{number}" for number in range(first, first + WAVE)]
        if f"proposals/{first}" not in journal.notes:
            journal.forget(labels)
        proposals = journal.remember(f"proposals/{first}", self._tuner.propose_wave)
        trials = dict(zip(labels[: count - first], proposals, strict=False))
        end, games = first + len(trials), self._settings.games
        title = f"Trials {first + 1}-{end} of {count}"
        pairings = self._goal.pairings(trials, title)
        schedule = Schedule(arena, dict.fromkeys(pairings.values(), self._pairs))
        schedule.play(title, before=first * games, after=(count - end) * games)
        varieties = journal.remember(
            f"variety/trial-{end - 1}",
            lambda: self._varieties([plan.candidate(*trial) for trial in trials.items()]),
        )
        for (label, params), measured in zip(trials.items(), varieties, strict=True):
            tally = arena.tally(pairings[label], self._pairs) if label in pairings else Tally()
            # The model takes a failed trial as all losses, to keep away from it.
            counts = tally.all.evidence if tally.pairs else [self._pairs, 0, 0, 0, 0]
            self._tuner.tell(Trial(params, counts, measured, failed=not tally.pairs))
            yield TrialResult(plan.described(params), measured, Score.of(label, tally))

    def _choose(self, count: int) -> None:
        journal = self._journal
        self._arena.observer.stage("Choosing the best setting")
        best, model = self._tuner.recommend(
            lambda params: self._varieties([self._plan.candidate("", params)])[0]
        )
        if f"confirmation/{count}" not in journal.notes:
            earlier = [x for name, x in journal.notes.items() if name.startswith("confirmation/")]
            number = max([journal.look(count) - 1, *(choice["number"] + 1 for choice in earlier)])
            journal.forget([f"confirmation-{number}"])
            journal.note(f"confirmation/{count}", {"number": number, "params": best})
        along = effects.effects_of(model, journal.notes[f"confirmation/{count}"]["params"])
        estimates: dict[str, Any] = {
            "effects": {key: as_dict(effect) for key, effect in along.items()},
            "front": list(map(as_dict, effects.front_of(model))),
        }
        journal.note(f"model/{count}", estimates | {"gain": effects.gain_from_doubling(model)})

    def _confirm(self, number: int, params: Params, look: int) -> tuple[Score, Profile, Profile]:
        plan, arena, settings = self._plan, self._arena, self._settings
        label, pairs = f"confirmation-{number}", settings.confirm_games // 2
        count, half = CONFIRM_PROBES_FACTOR * settings.probes, settings.probes // 2
        for_probes, for_phases, block = itertools.accumulate(
            [pairs, variety.games_for(count), variety.games_for(half)]
        )
        start = self._pairs + variety.games_for(settings.probes) + number * block
        score = self._goal.confirm(label, params, start, look)

        arena.observer.stage("Measuring variety on fresh positions")
        draw = functools.partial(variety.draw_probes, arena, plan.baseline)

        @functools.cache
        def positions() -> tuple[list[Probe], list[Probe]]:
            return (
                draw(f"{label}/probes", start + for_probes, count, settings.variety_plies),
                draw(f"{label}/phases", start + for_phases, half, plan.run.max_plies),
            )

        def measure(player: Player) -> dict[str, Any]:
            early, whole = positions()
            found = variety.mean(variety.measure(arena, [player], early)[0], early)
            phases = variety.by_phase(variety.measure(arena, [player], whole)[0], whole)
            unique = variety.unique_share(arena, player, label, settings.variety_plies)
            by_phase = {phase: as_dict(value) for phase, value in phases.items()}
            return as_dict(Profile(found.mean, found.error, by_phase, unique))

        def profile(name: str, player: Player) -> Profile:
            return Profile(**self._journal.remember(f"profile/{name}", lambda: measure(player)))

        best = plan.candidate("recommended", params)
        return score, profile(label, best), profile(f"{label}/baseline", plan.baseline)

    @functools.cached_property
    def _probes(self) -> list[Probe]:
        """Journalled, since other hardware would draw other positions for a resumed sweep."""
        sizes = self._pairs, self._settings.probes, self._settings.variety_plies
        rows = self._journal.remember(
            "probes",
            lambda: variety.draw_probes(self._arena, self._plan.baseline, "probes", *sizes),
        )
        return [Probe(Line(start, tuple(moves)), *rest) for (start, moves), *rest in rows]

    def _varieties(self, players: list[Player]) -> list[float]:
        measured = variety.measure(self._arena, players, self._probes)
        return [variety.mean(chances, self._probes).mean for chances in measured]
