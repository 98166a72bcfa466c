"""A learner trains one player through a recipe's iterations, or many students for a sweep."""

import abc
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from explore.arena.arena import Arena, Pairing
from explore.learning.recipe import RecipePlan
from explore.learning.settings import LearningPlan, LearningSettings
from explore.networks.files import NetworkFile
from explore.search.player import Player
from explore.seeds import derive_seed


class Student(NamedTuple):
    label: str  # unique within a run
    teacher: Player
    settings: LearningSettings
    start: str = "trials"  # students that share this start from the same random weights


class Learner(abc.ABC):
    """What an earlier start of the run did is not done again."""

    folder: ClassVar[str]  # of its iterations' files

    def __init__(self, arena: Arena, plan: LearningPlan) -> None:
        """The journal need not be open yet."""
        self._arena, self._plan, self._settings = arena, plan, plan.settings()

    def check_start(self) -> None:  # noqa: B027
        """Before any student. Raises InputError if the start cannot be trained."""

    def follow(self, recipe: RecipePlan) -> None:
        """Before any iteration. Raises InputError if the start or the data are bad."""
        self._recipe = recipe

    @abc.abstractmethod
    def iterate(self, number: int, title: str) -> dict[str, Any]:
        """Called for 1, 2, 3 and so on. Returns the iteration's figures."""

    @abc.abstractmethod
    def export(self, number: int) -> dict[str, Path]:
        """Write the files that users take away, by their keys in the result."""

    def player(self, number: int) -> Player:
        """After that iteration."""
        return self._playing_with(self._iteration_file(number))

    def students(
        self, students: Sequence[Student], baseline: Student, title: str
    ) -> list[Player | None]:
        """Each after one round on the baseline's budget, or None if it failed."""
        notes = self._arena.journal.notes
        paths = {x: self._path("students", f"{x.label}.safetensors") for x in students}
        failed = [x for x in students if notes.get(f"student/{x.label}") is False]
        missing = {x: path for x, path in paths.items() if x not in failed and not path.exists()}
        if missing:
            self._train_students(missing, baseline, title)
        return [
            replace(self._playing_with(path), name=f"student of {x.teacher.name}")
            if path.exists()
            else None
            for x, path in paths.items()
        ]

    @abc.abstractmethod
    def _train_students(self, paths: dict[Student, Path], baseline: Student, title: str) -> None:
        """Write each one's file, or note `student/LABEL` as False."""

    @abc.abstractmethod
    def _playing_with(self, path: Path) -> Player: ...

    def _iteration_file(self, number: int) -> Path:
        return self._path(self.folder, f"iteration-{number}.safetensors")

    def _path(self, folder: str, name: str) -> Path:
        (parent := self._arena.journal.folder / folder).mkdir(exist_ok=True)
        return parent / name

    def _pairing(self, label: str, teacher: Player, network: NetworkFile, **rules: Any) -> Pairing:
        """Of self-play. Any sampled openings come from `network`."""
        seed = derive_seed(self._arena.settings.seed, label)
        openings = self._arena.make_openings(self._plan.openings, network, seed)
        return Pairing(label, teacher, teacher, openings=openings, **rules)
