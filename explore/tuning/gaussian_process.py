"""A Gaussian process over the unit cube, averaged over its own hyperparameters.

A few dozen noisy trials cannot settle length scales. Averaging over the plausible ones, rather than
fitting the likeliest, keeps the bands honest and a flat surface flat.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from scipy.optimize import minimize

# Log-normal priors, as median and spread. Observations are scores or varieties, from 0 to 1.
LENGTH_SCALE = (0.7, 0.6)
AMPLITUDE = (0.1, 1.0)
EXTRA_NOISE = (0.005, 0.7)
MEAN_VARIANCE = 0.3**2
SAMPLES = 12
STEPS_PER_SAMPLE = 4
MOST_FOR_SAMPLING = 128


class _Fit(NamedTuple):
    hyperparameters: np.ndarray  # each length scale, both amplitudes, then the extra noise
    cholesky: np.ndarray
    weights: np.ndarray
    log_likelihood: float


class GaussianProcess:
    """The kernel adds one effect per parameter to a joint effect of them all."""

    def __init__(
        self,
        points: np.ndarray,
        values: np.ndarray,
        noise: np.ndarray,
        unordered: np.ndarray,
        rng: np.random.Generator,
        extra_noise: float = 0.0,
    ) -> None:
        """`noise` is each value's variance; `unordered` marks the columns that are categories."""
        self._points, self._noise, self._unordered = points, noise, unordered
        self._centre = float(values.mean())
        self._values = values - self._centre
        self._gaps = self._gaps_between(points, points)
        priors = [LENGTH_SCALE] * points.shape[1] + [AMPLITUDE, AMPLITUDE]
        priors.append((max(extra_noise, EXTRA_NOISE[0]), EXTRA_NOISE[1]))
        self._medians, self._spreads = np.array(priors).T
        # Sampling takes hundreds of fits, so it sees only every nth value; the kept ones see all.
        every = -(-len(values) // MOST_FOR_SAMPLING)
        self._fits = [self._fit(state, 1) for state in self._sample_states(rng, every)]

    def mean(self, points: np.ndarray) -> np.ndarray:
        gaps = self._gaps_between(points, self._points)
        means = [_kernel(gaps, fit.hyperparameters) @ fit.weights for fit in self._fits]
        return self._centre + np.mean(means, axis=0)

    def marginal(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the standard deviation at each point."""
        means, explained = self._condition(points)
        no_gap = np.zeros((points.shape[1], 1, 1))
        prior = np.mean([_kernel(no_gap, fit.hyperparameters) for fit in self._fits])
        variance = prior - (explained**2).sum(axis=0) + means.var(axis=0)
        return means.mean(axis=0), np.sqrt(np.maximum(variance, 0))

    def joint(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean at each point, and the covariance of every two."""
        means, explained = self._condition(points)
        gaps = self._gaps_between(points, points)
        prior = sum(_kernel(gaps, fit.hyperparameters) for fit in self._fits) / len(self._fits)
        spread = means - means.mean(axis=0)
        return means.mean(axis=0), prior - explained.T @ explained + spread.T @ spread / len(means)

    def _condition(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each fit's means, and a matrix E such that the data remove EᵀE from the covariance."""
        gaps = self._gaps_between(self._points, points)
        means, explained = [], []
        for fit in self._fits:
            cross = _kernel(gaps, fit.hyperparameters)
            means.append(self._centre + fit.weights @ cross)
            explained.append(solve_triangular(fit.cholesky, cross, lower=True, check_finite=False))
        return np.array(means), np.concatenate(explained) / np.sqrt(len(self._fits))

    def _gaps_between(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        gaps = np.abs(first.T[:, :, None] - second.T[:, None, :])
        gaps[self._unordered] = 0.5 * (gaps[self._unordered] > 0)  # all equally far apart
        return gaps

    def _fit(self, standardised: np.ndarray, every: int) -> _Fit:
        hyperparameters = self._medians * np.exp(self._spreads * standardised)
        values, gaps = self._values[::every], self._gaps[:, ::every, ::every]
        noise = np.diag(self._noise[::every] + hyperparameters[-1] ** 2 + 1e-7)
        factor = cho_factor(_kernel(gaps, hyperparameters) + noise, lower=True, check_finite=False)
        weights = cho_solve(factor, values, check_finite=False)
        likelihood = -0.5 * values @ weights - np.log(factor[0].diagonal()).sum()
        return _Fit(hyperparameters, factor[0], weights, likelihood)

    def _sample_states(self, rng: np.random.Generator, every: int) -> list[np.ndarray]:
        """Elliptical slice sampling (Murray, Adams and MacKay 2010), from near the mode."""
        size = len(self._medians)
        state = minimize(
            lambda z: 0.5 * z @ z - self._fit(z, every).log_likelihood,
            np.zeros(size),
            method="L-BFGS-B",
            bounds=[(-4, 4)] * size,
            options={"maxiter": 8},
        ).x
        fit, states = self._fit(state, every), []
        for _ in range(SAMPLES * STEPS_PER_SAMPLE):
            other, floor = rng.standard_normal(size), fit.log_likelihood + np.log(rng.random())
            angle = high = rng.uniform(0, 2 * np.pi)
            low = high - 2 * np.pi
            while True:
                proposal = state * np.cos(angle) + other * np.sin(angle)
                if (fit := self._fit(proposal, every)).log_likelihood >= floor:
                    break
                low, high = (angle, high) if angle < 0 else (low, angle)
                angle = rng.uniform(low, high)
            state = proposal
            states.append(state)
        return states[STEPS_PER_SAMPLE - 1 :: STEPS_PER_SAMPLE]


def _kernel(gaps: np.ndarray, hyperparameters: np.ndarray) -> np.ndarray:
    lengths, (separate, together) = hyperparameters[:-3], hyperparameters[-3:-1]
    scaled = gaps * (np.sqrt(5) / lengths)[:, None, None]
    factors = (1 + scaled * (1 + scaled / 3)) * np.exp(-scaled)  # Matérn 5/2, which allows cliffs
    return MEAN_VARIANCE + separate**2 * factors.mean(axis=0) + together**2 * factors.prod(axis=0)
