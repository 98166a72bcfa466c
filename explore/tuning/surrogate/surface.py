"""A smooth function of the settings, learned from noisy data: a Gaussian process in weight space.

It is a weighted sum of features. They come in groups, and the data decide how large the weights of
each group are. So a key that does nothing soon stops costing games.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dtrtri
from scipy.spatial.distance import cdist

from explore.tuning.surrogate.space import Space

WIGGLE_LENGTH, WIGGLES = 0.45, 8  # of one key's effect, beyond its slope and bend
JOINT_LENGTH = 0.6  # of the effect of all keys together, when there are two
EVEN_ANCHORS, TRIAL_ANCHORS = 32, 64
# Log-normal priors of each group's size, as a median in units of `scale`, and a spread.
LEVEL, BEND, WIGGLE, PAIRS, JOINT = (5.0, 0.01), (1.5, 1.0), (0.75, 0.6), (2.0, 0.8), (0.25, 1.0)
ROUNDS = 12
PRIOR_ROWS = 8  # the weight of the belief that the noise is as large as it is said to be
PRIOR_KEYS = 0.5  # likewise for the medians of the groups' sizes
SIZE_DRAWS = 4
# From the fitted values of the rows: the values to fit next, and the inverse of their variances.
Observe = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


class Features:
    """A constant; each key's slope and bend; its wiggles; products of two keys; and the rest."""

    def __init__(self, space: Space, tried: np.ndarray) -> None:
        self._space, count = space, len(space)
        own, even = _fixed_parts(space)
        self._tables = [np.hstack(groups) for groups in own]
        self._pairs = np.triu_indices(count, 1)
        # The joint effect is exact at its anchors, so those are mostly where the trials are.
        anchors = np.vstack([even, tried[-TRIAL_ANCHORS:]])
        self._anchors = self._placed(np.unique(anchors, axis=0))
        self._whiten = _whitening(_matern(cdist(self._anchors, self._anchors)), len(anchors))
        widths = [1, *(x.shape[1] for groups in own for x in groups)]
        widths += [len(self._pairs[0]), self._whiten.shape[1]]
        self.groups = np.repeat(np.arange(len(widths)), widths)
        pairs = (PAIRS[0] / np.sqrt(count), PAIRS[1])
        self.priors = np.array([LEVEL, *[BEND, WIGGLE] * count, pairs, JOINT])
        self.alike = slice(1, -2, 2), slice(2, -2, 2)  # all keys' bends, and their wiggles

    def __call__(self, points: np.ndarray) -> np.ndarray:
        centred = (self._space.units_of(points) - 0.5) * 2 * ~self._space.unordered
        return np.hstack(
            [
                np.ones((len(points), 1)),
                *(table[points[:, key]] for key, table in enumerate(self._tables)),
                centred[:, self._pairs[0]] * centred[:, self._pairs[1]],
                _matern(cdist(self._placed(points), self._anchors)) @ self._whiten,
            ]
        )

    def _placed(self, points: np.ndarray) -> np.ndarray:
        """In lengths of the joint effect. Choices without order are all equally far apart."""
        space = self._space
        columns = [space.units_of(points)[:, ~space.unordered]]
        for key in np.flatnonzero(space.unordered):
            columns.append(0.35 * (points[:, [key]] == np.arange(space.sizes[key])))
        return np.hstack(columns) / (JOINT_LENGTH * np.sqrt(len(space) / 2))


class _Posterior(NamedTuple):
    mean: np.ndarray
    root: np.ndarray  # rootᵀ · root is the covariance


