"""One iteration of a training run, as a task for one worker."""

import abc
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

from explore.arena.arena import Pairing
from explore.learning.racing.checkpoint import Checkpoint
from explore.learning.recipe import RecipePlan
from explore.workers.jobs import GameJob, Task, Workbench


@dataclass(frozen=True)
class Round(Task):
    """Answered by the next Checkpoint."""

    recipe: RecipePlan
    budget: int | None  # of work. With one, the games of self-play are fitted to it
    before: Checkpoint
    affinity: int

    @property
    def number(self) -> int:
        return len(self.before.spent) + 1

    def run(self, bench: Workbench) -> Checkpoint:
        started = time.process_time()
        with tempfile.TemporaryDirectory() as folder:
            after = self._iterate(bench, Path(folder))
        *earlier, last = after.spent
        seconds = round(time.process_time() - started, 3)
        after = replace(after, spent=(*earlier, last._replace(cpu_seconds=seconds)))
        if is_over(self.recipe, after):
            return replace(after, optimizer=b"", window=(), restarts=())
        return after

    @abc.abstractmethod
    def _iterate(self, bench: Workbench, folder: Path) -> Checkpoint: ...

    def _jobs(self, pairing: Pairing, pairs: range) -> list[GameJob]:
        assert pairing.openings
        run, openings = self.recipe.run, pairing.openings
        return [job for pair in pairs for job in pairing.jobs(pair, run, openings)]


def is_over(recipe: RecipePlan, checkpoint: Checkpoint) -> bool:
    return bool(checkpoint.failure) or len(checkpoint.spent) == recipe.recipe.iterations
