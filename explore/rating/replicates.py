"""Elo over several matches, each between players that were trained afresh."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtr, stdtrit

from explore.rating.elo import Rating, alpha_at, elo_of, moments, rate, score_of


def rate_replicates(matches: Sequence[Sequence[float]], look: int = 1) -> Rating:
    """From each match's pentanomial counts.

    Student's t over the matches' scores counts the luck of training as well as that of the games.
    A few scores can agree by chance, so the interval is never narrower than the games' own.
    """
    pooled = rate(np.sum(matches, axis=0).tolist(), look)
    scores, freedom = [moments(counts)[0] for counts in matches], len(matches) - 1
    error = float(np.std(scores, ddof=1)) / len(scores) ** 0.5
    score, margin = score_of(pooled.elo), float(stdtrit(freedom, 1 - alpha_at(look) / 2)) * error
    low, high = score - margin, score + margin
    los = float(stdtr(freedom, (score - 0.5) / error)) if error else pooled.los
    return Rating(
        pooled.elo,
        min(elo_of(low), pooled.elo_low) if low > 0 and pooled.elo_low is not None else None,
        max(elo_of(high), pooled.elo_high) if high < 1 and pooled.elo_high is not None else None,
        min(los, pooled.los, key=lambda chance: abs(chance - 0.5)),
        pooled.confidence,
    )
