"""The generalised sequential probability ratio test on pentanomial counts, as fishtest has it."""

import math
from collections.abc import Sequence

from explore.rating.elo import PAIR_SCORES, moments, score_of
from explore.rating.tally import Tally

ELO_MODELS = ("logistic", "normalized")
# An outcome that has not occurred must stay possible, or one-sided counts fit no hypothesis.
UNSEEN_COUNT = 0.001
# Normalised Elo, where a pair's mean score is one standard deviation above a half.
NELO_PER_DEVIATION = 800 / math.log(10) / math.sqrt(2)
MAX_NELO = 200  # from 232 on, the first step of `_likeliest_by_nelo` has no solution


def log_likelihood_ratio(
    counts: Sequence[float], elo0: float, elo1: float, model: str = "logistic"
) -> float:
    filled = [count or UNSEEN_COUNT for count in counts]
    observed = [count / sum(filled) for count in filled]
    likeliest = _likeliest_by_elo if model == "logistic" else _likeliest_by_nelo
    under = zip(filled, likeliest(observed, elo0), likeliest(observed, elo1), strict=True)
    return sum(count * math.log(h1 / h0) for count, h0, h1 in under)


def normalized_elo(counts: Sequence[float]) -> float | None:
    """None if every pair has the same score."""
    mean, variance = moments(counts)
    varied = sum(count > 0 for count in counts) > 1
    return NELO_PER_DEVIATION * (mean - 0.5) / math.sqrt(variance) if varied else None


def bounds(alpha: float, beta: float) -> tuple[float, float]:
    """Accept H0 at or below the first, and H1 at or above the second."""
    return math.log(beta / (1 - alpha)), math.log((1 - beta) / alpha)


def decide(llr: float, alpha: float, beta: float) -> str:
    lower, upper = bounds(alpha, beta)
    return "h0" if llr <= lower else "h1" if llr >= upper else "undecided"


def judge(
    tally: Tally, elo0: float, elo1: float, alpha: float, beta: float, model: str = "logistic"
) -> tuple[float, str]:
    """The ratio, and a decision that also holds without the pairs that had a forfeit."""
    llr = log_likelihood_ratio(tally.all.evidence, elo0, elo1, model)
    decision, played = decide(llr, alpha, beta), tally.without_forfeits
    if decision == "undecided" or played.pairs == tally.pairs:
        return llr, decision
    without_forfeits = log_likelihood_ratio(played.evidence, elo0, elo1, model)
    return llr, decision if decide(without_forfeits, alpha, beta) == decision else "undecided"


def _likeliest_by_elo(observed: list[float], elo: float) -> list[float]:
    return _tilted(observed, [score - score_of(elo) for score in PAIR_SCORES])


def _likeliest_by_nelo(observed: list[float], nelo: float) -> list[float]:
    """The constraint is not linear in the chances, so each step solves its tangent."""
    deviations, chances = nelo / NELO_PER_DEVIATION, [1 / len(observed)] * len(observed)
    for _ in range(10):
        mean, variance = moments(chances)
        scale = deviations / (2 * math.sqrt(variance))
        gaps = [x - 0.5 - scale * (variance + (x - mean) ** 2) for x in PAIR_SCORES]
        before, chances = chances, _tilted(observed, gaps)
        if math.dist(before, chances) < 1e-9:
            break
    return chances


def _tilted(observed: list[float], gaps: list[float]) -> list[float]:
    """The likeliest distribution under which the gaps have a mean of 0.

    It is p / (1 + θ·gap). Newton's method finds θ, and bisection keeps that within its bounds.
    """
    terms = list(zip(observed, gaps, strict=True))
    low, theta, high = -1 / max(gaps), 0.0, -1 / min(gaps)
    for _ in range(100):
        mean = slope = 0.0
        for chance, gap in terms:
            ratio = gap / (1 + theta * gap)
            mean, slope = mean + chance * ratio, slope + chance * ratio * ratio
        if abs(step := mean / slope) < 1e-14:
            break
        low, high = (theta, high) if mean > 0 else (low, theta)
        theta = theta + step if low < theta + step < high else (low + high) / 2
    return [chance / (1 + theta * gap) for chance, gap in terms]
