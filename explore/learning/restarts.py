"""Self-play that starts in the middle of earlier games, so that it meets more late positions."""

import itertools
import random
from collections.abc import Iterable, Sequence

import numpy as np

from explore.arena.openings import Openings
from explore.games.protocol import BLACK, Game, Line
from explore.learning.recipe import RecipePlan
from explore.records.games import Record
from explore.seeds import derive_seed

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


def draw_restarts(recipe: RecipePlan, number: int, records: Iterable[Record]) -> list[Line]:
    """For that iteration, from the games of the one before: as many positions as games."""
    game, settings = recipe.run.rules, recipe.learning.settings().restarts
    if not settings.share:
        return []
    played = (record for record in records if record["moves"])
    games = list(itertools.islice(played, MOST_GAMES))
    weights = [
        misjudgment(game, x) + 1e-9 if settings.choose == "misjudged" else np.ones(len(x["moves"]))
        for x in games
    ]
    rng, lines = random.Random(derive_seed(recipe.run.seed, "restarts", number)), []
    totals = list(itertools.accumulate(x.sum() for x in weights))
    for _ in games:
        (index,) = rng.choices(range(len(games)), cum_weights=totals)
        record, own = games[index], weights[index].tolist()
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
