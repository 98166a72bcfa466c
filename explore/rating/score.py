"""What some games came to, as results report it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from explore.rating.elo import Rating
from explore.rating.tally import Tally
from explore.results import Inline


@dataclass(frozen=True)
class Totals:
    games: int
    plies: int
    forfeits: int
    forfeits_by_player: Mapping[str, int]
    drawn_by_limit: int

    @classmethod
    def of(cls, *tallies: Tally) -> "Totals":
        forfeits = {side: sum(tally.forfeits[side] for tally in tallies) for side in "ab"}
        return cls(
            games=sum(2 * tally.pairs for tally in tallies),
            plies=sum(tally.plies for tally in tallies),
            forfeits=sum(forfeits.values()),
            forfeits_by_player=forfeits,
            drawn_by_limit=sum(tally.drawn_by_limit for tally in tallies),
        )


@dataclass(frozen=True)
class Score:
    """Of one match, from the side of its first player."""

    match: str
    rating: Inline[Rating]
    verdict: str
    looks: int
    totals: Inline[Totals]
    wins: int
    draws: int
    losses: int
    pentanomial: list[int]
    distinct_pairs: int
    failed: bool | None = None  # a player could not be trained, so there are no games
    elo_by_seed: list[float] | None = None

    @classmethod
    def of(cls, match: str, tally: Tally, look: int = 1) -> "Score":
        rating = tally.rating(look) if tally.pairs else Rating(math.nan, None, None, math.nan)
        return cls(
            *(match, rating, tally.verdict(look), look, Totals.of(tally)),
            *(tally.wins, tally.draws, tally.losses),
            *(tally.all.pentanomial, tally.all.distinct_pairs, not tally.pairs or None),
        )

    @property
    def pairs(self) -> int:
        return self.totals.games // 2

    @property
    def rests_on_forfeits(self) -> bool:
        return self.totals.forfeits > 0 and self.verdict != self.rating.verdict

    def rated(self, rating: Rating) -> "Score":
        """With a rating that also rests on other games."""
        return replace(self, rating=rating, verdict=rating.verdict)
