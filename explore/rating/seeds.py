"""Elo between two ways of training, from several seeds, and the speed-up that it amounts to."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from explore.rating.elo import Rating, alpha_at

STEPS = 64  # between two lengths of run


class Gaps(NamedTuple):
    by_seed: np.ndarray  # A's Elo over B's
    games_error: float  # of their mean, from the games alone


@dataclass(frozen=True)
class Speedup:
    """Each is None where the runs do not give it."""

    speedup: float | None
    speedup_low: float | None
    speedup_high: float | None


def rate_gaps(gaps: Gaps, look: int = 1) -> Rating:
    """Student's t over the seeds counts the luck of training as well as that of the games.

    A few seeds can agree by chance, so the interval is never narrower than the games' own.
    """
    seeds, tail = len(gaps.by_seed), 1 - alpha_at(look) / 2
    elo, error = float(gaps.by_seed.mean()), float(gaps.by_seed.std(ddof=1)) / seeds**0.5
    margin = float(max(stdtrit(seeds - 1, tail) * error, ndtri(tail) * gaps.games_error))
    los = float(stdtr(seeds - 1, elo / max(error, gaps.games_error)))
    return Rating(elo, elo - margin, elo + margin, los, 1 - alpha_at(look))


def luck_of(gaps: Gaps) -> float:
    """The standard deviation that training alone gives one run's Elo."""
    beyond_games = gaps.by_seed.var(ddof=1) - len(gaps.by_seed) * gaps.games_error**2
    return float(np.sqrt(max(0, beyond_games) / 2))


def speedup_of(curve: Mapping[int, Gaps], look: int = 1) -> Speedup:
    """At `curve[n]`, A has 2⁻ⁿ of B's compute. The speed-up is where the two are as strong.

    Its interval holds every ratio whose own interval of Elo includes 0.
    """
    known = sorted(curve)
    doublings = np.linspace(known[0], known[-1], STEPS * (len(known) - 1) + 1)
    table = np.array([[*curve[n].by_seed, curve[n].games_error] for n in known])
    between = np.array([np.interp(doublings, known, column) for column in table.T]).T
    ratings = [rate_gaps(Gaps(row[:-1], row[-1]), look) for row in between]
    behind = np.array([rating.elo <= 0 for rating in ratings])
    may_be_even = np.array([rating.verdict != "better" for rating in ratings])
    is_worse = np.array([rating.verdict == "worse" for rating in ratings])

    ratios = (2**doublings).tolist()
    # If the curve crosses 0 only once, this count is where. If not, it lies among the crossings.
    crossing = ratios[(~behind).sum()] if behind[-1] and not behind[0] else None
    first = may_be_even.argmax() if may_be_even.any() else -1
    last = 0 if is_worse.all() else -is_worse[::-1].argmin()
    return Speedup(
        crossing, None if may_be_even[0] else ratios[first], ratios[last] if is_worse[-1] else None
    )
