"""Elo from pentanomial counts: the pairs in which a side scored 0, ½, 1, 1½ and 2 points."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

PAIR_SCORES = (0.0, 0.25, 0.5, 0.75, 1.0)
# One lost pair and one won pair. Without them, a short or one-sided match claims too much.
PRIOR = (1, 0, 0, 0, 1)
FIRST_ALPHA = 0.05
LATER_ALPHA = 0.03  # shared among all later looks, however many there are
Z_95 = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Rating:
    elo: float
    elo_low: float | None  # None where the games set no bound
    elo_high: float | None
    los: float  # likelihood of superiority
    confidence: float = 1 - FIRST_ALPHA  # the interval's level

    def widened(self, error: float) -> "Rating":
        """By one more standard error. It must have both bounds, at 95%."""
        assert self.elo_high is not None
        margin = math.hypot(self.elo_high - self.elo, Z_95 * error)
        los = NormalDist().cdf(Z_95 * self.elo / margin)
        return Rating(self.elo, self.elo - margin, self.elo + margin, los)

    @property
    def verdict(self) -> str:
        if self.elo_low is not None and self.elo_low > 0:
            return "better"
        return "worse" if self.elo_high is not None and self.elo_high < 0 else "no_difference"


def alpha_at(look: int) -> float:
    """The chance that an interval misses. Each look at an extended run is a new one to be wrong."""
    return FIRST_ALPHA if look == 1 else LATER_ALPHA / (look * (look - 1))


def elo_of(score: float) -> float:
    return 400 * math.log10(score / (1 - score))


def score_of(elo: float) -> float:
    return 1 / (1 + 10 ** (-elo / 400))


def moments(counts: Sequence[float]) -> tuple[float, float]:
    """The mean and the variance of one pair's score, on a scale of 0 to 1."""
    pairs = sum(counts)
    mean = sum(n * x for n, x in zip(counts, PAIR_SCORES, strict=True)) / pairs
    return mean, sum(n * (x - mean) ** 2 for n, x in zip(counts, PAIR_SCORES, strict=True)) / pairs


def rate(counts: Sequence[float], look: int = 1) -> Rating:
    """The interval spans both the plain interval and the one with the prior added."""
    z = NormalDist().inv_cdf(1 - alpha_at(look) / 2)
    score, error = _score_and_error(counts)
    prior_score, prior_error = _score_and_error([n + p for n, p in zip(counts, PRIOR, strict=True)])
    low = min(score - z * error, prior_score - z * prior_error)
    high = max(score + z * error, prior_score + z * prior_error)
    # A clean sweep counts as half a draw short of one, which keeps its Elo finite.
    margin = 1 / (8 * sum(counts))
    return Rating(
        elo=elo_of(min(max(score, margin), 1 - margin)),
        elo_low=elo_of(low) if low > 0 else None,
        elo_high=elo_of(high) if high < 1 else None,
        los=NormalDist().cdf((prior_score - 0.5) / prior_error),
        confidence=1 - alpha_at(look),
    )


def standard_error(counts: Sequence[float]) -> float:
    """Of the Elo, with the prior added."""
    score, error = _score_and_error([n + p for n, p in zip(counts, PRIOR, strict=True)])
    return 400 / math.log(10) * error / (score * (1 - score))


def _score_and_error(counts: Sequence[float]) -> tuple[float, float]:
    mean, variance = moments(counts)
    return mean, math.sqrt(variance / sum(counts))
