"""A learner trains one player through a recipe's iterations, with all workers on its games."""

import abc
from pathlib import Path
from typing import Any, ClassVar

from explore.arena.arena import Arena
from explore.learning.recipe import RecipePlan
from explore.search.player import Player


class Learner(abc.ABC):
    """What an earlier start of the run did is not done again."""

    folder: ClassVar[str]  # of its iterations' files

    def __init__(self, arena: Arena, recipe: RecipePlan) -> None:
        """Raises InputError if the start or the data are bad. The journal need not be open yet."""
        self._arena, self._recipe = arena, recipe
        self._plan, self._settings = recipe.learning, recipe.learning.settings()

    @abc.abstractmethod
    def iterate(self, number: int, title: str) -> dict[str, Any]:
        """Called for 1, 2, 3 and so on. Returns the iteration's figures."""

    @abc.abstractmethod
    def export(self, number: int) -> dict[str, Path]:
        """Write the files that users take away, by their keys in the result."""

    def player(self, number: int) -> Player:
        """After that iteration."""
        return self._plan.student_with(self._iteration_file(number))

    def _iteration_file(self, number: int) -> Path:
        return self._path(self.folder, f"iteration-{number}.safetensors")

    def _path(self, folder: str, name: str) -> Path:
        (parent := self._arena.journal.folder / folder).mkdir(exist_ok=True)
        return parent / name
