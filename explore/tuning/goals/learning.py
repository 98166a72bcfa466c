"""The recipe that trains the strongest network for the baseline's compute."""

from pathlib import Path

from explore.arena.arena import Arena
from explore.learning.racing import pace, wording
from explore.learning.racing.race import Rules
from explore.learning.racing.start import first_expert
from explore.reporting.wording import counted
from explore.tuning.budget import Budget, Costs
from explore.tuning.goals.strength import Goal, Varieties
from explore.tuning.plan import BASELINE_RUNS, SweepPlan
from explore.tuning.results import SweepResult


class Learning(Goal):
    meaning = "the Elo of a network that it trains, at equal compute"
    advice_for = "training"
    search = "explore.tuning.training:TrainingSearch"
    contestant = "the best recipe found"
    elo_label = "Elo against the baseline's networks"

    def __init__(self, plan: SweepPlan, arena: Arena) -> None:
        assert plan.recipe
        self._recipe = plan.recipe
        self._games = plan.recipe.learning.settings().selfplay.games
        self.short_recipe = plan.recipe.with_games(self._games * plan.sweep.trial_compute)
        self._expert = first_expert(arena, plan.recipe)
        super().__init__(plan, arena)

    def rules(self, games: int, prefix: str = "", first_opening: int = 0) -> Rules:
        """Of a confirmation with so many games between whole runs."""
        sweep = self._plan.sweep
        return Rules(games // sweep.confirm_seeds, sweep.confirm_halvings, prefix, first_opening)

    def conditions(self, share: float) -> str:
        learning, game = self._recipe.learning, self._plan.run.rules
        start = learning.start or learning.start_weights
        runs = f"{counted(self._recipe.recipe.iterations, 'iteration')} of {self._games:,} games"
        compute = "the compute" if share == 1 else f"{share:.0%} of the compute"
        origin = Path(start.name).name if start else "random weights"
        return f"{compute} of {runs} from {origin}" + f", on {game.title}" * (game.name != "shogi")

    def details(self, result: SweepResult) -> list[str]:
        if not result.race:
            return []
        speedup = wording.speedup_sentence(result.race, self.contestant, "the baseline")
        return [
            *[speedup] * bool(self._plan.sweep.confirm_halvings),
            "The confirmation is a race with new seeds, with that recipe as A.",
            *wording.details(result.race),
            "A much longer run may favour other settings. To check, race the recipe again with "
            "more iterations or games for B.",
        ]

    def _make_budget(self) -> Budget:
        sweep, short, expert = self._plan.sweep, self.short_recipe, [self._expert]
        trial = pace.moves_of_run(short) + pace.moves_of_games(short, sweep.games)
        race = pace.moves_of_race(
            self._recipe, self.rules(sweep.confirm_games), sweep.confirm_seeds
        )
        costs = Costs(expert, expert, BASELINE_RUNS * trial, trial, race, 0)
        return Budget(self._plan, self._arena, costs)

    def _praise(self, elo: str, varieties: Varieties) -> str:
        return f"The recommended recipe trains a stronger network than the baseline's: {elo}."

    def _keep(self, why: str) -> str:
        return f"Keep the baseline's recipe: {self.contestant} {why}."
