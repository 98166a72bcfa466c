"""The linear evaluation's trace, fed from a player's settings."""

from typing import Any

from explore.linear import gradient
from explore.search.settings import LeafRule
from explore.search.temperature import move_distribution, temperature_at


class Trace(gradient.Trace):
    def __init__(self, rule: LeafRule) -> None:
        super().__init__(rule.learner, rule.td_lambda)

    def add(self, board: Any, result: Any, choice: int, policy: Any, ply: Any) -> None:
        chances = move_distribution(result, policy, ply)
        super().add(board, result, choice, chances, temperature_at(policy, ply))
