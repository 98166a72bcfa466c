"""Games as a page's viewer reads them, small enough for 10,000 to open at once."""

import base64
import itertools
from collections.abc import Iterable
from typing import Any

from explore.games.protocol import FORFEITS
from explore.records import kifu
from explore.records.games import Record

MOST_GAMES = 10_000
NO_VALUE = 255
# The result of such a game says nothing of its last position.
CUT_SHORT = sorted({*FORFEITS, "max_plies"})


def viewer_data(records: Iterable[Record]) -> dict[str, Any]:
    """The first games, and always the last match, since a verdict rests on that one."""
    texts: dict[str, int] = {}  # whatever repeats, which games refer to by its place
    games: list[list[Any]] = []
    for label, match in itertools.groupby(enumerate(records, 1), lambda x: x[1].get("match")):
        last = [_compact(*game, texts) for game in itertools.islice(match, MOST_GAMES)]
        games[MOST_GAMES - len(last) :] = last
        if not label:  # the only match
            break
    is_hex = any(text.startswith("hex ") for text in itertools.islice(texts, 1))
    return {"texts": list(texts), "games": games, "hex": is_hex, "cutShort": CUT_SHORT}


def _compact(line: int, record: Record, texts: dict[str, int]) -> list[Any]:
    """As games.js reads it. Values are whole percentages, one byte each."""
    facts = [record["start"], record.get("match", ""), record["names"]["a"], record["names"]["b"]]
    facts += [record["black"], record["result"], record["reason"]]
    if not record["start"].startswith("hex"):  # the page spells only the moves of a KIF
        facts += [*kifu.kif_heading(record), kifu.kif_ending(record)]
    moves = zip(record["moves"], record["top"], strict=True)
    values = bytes(NO_VALUE if v is None else round(100 * v) for v in record["values"])
    return [
        record.get("number", line),
        [texts.setdefault(text, len(texts)) for text in facts],
        " ".join(record["opening"]),
        " ".join(move if top else f"{move}?" for move, top in moves),
        base64.b64encode(values).decode(),
    ]
