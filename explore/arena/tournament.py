"""Many pairings on the same openings, whose players are rated together."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

from explore.arena.arena import Arena, Pairing
from explore.rating.bradley_terry import Pair, rate_players
from explore.rating.elo import Rating
from explore.search.player import Player

Pairings = Mapping[tuple[int, int], Pairing]


def make_pairings(players: Sequence[Player], gauntlet: bool) -> Pairings:
    """In a gauntlet, the first player meets each of the others, and they meet nobody else."""
    return {
        (i, j): Pairing(f"{i + 1}-{j + 1}", players[i], players[j])
        for i, j in itertools.combinations(range(len(players)), 2)
        if i == 0 or not gauntlet
    }


def rate_together(
    arena: Arena, pairings: Pairings, pairs: int, look: int
) -> tuple[list[list[Rating]], int | None]:
    """Each player's Elo above each other's, and the place of one that is clearly the strongest."""
    count, evidence = max(max(pairings)) + 1, list(_evidence(arena, pairings, pairs))
    ratings = rate_players(count, [pair for pair, _ in evidence], look)
    leader = _leader(ratings)
    played = [pair for pair, has_forfeit in evidence if not has_forfeit]
    holds = len(played) == len(evidence) or (
        played and _leader(rate_players(count, played, look)) == leader
    )
    return ratings, leader if holds else None


def _leader(ratings: Sequence[Sequence[Rating]]) -> int | None:
    wins = [sum(gap.verdict == "better" for gap in row) for row in ratings]
    return wins.index(len(wins) - 1) if len(wins) - 1 in wins else None


def _evidence(arena: Arena, pairings: Pairings, pairs: int) -> Iterator[tuple[Pair, bool]]:
    """Each pair, and whether it had a forfeit. Copies count as they do in a match."""
    for (first, second), pairing in pairings.items():
        distinct = arena.tally(pairing, pairs).all.distinct_pairs
        weight = 1.0 if pairing.deterministic else distinct / pairs
        seen: set[int] = set()
        for pair in range(pairs):
            result = arena.journal.result(pairing.label, pair)
            assert result
            if not (pairing.deterministic and result.digest in seen):
                seen.add(result.digest)
                points = sum(result.half_points) / 2
                yield Pair(first, second, pair, points, weight), result.has_forfeit
