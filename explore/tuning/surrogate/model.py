"""What the trials so far say about every setting: its Elo, its variety, and which is best."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from explore.rating.elo import PAIR_SCORES
from explore.tuning.surrogate.space import Params, Space
from explore.tuning.surrogate.surface import HILL, Features, Surface

BASELINE = -1  # as an opponent; any other is a trial's number
# Strength is in logits of the score, of which one is 174 Elo.
STRENGTH_SCALE, VARIETY_SCALE, VARIETY_ERROR = 0.25, 0.1, 0.004
SHORTFALL = 100.0  # puts a setting that is short of variety below every other


class Duel(NamedTuple):
    opponent: int
    pentanomial: Sequence[float]


@dataclass(frozen=True)
class Trial:
    params: Params
    duels: Sequence[Duel]
    variety: float | None
    failed: bool = False


@dataclass(frozen=True)
class Problem:
    space: Space
    least_variety: float | None = None  # None when the goal is strength alone
    baseline: Params | None = None  # if it is one of the space's settings
    luck: float = 0.0  # if trials are training runs: a first estimate of the error of one's Elo
    scouted: Sequence[tuple[Params, float]] = ()  # varieties that were measured before any game


class Belief(NamedTuple):
    """Several guesses at the two surfaces, as one row of weights each."""

    strength: np.ndarray
    variety: np.ndarray | None


class Model:
    """Games tell differences in strength. The baseline is at 0."""

    def __init__(self, problem: Problem, trials: Sequence[Trial], seed: int) -> None:
        self.problem, self.space, self.trials = problem, problem.space, trials
        self.rng = np.random.default_rng(seed)
        self.points = self.space.points_of([trial.params for trial in trials])
        self.features = Features(self.space, self.points)
        self._varieties = [(x.params, x.variety) for x in trials if x.variety is not None]
        self._varieties += problem.scouted
        self.strength = self._fit_strength()

    @functools.cached_property
    def variety(self) -> Surface | None:
        if not self._varieties:
            return None
        settings, values = zip(*self._varieties, strict=True)
        data = np.array(values), np.full(len(values), VARIETY_ERROR**-2)
        rows = self.features(self.space.points_of(settings))
        return Surface(self.features, rows, lambda _: data, VARIETY_SCALE)

    @property
    def limits(self) -> Surface | None:
        """The model of variety, if the goal asks for some."""
        return None if self.problem.least_variety is None else self.variety

    def add_variety(self, params: Params, variety: float) -> None:
        self._varieties.append((params, variety))
        self.__dict__.pop("variety", None)

    def mean(self, copies: int = 1) -> Belief:
        variety = np.tile(self.limits.weights, (copies, 1)) if self.limits else None
        return Belief(np.tile(self.strength.weights, (copies, 1)), variety)

    def draws(self, count: int) -> Belief:
        limits = self.limits
        return Belief(
            self.strength.draws(count, self.rng), limits.draws(count, self.rng) if limits else None
        )

    def merit(self, belief: Belief, points: np.ndarray, caution: float = 0.0) -> np.ndarray:
        """Orders `points[guess, n]` by the goal. With one row of points, all guesses share it."""
        features = self.features(points.reshape(-1, len(self.space))).reshape(*points.shape[:2], -1)
        strength = _weighted(features, belief.strength)
        if belief.variety is None:
            return strength
        assert self.variety and self.problem.least_variety is not None
        spare = _weighted(features, belief.variety) - self.problem.least_variety
        if caution:
            spare -= caution * np.linalg.norm(features @ self.variety.root.T, axis=-1)
        return np.where(spare >= 0, strength, spare - SHORTFALL)

    def duel_variance(self, games: float, gaps: np.ndarray) -> np.ndarray:
        """Of the gap in strength that so many games measure."""
        return np.asarray(self.strength.noise / (games * _spread(gaps)))

    def _fit_strength(self) -> Surface:
        duels = [(n, duel) for n, trial in enumerate(self.trials) for duel in trial.duels]
        players = np.vstack([self.features(self.points), np.zeros(len(self.features.groups))])
        rows = players[[n for n, _ in duels]] - players[[duel.opponent for _, duel in duels]]
        counts = np.array([duel.pentanomial for _, duel in duels]).reshape(-1, len(PAIR_SCORES))
        games, scores = 2 * counts.sum(1), counts @ PAIR_SCORES / counts.sum(1)
        if self.problem.baseline:  # which surely plays as well as itself
            rows = np.vstack([rows, self.features(self.space.points_of([self.problem.baseline]))])
            games, scores = np.append(games, 20_000), np.append(scores, 0.5)

        def observe(gaps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """A step of logistic regression, by weighted least squares."""
            steps = ((scores - expit(gaps)) / _spread(gaps)).clip(-4, 4)
            return gaps + steps, games * _spread(gaps)

        return Surface(self.features, rows, observe, STRENGTH_SCALE, HILL)


def _weighted(features: np.ndarray, weights: np.ndarray) -> np.ndarray:
    if len(features) == 1:  # all guesses share them, and one product is much faster
        return np.asarray(weights @ features[0].T)
    return np.asarray(features @ weights[:, :, None])[..., 0]


def _spread(gaps: np.ndarray) -> np.ndarray:
    """The variance of one game's score."""
    return np.asarray(np.maximum((1 - np.tanh(gaps / 2) ** 2) / 4, 0.01))
