"""The game record: one JSON object for each game. docs/formats.md describes it."""

from typing import Any

from explore.games.protocol import BLACK, WHITE
from explore.rating.tally import PairResult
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
    return PairResult(
        half_points=(half_points(first), half_points(second)),
        plies=len(first["moves"]) + len(second["moves"]),
        digest=derive_seed(first["start"], first["opening"], first["moves"], second["moves"]),
    )
