"""The model when each trial is one training run: a rating from a pool, blurred by luck."""

from collections.abc import Sequence

import numpy as np

from explore.rating.bradley_terry import ELO_PER_UNIT
from explore.tuning.plan import BASELINE_RUNS
from explore.tuning.surrogate.model import Model, Problem, Trial
from explore.tuning.surrogate.surface import Surface

CANDIDATES, REACH = 256, 0.2  # around the leaders, as a share of each range
LEADERS = 4
CAUTION = 1.0  # standard deviations


class RatedModel(Model):
    """Recipes fall off cliffs, so it looks only near the trials that it believes are the best."""

    def __init__(
        self, problem: Problem, trials: Sequence[Trial], elo: Sequence[float | None], seed: int
    ) -> None:
        """A trial that failed has no Elo. It counts as the worst, to keep away from it."""
        worst = min([0.0, *(x for x in elo if x is not None)])
        self._values = np.array([worst if x is None else x for x in elo]) / ELO_PER_UNIT
        super().__init__(problem, trials, seed)

    @property
    def luck(self) -> float:
        """Of one trial's Elo, as the trials' scatter around the model has corrected it."""
        return self.problem.luck * self.strength.noise**0.5

    def proposals(self, count: int) -> np.ndarray:
        """Each is the best of some candidates in one draw from the model."""
        chosen = []
        for weights in self.draws(count).strength:
            points = self._near_leaders(REACH)
            chosen.append(points[(self.features(points) @ weights).argmax()])
        return np.array(chosen)

    def best(self) -> np.ndarray:
        points, level = self._near_leaders(REACH / 2), self.features(self._leaders()).mean(0)
        for reach in (REACH / 2, REACH / 2, REACH / 4, REACH / 4, 0):
            features = self.features(points)
            # Only doubt about the differences counts, not that about the level of them all.
            own = features - level
            doubt = np.linalg.norm(own @ self.strength.root.T, axis=1)
            best = points[(features @ self.strength.weights - CAUTION * doubt).argmax()]
            points = np.vstack([best, self._near(best[None], reach)])
        return best

    def _leaders(self) -> np.ndarray:
        believed = self.features(self.points) @ self.strength.weights
        return self.points[np.argsort(-believed, kind="stable")[:LEADERS]]

    def _near_leaders(self, reach: float) -> np.ndarray:
        return self._near(self._leaders(), reach)

    def _near(self, centres: np.ndarray, reach: float) -> np.ndarray:
        starts = centres[self.rng.integers(len(centres), size=CANDIDATES)]
        return self.space.moved(starts, reach * self.rng.standard_normal(starts.shape))

    def _fit_strength(self) -> Surface:
        points, values, runs = self.points, self._values, np.ones(len(self._values))
        if self.problem.baseline:
            points = np.vstack([points, self.space.points_of([self.problem.baseline])])
            values, runs = np.append(values, 0), np.append(runs, BASELINE_RUNS)
        luck = self.problem.luck / ELO_PER_UNIT
        scale = max(luck, float(np.sqrt(np.mean(values**2))) if len(values) else 0) / 3
        data = values, runs / luck**2
        return Surface(self.features, self.features(points), lambda _: data, scale)
