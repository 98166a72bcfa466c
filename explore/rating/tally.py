"""Adds up pairs, and keeps copies of a pair from counting as new evidence."""

from typing import NamedTuple

from explore.rating.elo import Rating, rate


class PairResult(NamedTuple):
    half_points: tuple[int, int]  # of the first player, in each game: 0, 1 or 2
    plies: int
    digest: int  # equal for pairs with the same opening and the same moves


class Tally:
    def __init__(self, deterministic: bool = False) -> None:
        self._deterministic = deterministic
        self.pentanomial = [0] * 5
        self.losses = self.draws = self.wins = self.plies = 0
        self._distinct = [0] * 5
        self._seen: set[int] = set()

    def add(self, pair: PairResult) -> None:
        self.pentanomial[sum(pair.half_points)] += 1
        self.losses += pair.half_points.count(0)
        self.draws += pair.half_points.count(1)
        self.wins += pair.half_points.count(2)
        self.plies += pair.plies
        if pair.digest not in self._seen:
            self._seen.add(pair.digest)
            self._distinct[sum(pair.half_points)] += 1

    @property
    def pairs(self) -> int:
        return sum(self.pentanomial)

    @property
    def distinct_pairs(self) -> int:
        return len(self._seen)

    @property
    def evidence(self) -> list[float]:
        """Pentanomial counts that add up to the number of distinct pairs."""
        if self._deterministic:
            return [float(count) for count in self._distinct]
        # Random players repeat their likeliest games, so copies do say how often each one occurs.
        return [count * self.distinct_pairs / self.pairs for count in self.pentanomial]

    def rating(self) -> Rating:
        return rate(self.evidence)
