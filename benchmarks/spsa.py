"""SPSA as fishtest runs it: one pair of games a step, on opposite sides of the current point."""

import itertools

import numpy as np

# c_end, as a share of the range, and r_end.
CONSTANTS = list(itertools.product((0.05, 0.1, 0.15, 0.22, 0.3), (0.001, 0.002, 0.005, 0.01, 0.02)))


def spsa(surface, games, c_end, r_end, rng):
    """Where it ends, from the centre. The constants are columns, with one run to a row."""
    steps, points = games // 2, np.full((len(c_end), len(surface.centre)), 0.5)
    for step in range(1, steps + 1):
        c = c_end * (steps / step) ** 0.101
        a = r_end * c_end**2 * (1.1 * steps / (0.1 * steps + step)) ** 0.602
        signs = 2 * rng.integers(2, size=points.shape) - 1
        plus, minus = surface.elo((points + [[[1]], [[-1]]] * c * signs).clip(0, 1))
        wins = rng.binomial(2, 1 / (1 + 10 ** ((minus - plus) / 400)))
        points = (points + a / c * (2 * wins[:, None] - 2) * signs).clip(0, 1)
    return points


def losses(surface, games, rng):
    """The Elo lost with each choice of constants."""
    c_end, r_end = np.array(CONSTANTS).T[:, :, None]
    return surface.best_elo() - surface.elo(spsa(surface, games, c_end, r_end, rng))