class Surface:
    """Each row of data is a sum of features, such as one setting's less another's."""

    def __init__(
        self, features: Features, rows: np.ndarray, observe: Observe, scale: float
    ) -> None:
        self._groups = features.groups
        medians, spreads = np.log(scale * features.priors[:, 0]), features.priors[:, 1]
        self._log_sizes, self.noise, self.weights = medians, 1.0, np.zeros(len(self._groups))
        first_medians, medians = medians, medians.copy()
        for _ in range(ROUNDS):
            targets, precisions = observe(rows @ self.weights)
            trust = np.sqrt(precisions / self.noise)
            weighted = rows * trust[:, None]
            self._evidence = weighted.T @ weighted, (trust * targets) @ weighted
            self.weights, self.root = self._posterior(self._log_sizes)
            # A Newton step toward the likeliest sizes, in the terms of MacKay's evidence framework.
            prior = np.exp(2 * self._log_sizes)[self._groups]
            learned, power = (
                np.bincount(self._groups, x, len(medians))
                for x in (1 - (self.root**2).sum(0) / prior, self.weights**2 / prior)
            )
            slope = power - learned - (self._log_sizes - medians) / spreads**2
            self._sureness = power + learned + 1 / spreads**2
            self._log_sizes = self._log_sizes + slope / self._sureness
            for kind in features.alike:  # what most keys are like is the best guess for each
                shifts = (self._log_sizes - first_medians)[kind]
                medians[kind] = first_medians[kind] + shifts.sum() / (len(shifts) + PRIOR_KEYS)
            misfit = precisions @ (targets - rows @ self.weights) ** 2
            self.noise = (PRIOR_ROWS + misfit) / (PRIOR_ROWS + max(0, len(rows) - learned.sum()))

    def draws(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Plausible weights. The groups' sizes are drawn too: few trials cannot settle them."""
        parts = []
        for _ in range(SIZE_DRAWS):
            doubt = rng.standard_normal(len(self._log_sizes)) / np.sqrt(self._sureness)
            mean, root = self._posterior(self._log_sizes + doubt)
            parts.append(mean + rng.standard_normal((count // SIZE_DRAWS, len(mean))) @ root)
        return np.vstack(parts)

    def _posterior(self, log_sizes: np.ndarray) -> _Posterior:
        gram, projected = self._evidence
        factor = np.linalg.cholesky(gram + np.diag(np.exp(-2 * log_sizes)[self._groups]))
        root = dtrtri(factor.T)[0].T
        return _Posterior(root @ projected @ root, root)


@functools.lru_cache(maxsize=4)
def _fixed_parts(space: Space) -> tuple[list[tuple[np.ndarray, np.ndarray]], np.ndarray]:
    """Each key's own features, and the even anchors."""
    own = [_own_features(*key) for key in zip(space.units, space.unordered, strict=True)]
    return own, space.spread(EVEN_ANCHORS, 0)


def _own_features(units: np.ndarray, unordered: bool) -> tuple[np.ndarray, np.ndarray]:
    """By level: those of a key's main effect, and those of its wiggles."""
    if unordered:
        return np.eye(len(units)), np.zeros((len(units), 0))
    centred = 2 * units - 1
    bend = np.stack([np.ones(len(units)), centred, 2 * centred**2 - 1], 1)
    # Less what a parabola can do, so that the data can tell when no more than that is needed.
    rest = np.eye(len(units)) - bend @ np.linalg.pinv(bend)
    kernel = rest @ _matern(np.abs(units[:, None] - units) / WIGGLE_LENGTH) @ rest
    return bend[:, 1:], kernel @ _whitening(kernel, WIGGLES)


def _whitening(kernel: np.ndarray, most: int) -> np.ndarray:
    """Turns a kernel's values at its anchors into features whose weights are independent."""
    values, vectors = np.linalg.eigh(kernel)
    kept = np.flatnonzero(values > 1e-6)[-most:]
    # The signs of eigenvectors differ between machines.
    signs = np.sign(np.cos(np.arange(len(kernel))) @ vectors[:, kept])
    return vectors[:, kept] * signs / np.sqrt(values[kept])


def _matern(distances: np.ndarray) -> np.ndarray:
    """Of order 5/2, which allows cliffs."""
    scaled = np.sqrt(5) * distances
    return (1 + scaled * (1 + scaled / 3)) * np.exp(-scaled)
