"""Trains alpha-beta's linear evaluation, by PGLeaf or TDLeaf(λ)."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from explore.arena.arena import Arena
from explore.arena.selfplay import pairs_for
from explore.config.players import player_yaml
from explore.games.protocol import Line
from explore.games.shogi.rules import ShogiPosition
from explore.learning.descent import Descent, Progress
from explore.learning.learners.base import Learner
from explore.learning.recipe import RecipePlan
from explore.learning.selfplay import self_play_of
from explore.linear.features import piece_values, snapshot
from explore.linear.weights import Weights
from explore.records.files import write_text

VALUED_GAMES, VALUED_EVERY = 64, 5  # the positions that piece values are averaged over


class LinearLearner(Learner):
    folder = "weights"

    def __init__(self, arena: Arena, recipe: RecipePlan) -> None:
        super().__init__(arena, recipe)
        assert self._plan.start_weights
        self._progress = Progress(self._plan.start_weights.vector)

    def iterate(self, number: int, title: str) -> dict[str, Any]:
        recipe, arena, journal = self._recipe, self._arena, self._arena.journal
        pairing = self_play_of(recipe, number, self._plan.student.network, arena.pool.gather)
        descent = Descent(arena, pairing, self._settings, self._progress, recipe.recipe.iterations)
        Weights.of("", self._progress.theta).write(self._iteration_file(number - 1))
        descent.play(f"{title}: self-play")
        self._progress, weights = descent.progress, Weights.of("", descent.progress.theta)
        weights.write(self._iteration_file(number))

        def describe() -> dict[str, Any]:
            pairs = pairs_for(self._settings.selfplay.games)
            plies = journal.tally(pairing.label, range(pairs)).plies
            pieces = piece_values(weights, list(self._positions(pairing.label, pairs)))
            return {"selfplay": {"games": 2 * pairs, "plies": plies}, "pieces": pieces}

        return journal.remember(f"trained/{number}", describe)

    def export(self, number: int) -> dict[str, Path]:
        name = "weights.safetensors"  # relative, so that the two files can move together
        weights = replace(Weights.find(str(self._iteration_file(number))), name=name)
        player = replace(self._plan.student, name=self._recipe.name, weights=weights)
        folder = self._arena.journal.folder
        return {
            "weights": weights.write(folder / name),
            "player": write_text(folder / "player.yaml", [player_yaml(player)]),
        }

    def _positions(self, label: str, pairs: int) -> Iterator[bytes]:
        for game in itertools.islice(self._arena.journal.games(label, pairs), VALUED_GAMES):
            board = ShogiPosition(Line(game["start"], tuple(game["opening"]))).board
            for ply, move in enumerate(game["moves"]):
                if ply % VALUED_EVERY == 0:
                    yield snapshot(board)
                board.push_usi(move)
