"""Runs a sweep: waves of trials, a recommendation, then a confirmation on everything fresh."""

import functools
import itertools
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from explore.arena import probes
from explore.arena.arena import Arena
from explore.arena.match import endings, summary
from explore.arena.probes import Probe
from explore.errors import RunError
from explore.games.protocol import Line
from explore.search.player import Player
from explore.tuning import effects
from explore.tuning.judges import FAILED, WHY_STUDENTS_FAIL, ByLearning, ByPlay
from explore.tuning.model import Trial
from explore.tuning.plan import SweepPlan
from explore.tuning.space import Params, Space
from explore.tuning.study import WAVE, Tuner

CONFIRM_PROBES_FACTOR = 2
Result = dict[str, Any]


class Sweep:
    """Openings go in order to the trials, to their probes, then to each confirmation."""

    def __init__(self, plan: SweepPlan, arena: Arena, on_trial: Callable[[Result], None]) -> None:
        self._plan, self._arena, self._on_trial = plan, arena, on_trial
        self._settings, self._journal = plan.sweep, arena.journal
        self._pairs = plan.sweep.games // 2
        self._judge = (
            ByLearning(plan, arena, plan.learning) if plan.learning else ByPlay(plan, arena)
        )

    def run(self, count: int) -> Result:
        plan, arena, journal = self._plan, self._arena, self._journal
        baseline_variety = self._journal.remember(
            "variety/baseline", lambda: self._varieties([plan.baseline])[0]
        )
        constrained = self._settings.goal == "tradeoff" and baseline_variety > 0
        tuner = Tuner(
            Space(plan.parameters),
            baseline_variety if constrained else None,
            plan.run.seed,
            self._judge.luck,
        )
        trials: list[Result] = []
        for first in range(0, count, WAVE):
            if f"proposals/{first}" not in journal.notes:
                journal.forget(f"trial-{number}" for number in range(first, first + WAVE))
            proposals = journal.remember(f"proposals/{first}", tuner.propose_wave)
            for trial in self._play_wave(first, proposals[: count - first], count, tuner):
                trials.append(trial)
                self._on_trial(trial)
        measured = [trial for trial in trials if not trial.get("failed")]
        if not measured:
            raise RunError(f"every trial's student failed: {WHY_STUDENTS_FAIL}.")

        arena.observer.stage("Choosing the best setting")
        best, model = tuner.recommend(
            lambda params: self._varieties([plan.candidate("", params)])[0]
        )
        if f"confirmation/{count}" not in journal.notes:
            earlier = [x for name, x in journal.notes.items() if name.startswith("confirmation/")]
            number = max([journal.look(count) - 1, *(choice["number"] + 1 for choice in earlier)])
            journal.forget([f"confirmation-{number}"])
            journal.note(f"confirmation/{count}", {"number": number, "params": best})
        choice = journal.notes[f"confirmation/{count}"]
        recommended, baseline = self._confirm(
            choice["number"], choice["params"], journal.look(count)
        )

        verdict = recommended.pop("verdict")
        recommended["varied_enough"] = (
            recommended["variety"] >= effects.AS_VARIED * baseline["variety"]
        )
        if verdict == "better" and constrained and not recommended["varied_enough"]:
            verdict = "no_difference"
        arena.observer.stage("Reading the model")
        matches = [*trials, recommended]
        return {
            "sweep": plan.name,
            "goal": self._settings.goal,
            "advice_for": "training" if plan.learning else "play",
            "verdict": verdict,
            "recommended": recommended,
            "baseline": baseline | {"name": plan.baseline.name, "trial_variety": baseline_variety},
            "trials": trials,
            "failed_trials": len(trials) - len(measured),
            "effects": effects.effects_of(model, choice["params"]),
            "front": effects.front_of(model),
            "gain_from_doubling": effects.gain_from_doubling(model),
            "games": sum(match["games"] for match in matches),
            "plies": sum(match["plies"] for match in matches),
            **endings(*(journal.tally(x["match"], range(x["games"] // 2)) for x in matches)),
        }

    def _play_wave(
        self, first: int, proposals: list[Params], count: int, tuner: Tuner
    ) -> list[Result]:
        plan, arena, games = self._plan, self._arena, self._settings.games
        labels = [f"trial-{number}" for number in range(first, first + len(proposals))]
        title = f"Trials {first + 1}-{first + len(labels)} of {count}"
        trials = dict(zip(labels, proposals, strict=True))
        pairings = self._judge.pairings(trials, title)
        done = first * games + sum(
            2 * arena.tally(pairing, self._pairs).pairs for pairing in pairings.values()
        )
        arena.observer.stage(title, count * games, done)
        for _ in arena.play(list(pairings.values()), range(self._pairs)):
            arena.observer.advance(2)
        varieties = self._journal.remember(
            f"variety/{labels[-1]}",
            lambda: self._varieties([plan.candidate(*trial) for trial in trials.items()]),
        )
        results = []
        for label, params, variety in zip(labels, proposals, varieties, strict=True):
            found = {"match": label, **plan.described(params), "variety": variety}
            if label in pairings:
                tally = arena.tally(pairings[label], self._pairs)
                tuner.tell(Trial(params, tally.all.evidence, variety))
                results.append(found | summary(tally))
            else:  # the model takes it as all losses, to keep away from it
                tuner.tell(Trial(params, [self._pairs, 0, 0, 0, 0], variety, failed=True))
                results.append(found | FAILED)
        return results

    def _confirm(self, number: int, params: Params, look: int) -> tuple[Result, Result]:
        plan, arena, settings = self._plan, self._arena, self._settings
        label, pairs = f"confirmation-{number}", settings.confirm_games // 2
        count, half = CONFIRM_PROBES_FACTOR * settings.probes, settings.probes // 2
        for_probes, for_phases, block = itertools.accumulate(
            [pairs, probes.games_for(count), probes.games_for(half)]
        )
        start = self._pairs + probes.games_for(settings.probes) + number * block
        found = {"match": label, **plan.described(params)} | self._judge.confirm(
            label, params, start, look
        )

        arena.observer.stage("Measuring variety on fresh positions")
        draw = functools.partial(probes.draw_probes, arena, plan.baseline)

        @functools.cache
        def positions() -> tuple[list[Probe], list[Probe]]:
            return (
                draw(f"{label}/probes", start + for_probes, count, settings.variety_plies),
                draw(f"{label}/phases", start + for_phases, half, plan.run.max_plies),
            )

        def profile(player: Player) -> Result:
            early, whole = positions()
            variety = probes.variety(probes.measure(arena, [player], early)[0], early)
            phases = probes.variety_by_phase(probes.measure(arena, [player], whole)[0], whole)
            return {
                "variety": variety.mean,
                "variety_error": variety.error,
                "variety_by_phase": {phase: asdict(value) for phase, value in phases.items()},
                "unique_positions": probes.unique_share(
                    arena, player, label, settings.variety_plies
                ),
            }

        remember, best = self._journal.remember, plan.candidate("recommended", params)
        return (
            found | remember(f"profile/{label}", lambda: profile(best)),
            remember(f"profile/{label}/baseline", lambda: profile(plan.baseline)),
        )

    @functools.cached_property
    def _probes(self) -> list[Probe]:
        """Journalled, since other hardware would draw other positions for a resumed sweep."""
        settings = self._settings
        rows = self._journal.remember(
            "probes",
            lambda: probes.draw_probes(
                self._arena,
                self._plan.baseline,
                "probes",
                self._pairs,
                settings.probes,
                settings.variety_plies,
            ),
        )
        return [Probe(Line(start, tuple(moves)), *rest) for (start, moves), *rest in rows]

    def _varieties(self, players: list[Player]) -> list[float]:
        measured = probes.measure(self._arena, players, self._probes)
        return [probes.variety(chances, self._probes).mean for chances in measured]
