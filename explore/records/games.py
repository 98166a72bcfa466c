"""The game record: one JSON object for each game. docs/formats.md describes it."""

from typing import Any

from explore.games.protocol import BLACK, FORFEITS, WHITE
from explore.rating.tally import Ending, PairResult
from explore.seeds import derive_seed

RECORD_FORMAT = 1
SIDES = {BLACK: "black", WHITE: "white", None: "draw"}
Record = dict[str, Any]


def half_points(record: Record) -> int:
    """What player `a` scored: 0, 1 or 2."""
    if record["result"] == "draw":
        return 1
    return 2 if (record["result"] == "black") == (record["black"] == "a") else 0


def pair_result(first: Record, second: Record) -> PairResult:
    """Raises ValueError, KeyError or TypeError if a record is not whole."""
    for record in (first, second):
        lengths = {len(record[key]) for key in ("moves", "values", "visits", "top")}
        known = record["result"] in SIDES.values() and record["black"] in record["names"]
        if len(lengths) > 1 or not known:
            raise ValueError("a record is damaged")
    return PairResult(
        half_points=(half_points(first), half_points(second)),
        plies=len(first["moves"]) + len(second["moves"]),
        digest=derive_seed(first["start"], first["opening"], first["moves"], second["moves"]),
        endings=(_ending(first), _ending(second)),
    )


def _ending(record: Record) -> Ending:
    if record["reason"] in FORFEITS:
        return Ending.FORFEIT
    return Ending.MOVE_LIMIT if record["reason"] == "max_plies" else Ending.PLAYED
