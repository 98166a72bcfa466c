"""Known Elo surfaces over the unit cube, and simulated games on them."""

from dataclasses import dataclass

import numpy as np

NAMES = ("bowl", "lopsided", "ridge", "flat", "constrained")
PEAK_ELO = 60.0
LEAST_VARIETY = 0.4
DRAW_RATE = 0.02


@dataclass
class Surface:
    name: str
    centre: np.ndarray
    direction: np.ndarray  # a unit vector

    @classmethod
    def random(cls, name, dimensions, rng):
        direction = rng.standard_normal(dimensions)
        return cls(name, rng.uniform(0.2, 0.8, dimensions), direction / np.linalg.norm(direction))

    @property
    def least_variety(self):
        return LEAST_VARIETY if self.name == "constrained" else None

    def elo(self, points):
        offset = np.asarray(points) - self.centre
        steepness = 400 if len(self.centre) == 2 else 300
        if self.name == "flat":
            return np.zeros(offset.shape[:-1])
        if self.name == "lopsided":  # a cliff on one side of the peak, a plateau on the other
            side = offset * np.sign(self.direction)
            loss = np.where(side > 0, 3 * steepness * side**2, 40 * (1 - np.exp(-12 * side**2)))
            return PEAK_ELO - loss.sum(axis=-1)
        squared = (offset**2).sum(axis=-1)
        if self.name == "ridge":  # a slanted crest that falls gently along its length
            along = (offset @ self.direction) ** 2
            return PEAK_ELO - 3 * steepness * (squared - along) - steepness / 4 * along
        return PEAK_ELO - steepness * squared

    def variety(self, points):
        """Enough only from 0.2 past the peak, toward the middle of the cube."""
        inward = self.direction * np.sign(self.direction @ (0.5 - self.centre))
        distance = (np.asarray(points) - self.centre) @ inward - 0.2
        return 2 * LEAST_VARIETY / (1 + np.exp(-3 * distance))

    def regret(self, point, rng):
        """Elo lost against the best allowed setting. Too little variety counts as the baseline."""
        if self.least_variety is None:
            return float(self.elo(self.centre) - self.elo(point))
        points = rng.random((400_000, len(self.centre)))
        best = self.elo(points)[self.variety(points) >= LEAST_VARIETY].max()
        allowed = self.variety(point) >= 0.95 * LEAST_VARIETY
        return max(0.0, float(best - (self.elo(point) if allowed else 0)))

    def play(self, point, games, rng):
        """Pentanomial counts against a baseline at 0 Elo."""
        score = 1 / (1 + 10 ** (-float(self.elo(point)) / 400))
        draw = min(DRAW_RATE, score, 1 - score)
        game = [1 - score - draw / 2, draw, score - draw / 2]
        return rng.multinomial(games // 2, np.convolve(game, game)).tolist()

    def measure_variety(self, point, rng):
        return float(self.variety(point) + rng.normal(0, 0.005))
