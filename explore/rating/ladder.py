"""One Elo scale for a player that keeps improving. Routs of a fixed opponent would say nothing."""

import math
from statistics import NormalDist

from explore.rating.elo import Z_95, Rating

NEXT_RUNG_ELO = 200


class Ladder:
    """Each player meets the anchor, and takes its place if far ahead of it. Player 0 is at 0."""

    def __init__(self) -> None:
        self.anchor = 0
        self._elo = self._below = self._above = 0.0

    def add(self, number: int, against_anchor: Rating) -> Rating:
        """The player's Elo against player 0. The rungs' errors add as independent ones."""
        gain, low, high = against_anchor.elo, against_anchor.elo_low, against_anchor.elo_high
        elo = self._elo + gain
        below = math.hypot(self._below, math.inf if low is None else gain - low)
        above = math.hypot(self._above, math.inf if high is None else high - gain)
        if gain > NEXT_RUNG_ELO:
            self.anchor, self._elo, self._below, self._above = number, elo, below, above
        spread = math.hypot(below, above) / math.sqrt(2) / Z_95
        low, high = (x if math.isfinite(x) else None for x in (elo - below, elo + above))
        return Rating(elo, low, high, NormalDist().cdf(elo / spread))
