"""Self-play for training: turns a pairing's games into a data file, and counts what is in it."""

import base64
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from explore.arena.arena import Arena, Pairing
from explore.arena.observer import Observer
from explore.arena.openings import OpeningList
from explore.games.protocol import FORFEITS, Game, Line
from explore.records import hcpe
from explore.records.games import Record
from explore.search.player import Player
from explore.storage import replacing
from explore.workers.settings import SelfPlaySettings

EXACT_POSITIONS = 1 << 21  # past this many distinct positions, their number is an estimate


@dataclass(frozen=True)
class Counts:
    games: int
    plies: int
    positions: int  # to train on
    distinct_positions: int
    unique_positions: float  # their share
    results: dict[str, int]
    left_out: int
    forfeits: int
    drawn_by_limit: int


def pairs_for(games: int) -> int:
    return -(-games // 2)


def warn_of_copies(
    observer: Observer, player: Player, settings: SelfPlaySettings, openings: OpeningList | None
) -> None:
    repeats = Pairing("", player, player, self_play=settings).deterministic
    if repeats and openings and len(openings.lines) < settings.games:
        observer.say(
            f"{player.name} is deterministic, so only {len(openings.lines)} of its "
            f"{settings.games} games can differ. Use sampled openings, noise or a temperature."
        )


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


def count(game: Game, records: Iterable[Record]) -> Counts:
    results, reasons = Counter[str](), Counter[str]()
    distinct, plies, positions, left_out = _DistinctKeys(), 0, 0, 0
    for record in records:
        results[record["result"]] += 1
        reasons[record["reason"]] += 1
        plies += len(record["moves"])
        if "hcpe3" not in record:
            left_out += 1
            continue
        line = Line(record["start"], (*record["opening"], *record["moves"]))
        distinct.add(game.position(line).trail[len(record["opening"]) : -1])
        positions += len(record["moves"])
    unique = min(positions, distinct.count())
    return Counts(
        *(results.total(), plies, positions, unique, unique / max(1, positions)),
        {side: results[side] for side in ("black", "draw", "white")},
        *(left_out, sum(reasons[reason] for reason in FORFEITS), reasons["max_plies"]),
    )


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
