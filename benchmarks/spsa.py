"""SPSA as fishtest runs it: one pair of games a step, on opposite sides of the current point."""

import itertools

import numpy as np
from surfaces import Surface

C_END = (0.07, 0.1, 0.125, 0.15, 0.18, 0.22, 0.3)  # as a share of the range
R_END = (0.0005, 0.001, 0.002, 0.003, 0.005, 0.01, 0.02)
CONSTANTS = list(itertools.product(C_END, R_END))


def losses(surfaces, games, rng, pairs=1, at_once=1):
    """The Elo lost on each of these surfaces of one kind: a row, with a column for each constant.

    All those runs start at the centre, and step together. A step plays so many `pairs` in each of
    `at_once` directions.
    """
    c_end, r_end = np.array(CONSTANTS).T[:, :, None, None]
    stack, steps = Surface.stacked(surfaces), games // (2 * pairs * at_once)
    points, sides = np.full((len(CONSTANTS), *stack.centre.shape), 0.5), np.array([1, -1])
    for step in range(1, steps + 1):
        c = c_end * (steps / step) ** 0.101
        a = r_end * c_end**2 * (1.1 * steps / (0.1 * steps + step)) ** 0.602
        signs = sides[rng.integers(2, size=(at_once, 1, *stack.centre.shape))]
        plus, minus = (stack.elo((points + side * c * signs).clip(0, 1)) for side in sides)
        chance = 1 / (1 + 10 ** ((minus - plus) / 400))
        lead = np.sign(chance - rng.random((2 * pairs, *chance.shape))).sum(0)
        points = (points + a / c * (lead[..., None] * signs).sum(0)).clip(0, 1)
    return ([x.best_elo() for x in surfaces] - stack.elo(points)).T
