"""A linear evaluation as the learner of `explore train`, and as a sweep's student."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from explore.arena.arena import Arena
from explore.arena.openings import Openings
from explore.config.players import player_yaml
from explore.games.protocol import Line
from explore.games.shogi.rules import ShogiPosition
from explore.learning.leaf_descent import Descent, Progress, descend
from explore.learning.recipe import RecipePlan
from explore.learning.settings import LearningPlan
from explore.learning.students import Course
from explore.linear.features import piece_values, snapshot
from explore.linear.weights import Weights
from explore.records.files import write_text
from explore.search.player import Player
from explore.seeds import derive_seed

VALUED_GAMES, VALUED_EVERY = 64, 5  # the positions that piece values are averaged over
Result = dict[str, Any]


def _openings(arena: Arena, learning: LearningPlan, label: str) -> Openings:
    seed = derive_seed(arena.settings.seed, label)
    return arena.make_openings(learning.openings, learning.student.network, seed)


class LeafLearner:
    def __init__(self, plan: RecipePlan, arena: Arena) -> None:
        assert plan.learning.start_weights
        self._plan, self._arena, self._folder = plan, arena, arena.journal.folder
        self._progress = Progress(plan.learning.start_weights.vector)
        (self._folder / "weights").mkdir(exist_ok=True)
        plan.learning.start_weights.write(self._path(0))

    def iterate(self, number: int, title: str) -> Result:
        plan, arena, label = self._plan, self._arena, f"selfplay-{number}"
        descent = Descent(
            *(arena, label, plan.expert, plan.learning.settings()),
            *(_openings(arena, plan.learning, label), self._progress, plan.recipe.iterations),
        )
        descend(arena, [descent], f"{title}: self-play")
        self._progress = descent.progress
        weights = Weights.of("", descent.progress.theta)
        weights.write(self._path(number))

        def describe() -> Result:
            plies = sum(len(game["moves"]) for game in arena.journal.games(label, descent.pairs))
            return {
                "selfplay": {"games": 2 * descent.pairs, "plies": plies},
                "pieces": piece_values(weights, list(self._positions(label, descent.pairs))),
            }

        return arena.journal.remember(f"trained/{number}", describe)

    def player(self, number: int) -> Player:
        return replace(self._plan.learning.student, weights=Weights.find(str(self._path(number))))

    def export(self, number: int) -> dict[str, Path]:
        name = "weights.safetensors"  # relative, so that the two files can move together
        weights = replace(Weights.find(str(self._path(number))), name=name)
        player = replace(self._plan.learning.student, name=self._plan.name, weights=weights)
        return {
            "weights": weights.write(self._folder / name),
            "player": write_text(self._folder / "player.yaml", [player_yaml(player)]),
        }

    def _path(self, number: int) -> Path:
        return self._folder / "weights" / f"iteration-{number}.safetensors"

    def _positions(self, label: str, pairs: int) -> Iterator[bytes]:
        for game in itertools.islice(self._arena.journal.games(label, pairs), VALUED_GAMES):
            board = ShogiPosition(Line(game["start"], tuple(game["opening"]))).board
            for ply, move in enumerate(game["moves"]):
                if ply % VALUED_EVERY == 0:
                    yield snapshot(board)
                board.push_usi(move)


class LeafSchool:
    """Every student learns from `selfplay.games` games of its own."""

    def __init__(self, arena: Arena, learning: LearningPlan, baseline: Player) -> None:
        self._arena, self._learning = arena, learning
        self.baseline_course = Course("baseline", baseline, learning.settings())

    def students(self, courses: Sequence[Course], title: str) -> Sequence[Player | None]:
        arena, learning = self._arena, self._learning
        assert learning.start_weights
        start = Progress(learning.start_weights.vector)
        labels = [f"selfplay/{course.label}" for course in courses]
        descents = [
            Descent(arena, label, x.teacher, x.settings, _openings(arena, learning, label), start)
            for label, x in zip(labels, courses, strict=True)
        ]
        descend(arena, descents, f"{title}: self-play")
        (folder := arena.journal.folder / "students").mkdir(exist_ok=True)
        students = []
        for course, descent in zip(courses, descents, strict=True):
            path = folder / f"{course.label}.safetensors"
            weights = Weights.of(str(path), descent.progress.theta)
            weights.write(path)
            name = f"student of {course.teacher.name}"
            students.append(replace(learning.student, name=name, weights=weights))
        return students
