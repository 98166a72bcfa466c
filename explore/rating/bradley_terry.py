"""Ratings for many players at once, with intervals that respect pairs and shared openings."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import shortest_path
from scipy.special import expit, ndtr, stdtr, stdtrit

from explore.rating.elo import Z_95, Rating, alpha_at, elo_of, score_of

ELO_PER_UNIT = 400 / math.log(10)
# Evenly split games of each player against one rated 0, as in KataGo. They keep a rout finite.
PRIOR_GAMES = 2


class Pair(NamedTuple):
    first: int
    second: int
    opening: int
    points: float  # the first player's, of 2
    weight: float = 1.0  # less for one that has copies


def fit(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From the `points[i, j]` that i took from j: the strengths, and the Hessian's inverse."""
    games, strengths = points + points.T, np.zeros(len(points))
    while True:
        expected, alone = expit(strengths[:, None] - strengths), expit(strengths)
        slope = (points - games * expected).sum(axis=1) + PRIOR_GAMES * (0.5 - alone)
        links = games * expected * (1 - expected)
        inverse = np.linalg.inv(
            np.diag(links.sum(axis=1) + PRIOR_GAMES * alone * (1 - alone)) - links
        )
        step = inverse @ slope
        if (size := np.abs(step).max()) < 1e-9:
            return strengths, inverse
        # Within a step of ½ the curvature changes so little that Newton's method cannot overshoot.
        strengths += step * min(1, 0.5 / size)


class Standings:
    """Of named players. It is quick, as it takes all games as independent."""

    def __init__(self, names: Sequence[str], points: np.ndarray) -> None:
        self._places = {name: place for place, name in enumerate(names)}
        self._strengths, self._covariance = fit(points)

    def elo_of(self, names: Sequence[str]) -> np.ndarray:
        return ELO_PER_UNIT * self._strengths[[self._places[name] for name in names]]

    def error_between(self, first: Sequence[str], second: Sequence[str]) -> float:
        """The standard error of the gap between two groups' means."""
        weights = np.zeros(len(self._places))
        for names, sign in ((first, 1), (second, -1)):
            weights[[self._places[name] for name in names]] += sign / len(names)
        return ELO_PER_UNIT * math.sqrt(weights @ self._covariance @ weights)

    def rating_over(self, name: str, others: Sequence[str]) -> Rating:
        """Above their mean."""
        elo = float(self.elo_of([name])[0] - self.elo_of(others).mean())
        error = self.error_between([name], others)
        return Rating(elo, elo - Z_95 * error, elo + Z_95 * error, float(ndtr(elo / error)))


def rate_against_first(points: np.ndarray) -> list[Rating]:
    """Of all but the first player."""
    standings = Standings(names := [*map(str, range(len(points)))], points)
    return [standings.rating_over(name, names[:1]) for name in names[1:]]


def rate_players(count: int, pairs: Sequence[Pair], look: int = 1) -> list[list[Rating]]:
    """`[i][j]` is player i's Elo above player j.

    The covariance is a sandwich estimate: the games from one opening, in every pairing, count as
    one observation. As in a match, each pairing adds the spread of one won and one lost pair.
    """
    points = np.zeros((count, count))
    for first, second, _, taken, weight in pairs:
        points[first, second] += weight * taken
        points[second, first] += weight * (2 - taken)
    strengths, inverse = fit(points)

    expected = 2 * expit(strengths[:, None] - strengths)
    surprises: defaultdict[int, np.ndarray] = defaultdict(lambda: np.zeros(count))
    for first, second, opening, taken, weight in pairs:
        surprise = weight**0.5 * (taken - expected[first, second])
        surprises[opening][first] += surprise
        surprises[opening][second] -= surprise
    by_opening, met = np.array(list(surprises.values())), 1.0 * (points + points.T > 0)
    spread = by_opening.T @ by_opening + 2 * (np.diag(met.sum(axis=1)) - met)
    covariance, freedom = inverse @ spread @ inverse, max(1, len(surprises) - 1)

    def difference(i: int, j: int) -> Rating:
        if i == j:
            return Rating(0.0, 0.0, 0.0, 0.5)
        elo = ELO_PER_UNIT * float(strengths[i] - strengths[j])
        error = ELO_PER_UNIT * math.sqrt(covariance[i, i] + covariance[j, j] - 2 * covariance[i, j])
        margin = float(stdtrit(freedom, 1 - alpha_at(look) / 2)) * error
        if took_from[i, j] != took_from[j, i]:
            margin = _margin_after_a_rout(abs(elo), margin)
        return Rating(
            elo,
            elo - margin if took_from[i, j] else None,
            elo + margin if took_from[j, i] else None,
            float(stdtr(freedom, elo / error)),
            1 - alpha_at(look),
        )

    # Only a chain of points taken, from i down to j, puts a floor under their difference.
    took_from = np.isfinite(shortest_path(1.0 * (points > 0), unweighted=True))
    return [[difference(i, j) for j in range(count)] for i in range(count)]


def _margin_after_a_rout(lead: float, margin: float) -> float:
    """Elo's own error says little where the lead may be endless, so it is taken in scores."""
    score = score_of(lead)
    lowest = score - score * (1 - score) * margin / ELO_PER_UNIT
    return lead - elo_of(lowest) if 0 < lowest < 1 else margin
