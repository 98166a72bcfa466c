"""Alpha-beta over the linear evaluation: from the value of every root move, to a choice."""

import numpy as np

from explore.jit import mix
from explore.linear.features import PAWNS_PER_LOGIT
from explore.linear.search import Negamax, Variation
from explore.search.algorithms.base import Algorithm
from explore.search.request import Question
from explore.search.temperature import SearchResult

TIE = 1e-9  # sums taken in another order differ by less


class RootSearch:
    """A question for an alpha-beta player, answered a piece at a time."""

    def __init__(self, question: Question) -> None:
        player, board = question.compiled.player, question.position.board  # type: ignore[attr-defined]
        assert player.weights
        self._search = Negamax(board, player.weights, player.search.quiescence)
        self._moves, self._seed = list(board.legal_moves), question.seed
        self._found: list[tuple[float, Variation]] = []
        self._depth = player.search.depth

    def cut_short(self) -> None:
        """Values from different depths do not compare, so it starts over at the least."""
        if self._depth > 1:
            self._depth, self._found = 1, []

    def step(self) -> SearchResult | None:
        waiting = self._moves[len(self._found) :]
        for move in waiting if self._depth <= 2 else waiting[:1]:
            self._found.append(self._search.value_of(move, self._depth))
        return self._result() if len(self._found) == len(self._moves) else None

    def _result(self) -> SearchResult:
        pawns, variations = zip(*self._found, strict=True)
        values = np.array(pawns)
        gaps = values - values.max()
        # As T falls to 0, the softmax shares its weight evenly among the best moves.
        best = np.flatnonzero(gaps > -TIE)
        top = int(best[mix(self._seed, 0) % len(best)])
        # With nothing visited, moves are drawn by priors^(1/T), which is exp(Q/T).
        priors, unvisited = np.exp(gaps), np.zeros(len(gaps))
        priors /= priors.sum()
        chances = (1 + np.tanh(values / (2 * PAWNS_PER_LOGIT))) / 2
        moves, value, nodes = (
            np.array(self._moves, np.int64),
            float(chances[top]),
            self._search.nodes,
        )
        return SearchResult(
            moves, priors, unvisited, chances, unvisited, priors, top, value, nodes, variations
        )


class AlphaBeta(Algorithm):
    reads, games = ("alphabeta", "temperature"), ("shogi",)
    own_search, cost = RootSearch, 1
    deterministic = False  # it draws among ties
