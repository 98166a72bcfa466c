"""Self-play for training: turns a pairing's games into a data file, and counts what is in it."""

import base64
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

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
    plies = positions = left_out = 0
    smallest, new = np.zeros(0, np.int64), bytearray()  # of the positions' keys
    for record in records:
        results[record["result"]] += 1
        reasons[record["reason"]] += 1
        plies += len(record["moves"])
        if "hcpe3" not in record:
            left_out += 1
            continue
        line = Line(record["start"], (*record["opening"], *record["moves"]))
        trained = hcpe.trained_plies(base64.b64decode(record["hcpe3"]))
        new += np.array(game.position(line).trail[:-1], np.int64)[trained].tobytes()
        positions += sum(trained)
        if len(new) > 8 * EXACT_POSITIONS:
            smallest, new = _smallest_keys(smallest, new), bytearray()
    smallest = _smallest_keys(smallest, new)
    distinct = len(smallest)
    if distinct == EXACT_POSITIONS:  # hashes spread evenly, so these tell how many there were
        distinct = min(positions, round((distinct - 1) * 2.0**63 / smallest[-1]))
    return Counts(
        games=results.total(),
        plies=plies,
        positions=positions,
        distinct_positions=distinct,
        unique_positions=distinct / max(1, positions),
        results={side: results[side] for side in ("black", "draw", "white")},
        left_out=left_out,
        forfeits=sum(reasons[reason] for reason in FORFEITS),
        drawn_by_limit=reasons["max_plies"],
    )


def _smallest_keys(old: np.ndarray, new: bytearray) -> np.ndarray:
    return np.union1d(old, np.frombuffer(new, np.int64))[:EXACT_POSITIONS]
