"""A smooth function of the settings, learned from noisy data: a Gaussian process in weight space.

It is a weighted sum of features. They come in groups, and the data decide how large the weights of
each group are. So a key that does nothing soon stops costing games.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky
from scipy.linalg.lapack import dtrtri
from scipy.spatial.distance import cdist

from explore.tuning.surrogate.space import Space

WIGGLE_LENGTH, WIGGLES = 0.45, 8  # of one key's effect, beyond its slope and bend
# Of the effect of all keys together, when there are two. With many keys, trials lie too far apart
# to show its detail, so the length grows faster than their distances do.
JOINT_LENGTH, JOINT_GROWTH = 0.35, 1.5
EVEN_ANCHORS, TRIAL_ANCHORS = 32, 64
ROUNDS, SIZE_STEPS = 5, 2
PRIOR_ROWS = 8  # the weight of the belief that the noise is as large as it is said to be
PRIOR_KEYS = 0.5  # likewise for the medians of the groups' sizes
SIZE_DRAWS = 4
# From the fitted values of the rows: the values to fit next, and the inverse of their variances.
Observe = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


class Prior(NamedTuple):
    """Each group's size is log-normal: a median in units of `scale`, and a spread."""

    level: tuple[float, float] = 5.0, 0.01
    bend: tuple[float, float] = 1.5, 1.0
    wiggle: tuple[float, float] = 0.75, 0.6
    pairs: tuple[float, float] = 2.0, 0.8
    joint: tuple[float, float] = 0.25, 1.0
    peaked: float = 0.0  # how far a key is expected to bend downward, in units of its group's size


ANY_SHAPE = Prior()
# Mostly a plain hill. The wide spreads let the games show that it is not.
HILL = Prior(bend=(1.25, 1.0), wiggle=(0.15, 1.4), joint=(0.2, 1.3), peaked=1.5)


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
        self.alike = slice(1, -2, 2), slice(2, -2, 2)  # all keys' bends, and their wiggles
        self.bends = self.groups.searchsorted(1 + 2 * np.flatnonzero(~space.unordered)) + 1

    def __call__(self, points: np.ndarray) -> np.ndarray:
        units = self._space.units_of(points)
        centred = (2 * units - 1) * ~self._space.unordered
        return np.hstack(
            [
                np.ones((len(points), 1)),
                *(table.take(points[:, key], 0) for key, table in enumerate(self._tables)),
                centred[:, self._pairs[0]] * centred[:, self._pairs[1]],
                _matern(cdist(self._placed(points), self._anchors)) @ self._whiten,
            ]
        )

    def by_group(self, prior: Prior) -> np.ndarray:
        count = len(self._space)
        pairs = prior.pairs[0] / np.sqrt(count), prior.pairs[1]
        return np.array([prior.level, *[prior.bend, prior.wiggle] * count, pairs, prior.joint])

    def _placed(self, points: np.ndarray) -> np.ndarray:
        """In lengths of the joint effect. Choices without order are all equally far apart."""
        space = self._space
        columns = [space.units_of(points)[:, ~space.unordered]]
        for key in np.flatnonzero(space.unordered):
            columns.append(0.35 * (points[:, [key]] == np.arange(space.sizes[key])))
        return np.hstack(columns) / (JOINT_LENGTH * (len(space) / 2) ** JOINT_GROWTH)


class _Posterior(NamedTuple):
    mean: np.ndarray
    root: np.ndarray  # rootᵀ · root is the covariance


class Surface:
    """Each row of data is a sum of features, such as one setting's less another's."""

    def __init__(
        self,
        features: Features,
        rows: np.ndarray,
        observe: Observe,
        scale: float,
        prior: Prior = ANY_SHAPE,
    ) -> None:
        self._groups, self._alike = features.groups, features.alike
        self._leanings = np.zeros(len(self._groups))
        self._leanings[features.bends] = -prior.peaked
        medians, self._spreads = features.by_group(prior).T
        self._medians = np.log(scale * medians)
        self._log_sizes, self.noise, self.weights = self._medians, 1.0, np.zeros(len(self._groups))
        for _ in range(ROUNDS):
            targets, precisions = observe(rows @ self.weights)
            trust = np.sqrt(precisions / self.noise)
            weighted = rows * trust[:, None]
            self._evidence = weighted.T @ weighted, (trust * targets) @ weighted
            for _ in range(SIZE_STEPS):
                self.weights, self.root = self._posterior(self._log_sizes)
                learned = self._resize()
            misfit = precisions @ (targets - rows @ self.weights) ** 2
            self.noise = (PRIOR_ROWS + misfit) / (PRIOR_ROWS + max(0, len(rows) - learned))

    def _resize(self) -> float:
        """A Newton step toward the likeliest sizes, in the terms of MacKay's evidence framework.

        Returns how many weights the data have settled.
        """
        medians, sizes = self._medians.copy(), np.exp(self._log_sizes)[self._groups]
        for kind in self._alike:  # what most keys are like is the best guess for each
            shifts = (self._log_sizes - medians)[kind]
            medians[kind] += shifts.sum() / (len(shifts) + PRIOR_KEYS)
        relative = self.weights / sizes
        settled = 1 - np.einsum("ij,ij->j", self.root, self.root) / sizes**2
        learned, power, leaning = (
            np.bincount(self._groups, x, len(medians))
            for x in (settled, relative**2, relative * self._leanings)
        )
        slope = power - leaning - learned - (self._log_sizes - medians) / self._spreads**2
        self._sureness = power + learned + 1 / self._spreads**2
        self._log_sizes = self._log_sizes + slope / self._sureness
        return float(learned.sum())

    def wary_root(self) -> np.ndarray:
        """The doubt if every group is on the large side of what the data allow."""
        return self._posterior(self._log_sizes + self._sureness**-0.5).root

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
        sizes = np.exp(log_sizes)[self._groups]
        factor = cholesky(gram + np.diag(sizes**-2), lower=True, check_finite=False)
        root = dtrtri(factor, lower=True, overwrite_c=True)[0]
        return _Posterior(root @ (projected + self._leanings / sizes) @ root, root)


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
    scaled = 5**0.5 * distances
    return (1 + scaled * (1 + scaled / 3)) * np.exp(-scaled)
