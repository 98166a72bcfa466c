"""Self-play for training: plays a pairing's games, and turns the journal into a data file."""

import base64
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from explore.arena.arena import Arena, Pairing
from explore.games.protocol import FORFEITS, Game, Line
from explore.records import hcpe
from explore.records.games import Record
from explore.storage import replacing

EXACT_POSITIONS = 1 << 21  # past this many distinct positions, their number is an estimate


def pairs_for(games: int) -> int:
    return -(-games // 2)


def play_games(arena: Arena, pairs: Mapping[Pairing, int], title: str) -> None:
    """Each pairing's first so many pairs."""
    done = sum(arena.tally(pairing, count).pairs for pairing, count in pairs.items())
    arena.observer.stage(title, 2 * sum(pairs.values()), 2 * done)
    waiting = ((pairing, pair) for pairing, count in pairs.items() for pair in range(count))
    while stage := list(itertools.islice(waiting, arena.stage_pairs)):
        for _ in arena.play_pairs(stage):
            arena.observer.advance(2)


def games_of(arena: Arena, label: str, games: int) -> Iterator[Record]:
    return itertools.islice(arena.journal.games(label, pairs_for(games)), games)


def hcpe3_games(records: Iterable[Record]) -> Iterator[bytes]:
    return (base64.b64decode(record["hcpe3"]) for record in records if "hcpe3" in record)


def write_data(path: Path, records: Iterable[Record]) -> Path:
    """As hcpe if the name ends so, else as hcpe3."""
    with replacing(path) as unfinished, unfinished.open("wb") as file:
        for game in hcpe3_games(records):
            file.writelines(hcpe.hcpe_positions(game) if path.suffix.lower() == ".hcpe" else [game])
    return path


def describe(game: Game, records: Iterable[Record]) -> dict[str, Any]:
    """How many games and training positions there are, how many differ, and who won."""
    results: Counter[str] = Counter()
    distinct, plies, positions, left_out = _DistinctKeys(), 0, 0, 0
    forfeits = drawn_by_limit = 0
    for record in records:
        results[record["result"]] += 1
        plies += len(record["moves"])
        drawn_by_limit += record["reason"] == "max_plies"
        forfeits += record["reason"] in FORFEITS
        if "hcpe3" not in record:
            left_out += 1
            continue
        line = Line(record["start"], (*record["opening"], *record["moves"]))
        distinct.add(game.position(line).trail[len(record["opening"]) : -1])
        positions += len(record["moves"])
    unique = min(positions, distinct.count())
    return {
        "games": results.total(),
        "plies": plies,
        "positions": positions,
        "distinct_positions": unique,
        "unique_positions": unique / max(1, positions),
        "results": {side: results[side] for side in ("black", "draw", "white")},
        "left_out": left_out,
        "forfeits": forfeits,
        "drawn_by_limit": drawn_by_limit,
    }


class _DistinctKeys:
    """Keeps only the smallest keys. Hashes spread evenly, so those tell how many there were."""

    def __init__(self) -> None:
        self._smallest = np.zeros(0, np.int64)
        self._new = bytearray()

    def add(self, keys: Any) -> None:
        self._new += keys
        if len(self._new) > 8 * EXACT_POSITIONS:
            self._merge()

    def count(self) -> int:
        self._merge()
        if len(self._smallest) < EXACT_POSITIONS:
            return len(self._smallest)
        return round((EXACT_POSITIONS - 1) * 2.0**63 / self._smallest[-1])

    def _merge(self) -> None:
        new, self._new = np.frombuffer(self._new, np.int64), bytearray()
        self._smallest = np.union1d(self._smallest, new)[:EXACT_POSITIONS]
