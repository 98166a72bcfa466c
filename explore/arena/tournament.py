"""Plays many pairings on the same openings, and rates their players together."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from explore.arena.arena import Arena, Pairing
from explore.arena.match import confidence, endings, summary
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


def play_tournament(arena: Arena, pairings: Pairings, pairs: int) -> None:
    done = sum(arena.tally(pairing, pairs).pairs for pairing in pairings.values())
    arena.observer.stage("Playing", 2 * pairs * len(pairings), 2 * done)
    stage = -(-arena.stage_pairs // len(pairings))
    for first in range(0, pairs, stage):
        for _ in arena.play(list(pairings.values()), range(first, min(pairs, first + stage))):
            arena.observer.advance(2)


def standings(
    arena: Arena, players: Sequence[Player], pairings: Pairings, pairs: int
) -> dict[str, Any]:
    look = arena.journal.look(2 * pairs)
    tallies = {places: arena.tally(pairing, pairs) for places, pairing in pairings.items()}
    evidence = list(_evidence(arena, pairings, pairs))
    ratings = rate_players(len(players), [pair for pair, _ in evidence], look)
    leader = _leader(ratings)
    played = [pair for pair, has_forfeit in evidence if not has_forfeit]
    if len(played) < len(evidence) and not (
        played and _leader(rate_players(len(players), played, look)) == leader
    ):
        leader = None

    forfeits = dict.fromkeys((player.name for player in players), 0)
    for places, tally in tallies.items():
        for place, side in zip(places, "ab", strict=True):
            forfeits[players[place].name] += tally.forfeits[side]
    return {
        "strongest": None if leader is None else players[leader].name,
        "ratings": [
            {"name": player.name, "forfeits": forfeits[player.name]} | asdict(row[0])
            for player, row in zip(players, ratings, strict=True)
        ],
        "differences": [[asdict(rating) for rating in row] for row in ratings],
        "matches": [
            {"match": pairing.label, "a": pairing.a.name, "b": pairing.b.name}
            | summary(tallies[places], look)
            for places, pairing in pairings.items()
        ],
        "games": 2 * pairs * len(pairings),
        "plies": sum(tally.plies for tally in tallies.values()),
        **endings(*tallies.values()),
        "forfeits_by_player": forfeits,
        **confidence(look),
    }


def _leader(ratings: Sequence[Sequence[Rating]]) -> int | None:
    """The player that is clearly above every other."""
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
