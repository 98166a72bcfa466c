"""The generalised sequential probability ratio test on pentanomial counts, in logistic Elo."""

import math
from collections.abc import Sequence

from explore.rating.elo import PAIR_SCORES, score_of
from explore.rating.tally import Tally

# An outcome that has not occurred must stay possible, or one-sided counts fit no hypothesis.
UNSEEN_COUNT = 0.001


def log_likelihood_ratio(counts: Sequence[float], elo0: float, elo1: float) -> float:
    filled = [count or UNSEEN_COUNT for count in counts]
    return _log_likelihood(filled, score_of(elo1)) - _log_likelihood(filled, score_of(elo0))


def bounds(alpha: float, beta: float) -> tuple[float, float]:
    """Accept H0 at or below the first, and H1 at or above the second."""
    return math.log(beta / (1 - alpha)), math.log((1 - beta) / alpha)


def decide(llr: float, alpha: float, beta: float) -> str:
    lower, upper = bounds(alpha, beta)
    return "h0" if llr <= lower else "h1" if llr >= upper else "undecided"


def judge(tally: Tally, elo0: float, elo1: float, alpha: float, beta: float) -> tuple[float, str]:
    """The ratio, and a decision that also holds without the pairs that had a forfeit."""
    llr = log_likelihood_ratio(tally.all.evidence, elo0, elo1)
    decision, played = decide(llr, alpha, beta), tally.without_forfeits
    if decision == "undecided" or played.pairs == tally.pairs:
        return llr, decision
    agreed = decide(log_likelihood_ratio(played.evidence, elo0, elo1), alpha, beta) == decision
    return llr, decision if agreed else "undecided"


def _log_likelihood(counts: list[float], mean: float) -> float:
    """Of the likeliest distribution with this mean, relative to the observed one.

    That distribution is p / (1 + θ·(x − mean)), for the θ that makes the mean come out right.
    """
    terms = [(count, score - mean) for count, score in zip(counts, PAIR_SCORES, strict=True)]
    low, high = -1 / (1 - mean), 1 / mean
    for _ in range(48):
        theta = (low + high) / 2
        if sum([count * gap / (1 + theta * gap) for count, gap in terms]) > 0:
            low = theta
        else:
            high = theta
    return -sum(count * math.log1p(theta * gap) for count, gap in terms)
