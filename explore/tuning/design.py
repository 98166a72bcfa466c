"""Chooses the trials that would best tell the likely winners apart."""

import numpy as np

from explore.tuning.model import Model

DRAWS = 256


class Design:
    """The contenders are the winners of draws from the posterior.

    Each trial goes where it most reduces the variance of the differences among them. That depends
    on where trials are, not on their results, so a whole wave can be planned at once.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        best = model.best(caution=0)[None]
        near = [model.points_near(best, radius, 96) for radius in (0.1, 0.25)]
        self.points = np.unique(np.vstack([best, *near, model.wide_points(192)]), axis=0)
        self.scores, self._covariance = model.score.joint(self.points)
        scores = self._draw(self.scores, self._covariance)
        self._varieties = varieties = np.zeros(len(self.points))
        if model.least_variety is not None:
            self._varieties, covariance = model.variety.joint(self.points)
            varieties = self._draw(self._varieties, covariance)
        winners = model.merit(scores, varieties).argmax(axis=1)
        self._contenders, counts = np.unique(winners, return_counts=True)
        self._chances = counts / DRAWS
        self._learned = np.zeros((0, len(self.points)))

    def next_point(self) -> np.ndarray:
        with_contenders = self._covariance[self._contenders]
        differences = with_contenders - self._chances @ with_contenders
        outcome_variance = self._covariance.diagonal() + self._model.trial_noise
        gain = self._chances @ differences**2 / outcome_variance
        choice = int(gain.argmax())
        update = self._covariance[choice] / np.sqrt(outcome_variance[choice])
        self._covariance = self._covariance - np.outer(update, update)
        self._learned = np.vstack([self._learned, update])
        return self.points[choice]

    def outlook(self, trials: int) -> tuple[float, float]:
        """The best setting's expected score now, and after this many more trials."""
        for _ in range(trials):
            self.next_point()
        shifts = self._model.rng.standard_normal((DRAWS, len(self._learned))) @ self._learned
        futures = self.scores + np.vstack([shifts, -shifts])
        picks = self._model.merit(futures, self._varieties).argmax(axis=1)
        now = self.scores[self._model.merit(self.scores, self._varieties).argmax()]
        return float(now), float(futures[np.arange(len(futures)), picks].mean())

    def _draw(self, mean: np.ndarray, covariance: np.ndarray) -> np.ndarray:
        factor = np.linalg.cholesky(covariance + 1e-7 * np.eye(len(mean)))
        return mean + self._model.rng.standard_normal((DRAWS, len(mean))) @ factor.T
