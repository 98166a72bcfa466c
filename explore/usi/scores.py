"""Converts between USI's scores and chances of winning, by dlshogi's scale."""

import math

from explore.games.shogi.rules import CENTIPAWNS_PER_LOGIT

CERTAIN = 30_000


def chance_of(score: float) -> float:
    return 1 / (1 + math.exp(-max(-CERTAIN, min(score, CERTAIN)) / CENTIPAWNS_PER_LOGIT))


def centipawns_of(chance: float) -> int:
    if not 0 < chance < 1:
        return CERTAIN if chance >= 1 else -CERTAIN
    score = round(CENTIPAWNS_PER_LOGIT * math.log(chance / (1 - chance)))
    return max(-CERTAIN, min(score, CERTAIN))
