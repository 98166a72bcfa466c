"""What the trials so far say about every setting: its score, its variety, and which is best."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from explore.rating.elo import moments
from explore.tuning.gaussian_process import GaussianProcess
from explore.tuning.space import Params, Space

# One pair's variance between even players who never draw; it steadies the estimate from few games.
EVEN_PAIR_VARIANCE = 0.125
VARIETY_ERROR = 0.004
# In Elo's place while a setting is short of variety: worse than any score, and less so when nearer.
SHORTFALL_PENALTY = 2.0


@dataclass(frozen=True)
class Trial:
    params: Params
    pentanomial: Sequence[float]
    variety: float
    failed: bool = False


class Model:
    """Scores are modelled, not Elo: their noise is nearly even, and a rout is no outlier."""

    def __init__(
        self,
        space: Space,
        trials: Sequence[Trial],
        least_variety: float | None,
        seed: int,
        luck: float = 0.0,
    ) -> None:
        """`least_variety` is None when the goal is strength alone.

        `luck` is a guess at the standard deviation that training adds to a score.
        """
        self.space, self.least_variety = space, least_variety
        self.measured = [trial for trial in trials if not trial.failed]
        self.rng = np.random.default_rng(seed)
        self.points = space.points_of([trial.params for trial in trials])
        pairs = np.array([sum(trial.pentanomial) for trial in trials])
        scores, variances = np.array([moments(trial.pentanomial) for trial in trials]).T
        pooled = (variances @ pairs + 4 * EVEN_PAIR_VARIANCE) / ((pairs - 1).sum() + 4)
        self.trial_noise = float(pooled / pairs.mean()) + luck**2
        self.score = GaussianProcess(
            self.points, scores, pooled / pairs, space.unordered, self.rng, luck
        )
        self._varieties = [(trial.params, trial.variety) for trial in trials]

    @functools.cached_property
    def variety(self) -> GaussianProcess:
        settings, values = zip(*self._varieties, strict=True)
        noise = np.full(len(values), VARIETY_ERROR**2)
        points = self.space.points_of(settings)
        return GaussianProcess(points, np.array(values), noise, self.space.unordered, self.rng)

    def add_variety(self, params: Params, variety: float) -> None:
        self._varieties.append((params, variety))
        self.__dict__.pop("variety", None)

    def merit(self, scores: np.ndarray, varieties: np.ndarray) -> np.ndarray:
        """Orders settings by the goal."""
        if self.least_variety is None:
            return scores
        return np.where(varieties >= self.least_variety, scores, varieties - SHORTFALL_PENALTY)

    def expected_merit(self, points: np.ndarray, caution: float) -> np.ndarray:
        """With variety taken `caution` standard deviations below its mean."""
        scores = self.score.mean(points)
        if self.least_variety is None:
            return scores
        varieties, deviations = self.variety.marginal(points)
        return self.merit(scores, varieties - caution * deviations)

    def best(self, caution: float = 0.5) -> np.ndarray:
        """The point with the highest expected merit, by a random search that closes in."""
        points = np.vstack([self.points, self.wide_points(512)])
        for radius in (0.2, 0.1, 0.05, 0.02):
            leaders = points[np.argsort(-self.expected_merit(points, caution))[:8]]
            points = np.vstack([leaders, self.points_near(leaders, radius, 192)])
        return points[self.expected_merit(points, caution).argmax()]

    def wide_points(self, count: int) -> np.ndarray:
        # Stretched a little, since the best setting often lies on an edge of the range.
        return self.space.snapped(
            self.space.spread(count, int(self.rng.integers(2**32))) * 1.1 - 0.05
        )

    def points_near(self, centres: np.ndarray, radius: float, count: int) -> np.ndarray:
        around = centres[self.rng.integers(len(centres), size=count)]
        return self.space.snapped(around + self.rng.normal(0, radius, around.shape))
