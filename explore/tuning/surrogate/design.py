"""Chooses the trials, and who plays whom, so that the games tell the likely winners apart."""

from collections import Counter

import numpy as np

from explore.tuning.surrogate.model import BASELINE, Model

CONTENDERS = 32
MIRROR_RADII = (0.08, 0.14, 0.2, 0.3)
MIRRORED, WIDE = 40, 48  # candidates at each radius, and from all over the space
NEARLY_ENOUGH, LEAST_CANDIDATES = 0.85, 64  # a share of the variety that is needed
LATEST_OPPONENTS = 48
BASELINE_EVERY = 4  # trials


class Design:
    """The contenders are the winners of draws from the model.

    Each duel goes where it most reduces the doubt about the differences among them. That depends on
    who plays, not on the result, so a whole wave can be planned at once.
    """

    def __init__(self, model: Model, games: float) -> None:
        """`games` are those of one trial."""
        self._model, self._games = model, games
        self._contenders = model.optima(model.draws(CONTENDERS), 6)
        features = model.features(self._contenders)
        self._questions = features - features.mean(0)
        self._root = model.strength.root
        self._played = list(model.points)

    def trials(self, count: int) -> np.ndarray:
        """In twos that suit each other as opponents, such as on opposite sides of a peak."""
        model, space, rng = self._model, self._model.space, self._model.rng
        centres = self._contenders[rng.integers(CONTENDERS, size=MIRRORED * len(MIRROR_RADII))]
        steps = rng.choice([-1, 1], centres.shape) * np.repeat(MIRROR_RADII, MIRRORED)[:, None]
        steps *= rng.uniform(0.5, 1.3, steps.shape)
        wide = rng.integers(space.sizes, size=(WIDE, len(space)))
        points = np.vstack([space.moved(centres, steps), space.moved(centres, -steps), wide])
        points = self._varied_enough(points)
        features, root, chosen = model.features(points), self._root, []
        for _ in range(count // 2):
            gains = self._gains(features, features, root, self._games)
            first, second = np.unravel_index(gains.argmax(), gains.shape)
            root = self._after(root, features[first] - features[second], self._games)
            chosen += [points[first], points[second]]
        return np.array(chosen)

    def opponents(self, point: np.ndarray, duels: int) -> list[int]:
        """For the next trial. Only earlier ones, so that a sweep can stop after any trial."""
        number, games = len(self._played), self._games / duels
        others = [BASELINE, *range(max(0, number - LATEST_OPPONENTS), number)]
        features = self._model.features(np.array([point, *(self._played[n] for n in others[1:])]))
        own, features[0] = features[:1].copy(), 0
        chosen: Counter[int] = Counter()
        for duel in range(duels):
            gains = self._gains(own, features, self._root, games)[0]
            # Some games against the baseline keep every trial's own Elo near the ground.
            place = 0 if duel == 0 and number % BASELINE_EVERY == 0 else int(gains.argmax())
            self._root = self._after(self._root, own[0] - features[place], games)
            chosen[place] += 1
        self._played.append(point)
        return [others[place] for place in chosen.elements()]

    def _varied_enough(self, points: np.ndarray) -> np.ndarray:
        """Games far from the settings that could win help only if the model is right."""
        model, least = self._model, self._model.problem.least_variety
        if least is None or not model.variety:
            return points
        varieties = model.features(points) @ model.variety.weights
        return points[
            varieties >= min(NEARLY_ENOUGH * least, np.sort(varieties)[-LEAST_CANDIDATES])
        ]

    def _gains(
        self, firsts: np.ndarray, seconds: np.ndarray, root: np.ndarray, games: float
    ) -> np.ndarray:
        """By how much each duel would lower the variance of the contenders' differences."""
        model, sides = self._model, [x @ root.T for x in (firsts, seconds)]
        told = [side @ (root @ self._questions.T) for side in sides]
        gaps = (firsts @ model.strength.weights)[:, None] - seconds @ model.strength.weights
        noise = model.strength.noise / model.precision(games, gaps)
        return _squared_distances(*told) / (_squared_distances(*sides) + noise)

    def _after(self, root: np.ndarray, row: np.ndarray, games: float) -> np.ndarray:
        """The root of the covariance once a duel is played (Potter's update)."""
        model, spread = self._model, root @ row
        noise = model.strength.noise / model.precision(games, row @ model.strength.weights)
        total = spread @ spread + noise
        return root - np.outer(spread, spread @ root) / (total + np.sqrt(total * noise))


def _squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first**2).sum(1)[:, None] + (second**2).sum(1) - 2 * first @ second.T
