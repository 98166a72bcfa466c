"""The game record: one JSON object for each game. docs/formats.md describes it."""

import base64
from typing import Any

from explore.arena.jobs import GameJob, PlayedGame
from explore.games.protocol import BLACK, WHITE
from explore.rating.tally import PairResult
from explore.seeds import derive_seed

RECORD_FORMAT = 1
SIDES = {BLACK: "black", WHITE: "white", None: "draw"}
Record = dict[str, Any]


def make_record(pair: int, black: str, job: GameJob, played: PlayedGame) -> Record:
    record = {
        "format": RECORD_FORMAT,
        "pair": pair,
        "black": black,
        "names": {black: job.players[BLACK].name, "ab"[black == "a"]: job.players[WHITE].name},
        "start": job.opening.start,
        "opening": list(job.opening.moves),
        "moves": played.moves,
        "result": SIDES[played.outcome.winner],
        "reason": played.outcome.reason,
        "values": played.values,
        "visits": played.visits,
        "top": played.top,
    }
    if played.outcome.detail:
        record["detail"] = played.outcome.detail
    if job.play_out and played.first_to_give_up is not None:
        record["would_resign"] = SIDES[played.first_to_give_up]
    if played.hcpe3:
        record["hcpe3"] = base64.b64encode(played.hcpe3).decode()
    return record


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
