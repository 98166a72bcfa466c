"""Converts between USI's scores and chances of winning, by dlshogi's scale."""

import math

SCALE = 756.0
CERTAIN = 30_000


def chance_of(score: float) -> float:
    return 1 / (1 + math.exp(-max(-CERTAIN, min(score, CERTAIN)) / SCALE))


def score_of(chance: float) -> int:
    if not 0 < chance < 1:
        return CERTAIN if chance >= 1 else -CERTAIN
    return max(-CERTAIN, min(round(SCALE * math.log(chance / (1 - chance))), CERTAIN))
