"""Variety: the chance that two independent runs of a player choose different moves."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from explore.rating.elo import Z_95


def disagreement(first: np.ndarray, second: np.ndarray) -> float:
    """From two runs' distributions over the same moves."""
    return max(0.0, 1 - float(first @ second))


@dataclass(frozen=True)
class Variety:
    mean: float
    error: float  # half the width of its 95% interval


def average(values: Sequence[float], games: Sequence[int]) -> Variety:
    """Positions from one game resemble each other, so the error counts games, not positions."""
    mean = float(np.mean(values))
    _, game_index = np.unique(games, return_inverse=True)
    residuals = np.bincount(game_index, np.asarray(values) - mean)
    if len(residuals) < 2:
        return Variety(mean, 1.0)
    variance = (residuals**2).sum() * len(residuals) / (len(residuals) - 1) / len(values) ** 2
    return Variety(mean, Z_95 * float(np.sqrt(variance)))
