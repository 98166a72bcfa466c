"""What one game teaches a linear evaluation, by PGLeaf or by TDLeaf(λ)."""

from typing import Any, NamedTuple

import numpy as np

from explore.linear.features import PAWNS_PER_LOGIT, features, snapshot
from explore.linear.search import DECIDED, Variation

NEGLIGIBLE = 1e-7  # a move less likely than this adds nothing to Σ π φ


class _Step(NamedTuple):
    turn: int
    value: float  # the mover's chance of winning
    leaves: list[bytes]
    factors: list[float]  # of each leaf's φ, in the gradient of what is being learned


def leaf_of(board: Any, variation: Variation) -> bytes | None:
    """None where the rules give the value, so that it has no gradient."""
    plies = 0
    while variation:
        move, variation = variation
        board.push(move)
        plies += 1
    leaf = None if variation is DECIDED else snapshot(board)
    for _ in range(plies):
        board.pop()
    return leaf


class Trace:
    def __init__(self, learner: str, td_lambda: float) -> None:
        self._tdleaf, self._td_lambda = learner == "tdleaf", td_lambda
        self._steps: list[_Step] = []

    def add(
        self, board: Any, result: Any, choice: int, chances: np.ndarray, temperature: float
    ) -> None:
        """Before the chosen move is played. `chances` are those of the search result's moves."""
        factors = np.zeros(len(result.moves))
        if self._tdleaf:
            value = result.values[choice]
            factors[choice] = value * (1 - value) / PAWNS_PER_LOGIT
        else:
            value = result.value  # the baseline, which must not depend on the move
            if temperature:
                factors[choice] = 1
                factors -= chances
                factors[abs(factors) < NEGLIGIBLE] = 0
                factors /= temperature
        step = _Step(board.turn, value, [], [])
        for index in np.flatnonzero(factors).tolist():
            if leaf := leaf_of(board, result.variations[index]):
                step.leaves.append(leaf)
                step.factors.append(factors[index] * (1 - 2 * step.turn))
        self._steps.append(step)

    def gradient(self, winner: int | None) -> np.ndarray:
        """The direction in which θ should move, summed over both sides' moves."""
        leaves: list[bytes] = []
        factors: list[float] = []
        td_lambda, following = self._td_lambda, None
        for age, step in enumerate(reversed(self._steps)):
            result = 0.5 if winner is None else float(winner == step.turn)
            if self._tdleaf:
                following = 1 - result if following is None else following
                signal = 1 - following - step.value
                following = (1 - td_lambda) * step.value + td_lambda * (1 - following)
            else:
                signal = td_lambda ** (age // 2) * (result - step.value)
            leaves += step.leaves
            factors += [signal * factor for factor in step.factors]
        return features(leaves, np.array(factors))
