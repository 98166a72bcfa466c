"""The plainest goal, which the others build on: the setting that plays best."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from explore.arena.arena import Arena, Pairing
from explore.rating.score import Score
from explore.rating.tally import Tally
from explore.reporting.wording import elo_with_interval
from explore.storage import command_line, shortened
from explore.tuning.budget import Budget, costs_of_play
from explore.tuning.plan import SweepPlan
from explore.tuning.results import SweepResult
from explore.tuning.surrogate.space import Params

AS_VARIED = 0.95
BASELINE_FILE = "baseline.yaml"
Play = Callable[[Pairing], Tally]  # plays a confirmation to its size


class Varieties(NamedTuple):
    """On the confirmation's probes."""

    found: float | None
    baseline: float | None

    def __str__(self) -> str:
        return f"variety {self.found:.2f} against {self.baseline:.2f}"

    @property
    def enough(self) -> bool:
        return (self.found or 0) >= AS_VARIED * (self.baseline or 0)


class Goal:
    meaning = "Elo alone"
    advice_for = "play"  # or `training`, and then the sweep takes the keys of a recipe
    search = "explore.tuning.sweep:Search"  # by name, since Optuna is slow to import
    measures_variety = False
    contestant = "the best setting found"
    elo_label = "Elo against the baseline"

    def __init__(self, plan: SweepPlan, arena: Arena) -> None:
        """Raises InputError if the plan does not suit the goal. The journal is not yet open."""
        self._plan, self._arena = plan, arena
        self.budget = self._make_budget()
        self.budget.start()

    def least_variety(self, baseline_variety: float) -> float | None:
        return None

    def details(self, result: SweepResult) -> list[str]:
        file, words = shortened(result.recommended.file), ["sweep", "learning"]
        if self._plan.baseline.selfplay_command:
            words = ["sweep", "dlshogi-learning", f"baseline={file}"]
        elif result.verdict == "better":
            words = ["race", *recipes_for(self._plan.confirming), f"a.expert={file}"]
            words.append(f"b.expert={file.with_name(BASELINE_FILE)}")
        return [
            "This result is about play only. To learn which settings train a better network, "
            f"run: {command_line(['explore', *words])}"
        ]

    def confirm(
        self, label: str, params: Params, first_opening: int, look: int, play: Play
    ) -> Score:
        plan, arena = self._plan.confirming, self._arena
        pairing = Pairing(
            label, plan.candidate("recommended", params), plan.baseline, first_opening
        )
        if arena.listed and len(arena.listed.lines) < first_opening + plan.sweep.confirm_games // 2:
            instead = "repeats some, with new seeds"
            if pairing.deterministic:  # it would replay the very games that it was chosen by
                sampled = arena.make_openings(None, self._plan.baseline.network, plan.run.seed)
                pairing, instead = replace(pairing, openings=sampled), "plays sampled ones"
            arena.observer.say(f"All openings have been used, so the confirmation {instead}.")
        return Score.of(label, play(pairing), look)

    def verdict(self, score: Score, varieties: Varieties) -> tuple[str, str]:
        """`better`, `worse` or `no_difference`, and the sentence that says so."""
        if score.verdict == "better":
            return "better", self._praise(elo_with_interval(score.rating), varieties)
        if score.failed:
            return score.verdict, self._keep("failed to train in the confirmation")
        how = "weaker" if score.verdict == "worse" else "not clearly stronger"
        because = ", since too many games were forfeited" * score.rests_on_forfeits
        return score.verdict, self._keep(f"is {how}, at {elo_with_interval(score.rating)}{because}")

    def _make_budget(self) -> Budget:
        plan, arena = self._plan, self._arena
        return Budget(plan, arena, costs_of_play(plan, arena, self.measures_variety))

    def _praise(self, elo: str, varieties: Varieties) -> str:
        name, varied = (
            self._plan.baseline.name,
            f", with {varieties}" if varieties.found is not None else "",
        )
        return f"The recommended setting plays better than {name}: {elo}{varied}."

    def _keep(self, why: str) -> str:
        return f"Keep {self._plan.baseline.name}: {self.contestant} {why}."


def recipes_for(plan: SweepPlan) -> list[str]:
    """A race's words for two equal recipes that start from the baseline's network or weights."""
    network, weights = plan.baseline.network, plan.baseline.weights
    if weights:
        return ["tdleaf", "tdleaf", f"start={weights.name}"]
    start = [f"start={network.name}"] * (network.name != "default")
    start += [f"start_activation={network.activation}"] * bool(network.activation)
    if plan.run.game == "hex":
        return ["hex", "hex", f"board_size={plan.run.rules.shape.side}", *start]
    return ["expert-iteration", "expert-iteration", *start]
