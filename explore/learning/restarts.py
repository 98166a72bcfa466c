"""Self-play that starts in the middle of earlier games, so that it meets more late positions."""

import random
from collections.abc import Iterable, Sequence

import numpy as np

from explore.arena.openings import Openings
from explore.games.protocol import BLACK, Game, Line
from explore.learning.settings import RestartSettings
from explore.records.games import Record

MOST_GAMES = 20_000  # that restarts are drawn from
BLACK_SCORES = {"black": 1.0, "draw": 0.5, "white": 0.0}


class RestartedOpenings:
    """Every so often a restart, and in between the usual openings in their order."""

    def __init__(self, usual: Openings, restarts: Sequence[Line], share: float) -> None:
        self._usual, self._restarts, self._share = usual, restarts, share

    def __getitem__(self, index: int) -> Line:
        earlier = int(index * self._share)
        if int((index + 1) * self._share) > earlier:
            return self._restarts[earlier % len(self._restarts)]
        return self._usual[index - earlier]


def draw_restarts(
    game: Game, records: Iterable[Record], settings: RestartSettings, seed: int
) -> list[Line]:
    """About as many positions as there are games. In each of them a move was played."""
    if not settings.share:
        return []
    played = (record for record in records if record["moves"])
    games = [record for _, record in zip(range(MOST_GAMES), played, strict=False)]
    weights = [
        misjudgment(game, x) + 1e-9 if settings.choose == "misjudged" else np.ones(len(x["moves"]))
        for x in games
    ]
    rng, lines = random.Random(seed), []
    for number in rng.choices(range(len(games)), [x.sum() for x in weights], k=len(games)) if games else ():
        record, own = games[number], weights[number].tolist()
        (ply,) = rng.choices(range(len(own)), own)
        lines.append(Line(record["start"], (*record["opening"], *record["moves"][:ply])))
    return lines


def misjudgment(game: Game, record: Record) -> np.ndarray:
    """For each ply: the mean square of the values from there on, less the result."""
    first = game.position(Line(record["start"], tuple(record["opening"]))).turn
    plies = np.arange(len(record["values"]))
    black_score = BLACK_SCORES[record["result"]]
    results = np.where((first + plies) % 2 == BLACK, black_score, 1 - black_score)
    squares = np.nan_to_num(np.array(record["values"], float) - results) ** 2
    return (np.cumsum(squares[::-1]) / (plies + 1))[::-1]
