"""Our Optuna sampler: it chooses the trials that would best tell the likely winners apart."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial

from explore.seeds import derive_seed
from explore.tuning.model import Model, Trial
from explore.tuning.space import Space

WAVE = 8  # the same on any hardware, so that a sweep repeats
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


class WaveSampler(optuna.samplers.RandomSampler):
    """Covers the space evenly at first, then follows a Design.

    Optuna's own GPSampler cannot be told the noise, and chases the luckiest trial.
    """

    def __init__(self, space: Space, least_variety: float | None, seed: int, luck: float) -> None:
        super().__init__()
        self._space, self._least_variety, self._seed, self._luck = space, least_variety, seed, luck
        self._even_trials = WAVE * -(-4 * len(space) // WAVE)

    def model_of(self, finished: Sequence[FrozenTrial]) -> Model:
        trials = [
            Trial(x.params, x.user_attrs["pentanomial"], x.user_attrs["variety"], x.values is None)
            for x in finished
        ]
        seed = derive_seed(self._seed, "beliefs", len(trials))
        return Model(self._space, trials, self._least_variety, seed, self._luck)

    def before_trial(self, study: optuna.Study, trial: FrozenTrial) -> None:
        if trial.number < self._even_trials:
            points = self._space.spread(self._even_trials, derive_seed(self._seed, "spread"))
            self._params = self._space.params_at(points[trial.number])
            return
        if trial.number % WAVE == 0:
            self._design = Design(self.model_of(study.get_trials(deepcopy=False)[: trial.number]))
        self._params = self._space.params_at(self._design.next_point())

    def sample_independent(
        self,
        study: optuna.Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        return self._params[param_name]
