"""Adds up pairs, and keeps copies of a pair from counting as new evidence."""

from enum import IntEnum
from typing import NamedTuple

from explore.rating.elo import Rating, rate


class Ending(IntEnum):
    PLAYED = 0
    MOVE_LIMIT = 1
    FORFEIT = 2


class PairResult(NamedTuple):
    half_points: tuple[int, int]  # of the first player, in each game: 0, 1 or 2
    plies: int
    digest: int  # equal for pairs with the same opening and the same moves
    endings: tuple[int, int] = (Ending.PLAYED, Ending.PLAYED)

    @property
    def has_forfeit(self) -> bool:
        return Ending.FORFEIT in self.endings


class Tally:
    def __init__(self, deterministic: bool = False) -> None:
        self.all, self.without_forfeits = PairCounts(deterministic), PairCounts(deterministic)
        self.losses = self.draws = self.wins = self.plies = self.drawn_by_limit = 0
        self.forfeits = {"a": 0, "b": 0}

    def add(self, pair: PairResult) -> None:
        self.all.add(pair)
        if not pair.has_forfeit:
            self.without_forfeits.add(pair)
        self.losses += pair.half_points.count(0)
        self.draws += pair.half_points.count(1)
        self.wins += pair.half_points.count(2)
        self.plies += pair.plies
        self.drawn_by_limit += pair.endings.count(Ending.MOVE_LIMIT)
        for points, ending in zip(pair.half_points, pair.endings, strict=True):
            self.forfeits["b" if points else "a"] += ending == Ending.FORFEIT

    @property
    def pairs(self) -> int:
        return self.all.pairs

    def rating(self, look: int = 1) -> Rating:
        return rate(self.all.evidence, look)

    def verdict(self, look: int = 1) -> str:
        """It must also hold without the pairs that had a forfeit: a crash is not weak play."""
        played = self.without_forfeits
        verdict = rate(played.evidence, look).verdict if played.pairs else None
        return verdict if verdict and verdict == self.rating(look).verdict else "no_difference"


class PairCounts:
    def __init__(self, deterministic: bool) -> None:
        self._deterministic = deterministic
        self.pentanomial = [0] * 5
        self._distinct = [0] * 5
        self._seen: set[int] = set()

    def add(self, pair: PairResult) -> None:
        self.pentanomial[sum(pair.half_points)] += 1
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
        if self._deterministic or not self.pairs:
            return [float(count) for count in self._distinct]
        # Random players repeat their likeliest games, so copies do say how often each one occurs.
        return [count * self.distinct_pairs / self.pairs for count in self.pentanomial]
