"""Trains alpha-beta's linear evaluation, by PGLeaf or TDLeaf(λ)."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from explore.arena.arena import Arena
from explore.config.players import player_yaml
from explore.games.protocol import Line
from explore.games.shogi.rules import ShogiPosition
from explore.learning.descent import Descent, Descents, Progress
from explore.learning.learners.base import Learner, Student
from explore.learning.settings import LearningPlan, LearningSettings
from explore.linear.features import piece_values, snapshot
from explore.linear.weights import Weights
from explore.records.files import write_text
from explore.search.player import Player
from explore.search.settings import LeafRule

VALUED_GAMES, VALUED_EVERY = 64, 5  # the positions that piece values are averaged over


class LinearLearner(Learner):
    """Every student learns from `selfplay.games` games of its own."""

    folder = "weights"

    def __init__(self, arena: Arena, plan: LearningPlan) -> None:
        super().__init__(arena, plan)
        assert plan.start_weights
        self._progress = Progress(plan.start_weights.vector)

    def iterate(self, number: int, title: str) -> dict[str, Any]:
        recipe, journal, label = self._recipe, self._arena.journal, f"selfplay-{number}"
        descent = self._descent(label, recipe.expert, self._settings, recipe.recipe.iterations)
        Weights.of("", self._progress.theta).write(self._iteration_file(number - 1))
        Descents(self._arena, [descent]).play(f"{title}: self-play")
        self._progress, weights = descent.progress, Weights.of("", descent.progress.theta)
        weights.write(self._iteration_file(number))

        def describe() -> dict[str, Any]:
            plies = journal.tally(label, range(descent.pairs)).plies
            pieces = piece_values(weights, list(self._positions(label, descent.pairs)))
            return {"selfplay": {"games": 2 * descent.pairs, "plies": plies}, "pieces": pieces}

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

    def _train_students(self, paths: dict[Student, Path], baseline: Student, title: str) -> None:
        descents = [self._descent(f"selfplay/{x.label}", x.teacher, x.settings) for x in paths]
        Descents(self._arena, descents).play(f"{title}: self-play")
        for path, descent in zip(paths.values(), descents, strict=True):
            Weights.of("", descent.progress.theta).write(path)

    def _descent(
        self, label: str, teacher: Player, settings: LearningSettings, stretches: int = 1
    ) -> Descent:
        rule = LeafRule(settings.learner, settings.train.td_lambda)
        pairing = self._pairing(label, teacher, self._plan.student.network, leaf_rule=rule)
        return Descent(self._arena.journal, pairing, settings, self._progress, stretches)

    def _playing_with(self, path: Path) -> Player:
        return replace(self._plan.student, weights=Weights.find(str(path)))

    def _positions(self, label: str, pairs: int) -> Iterator[bytes]:
        for game in itertools.islice(self._arena.journal.games(label, pairs), VALUED_GAMES):
            board = ShogiPosition(Line(game["start"], tuple(game["opening"]))).board
            for ply, move in enumerate(game["moves"]):
                if ply % VALUED_EVERY == 0:
                    yield snapshot(board)
                board.push_usi(move)
