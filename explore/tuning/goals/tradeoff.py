"""The setting that plays best among those that are as varied as the baseline."""

from explore.rating.score import Score
from explore.reporting.wording import elo_with_interval
from explore.tuning.goals.strength import Goal, Varieties


class Tradeoff(Goal):
    meaning = "the strongest setting as varied as the baseline"
    measures_variety = True

    def least_variety(self, baseline_variety: float) -> float | None:
        return baseline_variety or None

    def verdict(self, score: Score, varieties: Varieties) -> tuple[str, str]:
        if score.verdict == "better" and not varieties.enough:
            elo = elo_with_interval(score.rating)
            return "no_difference", self._keep(f"is stronger, at {elo}, but has {varieties}")
        return super().verdict(score, varieties)
