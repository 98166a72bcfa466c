"""Known Elo surfaces over the unit cube, and simulated games on them."""

from dataclasses import dataclass

import numpy as np

# The tuner's own constants were chosen on these.
TUNED_ON = ("bowl", "lopsided", "ridge", "two peaks", "idle keys")
HELD_OUT = ("two hills", "few keys")
NAMES = (*TUNED_ON, "flat", "constrained", *HELD_OUT)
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

    @classmethod
    def stacked(cls, surfaces):
        """Several of one kind. Its `elo` takes points whose last axes are surface and key."""
        parts = zip(*((x.centre, x.direction) for x in surfaces), strict=True)
        return cls(surfaces[0].name, *map(np.array, parts))

    @property
    def keys(self):
        return self.centre.shape[-1]

    @property
    def least_variety(self):
        return LEAST_VARIETY if self.name == "constrained" else None

    @property
    def active_keys(self):
        """How many have a best value. They come first."""
        keys = self.keys
        fewer = {"flat": 0, "idle keys": max(1, keys // 4), "few keys": max(1, keys // 3)}
        return fewer.get(self.name, keys)

    def elo(self, points):
        offset = (np.asarray(points) - self.centre)[..., : self.active_keys]
        steepness = 400 if self.keys == 2 else 300
        if self.name == "flat":
            return np.zeros(offset.shape[:-1])
        if self.name == "lopsided":  # a cliff on one side of the peak, a plateau on the other
            side = offset * np.sign(self.direction)
            loss = np.where(side > 0, 3 * steepness * side**2, 40 * (1 - np.exp(-12 * side**2)))
            return PEAK_ELO - loss.sum(axis=-1)
        if self.name == "few keys":  # they are skewed, unequal, and each depends on the one before
            offset[..., 1:] += 0.4 * offset[..., :-1]
            skewed = 3 * offset * np.sign(self.direction[..., : self.active_keys])
            sizes = steepness / 3 * 0.7 ** np.arange(self.active_keys)
            return PEAK_ELO - (np.exp(skewed) - 1 - skewed) @ sizes
        squared = _dot(offset, offset)
        if self.name == "two hills":  # a wider one, 20 Elo lower, lies in a slanted direction
            along = _dot(offset, self._inward())
            high, low = np.exp(-((along / 0.25) ** 2)), np.exp(-(((along - 0.5) / 0.3) ** 2))
            return (
                PEAK_ELO - 80 + np.maximum(80 * high, 60 * low) - steepness * (squared - along**2)
            )
        if self.name == "ridge":  # a slanted crest that falls gently along its length
            along = _dot(offset, self.direction) ** 2
            return PEAK_ELO - 3 * steepness * (squared - along) - steepness / 4 * along
        if self.name == "two peaks":  # another, 25 Elo lower, lies across the first two keys
            shift = 0.35 * np.sign(0.5 - self.centre) * (np.arange(self.keys) < 2)
            lower = _dot(offset - shift, offset - shift) + 25 / (2 * steepness)
            return PEAK_ELO - 2 * steepness * np.minimum(squared, lower)
        return PEAK_ELO - steepness * squared

    def variety(self, points):
        """Enough only from 0.2 past the peak, toward the middle of the cube."""
        distance = (np.asarray(points) - self.centre) @ self._inward() - 0.2
        return 2 * LEAST_VARIETY / (1 + np.exp(-3 * distance))

    def best_point(self):
        return (self.centre + 0.2 * self._inward() * bool(self.least_variety)).clip(0, 1)

    def best_elo(self):
        return float(self.elo(self.best_point()))

    def regret(self, point):
        """Elo lost against the best allowed setting. Too little variety counts as the baseline."""
        allowed = not self.least_variety or self.variety(point) >= 0.95 * LEAST_VARIETY
        return max(0.0, self.best_elo() - (float(self.elo(point)) if allowed else 0))

    def play(self, point, games, rng, opponent=None):
        """Pentanomial counts against another point, or else a baseline at 0 Elo."""
        lead = float(self.elo(point)) - (0 if opponent is None else float(self.elo(opponent)))
        score = 1 / (1 + 10 ** (-lead / 400))
        draw = min(DRAW_RATE, score, 1 - score)
        game = [1 - score - draw / 2, draw, score - draw / 2]
        return rng.multinomial(games // 2, np.convolve(game, game)).tolist()

    def measure_variety(self, point, rng):
        return float(self.variety(point) + rng.normal(0, 0.005)) if self.least_variety else None

    def _inward(self):
        return self.direction * np.sign(_dot(self.direction, 0.5 - self.centre))[..., None]


def _dot(first, second):
    return np.einsum("...k,...k->...", first, second)
