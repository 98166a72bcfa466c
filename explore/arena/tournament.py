"""Plays many pairings on the same openings, and rates their players together."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from explore.arena.arena import Arena, Pairing
from explore.arena.match import summary
from explore.rating.bradley_terry import Pair, rate_players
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
    ratings = rate_players(len(players), list(_evidence(arena, pairings, pairs)))
    matches = [
        {"match": pairing.label, "a": pairing.a.name, "b": pairing.b.name}
        | summary(arena.tally(pairing, pairs))
        for pairing in pairings.values()
    ]
    return {
        "ratings": [
            {"name": player.name} | asdict(row[0])
            for player, row in zip(players, ratings, strict=True)
        ],
        "differences": [[asdict(rating) for rating in row] for row in ratings],
        "matches": matches,
        "games": sum(match["games"] for match in matches),
        "plies": sum(match["plies"] for match in matches),
    }


def _evidence(arena: Arena, pairings: Pairings, pairs: int) -> Iterator[Pair]:
    """Copies count as they do in a match."""
    for (first, second), pairing in pairings.items():
        weight = (
            1.0 if pairing.deterministic else arena.tally(pairing, pairs).distinct_pairs / pairs
        )
        seen: set[int] = set()
        for pair in range(pairs):
            result = arena.journal.result(pairing.label, pair)
            assert result
            if not (pairing.deterministic and result.digest in seen):
                seen.add(result.digest)
                yield Pair(first, second, pair, sum(result.half_points) / 2, weight)
