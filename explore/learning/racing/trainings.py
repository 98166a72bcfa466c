"""Whole training runs, side by side on the workers. Each is kept after every iteration."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from explore.arena.arena import BEHAVIOUR_VERSION, Arena
from explore.identity import identity_of
from explore.learning.racing.checkpoint import Checkpoint, Spent
from explore.learning.racing.linear import LinearRound
from explore.learning.racing.network import NetworkRound
from explore.learning.racing.rounds import Round, is_over
from explore.learning.recipe import RecipePlan
from explore.search.player import Player
from explore.storage import write_whole

FOLDER = "trainings"


@dataclass(frozen=True, eq=False)
class Training:
    label: str  # unique within a run
    recipe: RecipePlan
    seed: int
    budget: int | None = None  # of work; with none, the recipe runs as it is written


@dataclass(frozen=True, eq=False)
class Trained:
    training: Training
    spent: tuple[Spent, ...]
    size: int
    work: float
    failure: str
    file: Path | None  # None if it failed

    @property
    def label(self) -> str:
        return self.training.label

    @property
    def cpu_seconds(self) -> float:
        return sum(iteration.cpu_seconds for iteration in self.spent)

    @property
    def games(self) -> int:
        return sum(iteration.games for iteration in self.spent)

    def as_player(self, rated_as: RecipePlan) -> Player:
        assert self.file
        return replace(rated_as.learning.student_with(self.file), name=self.label)


def fingerprint(recipe: RecipePlan) -> dict[str, object]:
    """What a run's network depends on, beside its seed and its budget."""
    run, learning = identity_of(recipe.run), recipe.learning.fingerprint()
    expert = recipe.expert.fingerprint()
    for key in ("seed", "openings", "workers", "cluster", "device", "precision"):
        del run[key]
    del learning["student"], expert["name"], expert["network"]
    run["opening_network"] = recipe.run.sampler and recipe.run.sampler.key
    schedule = [recipe.recipe.iterations, recipe.recipe.window]
    return {"run": run, "learning": learning, "expert": expert, "schedule": schedule}


class Trainings:
    """A run that another race or sweep beside this one has finished is copied, not trained."""

    def __init__(self, arena: Arena) -> None:
        self._arena, self._shares_runs = arena, not arena.is_fresh
        self._folder = arena.journal.folder / FOLDER
        self._folder.mkdir(exist_ok=True)

    def train(self, trainings: Sequence[Training], title: str) -> list[Trained]:
        arena, paths = self._arena, [self._path(training) for training in trainings]
        latest = [self._stored(*both) for both in zip(trainings, paths, strict=True)]
        waiting = [n for n, x in enumerate(trainings) if not is_over(x.recipe, latest[n])]

        def next_round(index: int) -> Round:
            training = trainings[number := waiting[index]]
            recipe = replace(training.recipe, run=replace(training.recipe.run, seed=training.seed))
            kind = LinearRound if recipe.learning.start_weights else NetworkRound
            return kind(recipe, training.budget, latest[number], index)

        def keep(index: int, checkpoint: Checkpoint) -> Round | None:
            training = trainings[number := waiting[index]]
            checkpoint.write(paths[number])
            latest[number] = checkpoint
            arena.journal.note(f"trained/{training.label}", len(checkpoint.spent))
            arena.observer.advance(1)
            return None if is_over(training.recipe, checkpoint) else next_round(index)

        if waiting:
            total = sum(trainings[n].recipe.recipe.iterations for n in waiting)
            done = sum(len(latest[n].spent) for n in waiting)
            arena.observer.stage(title, total, done, unit="iterations")
            for _ in arena.pool.run([*map(next_round, range(len(waiting)))], follow=keep):
                pass
        return [self._trained(*both) for both in zip(trainings, latest, strict=True)]

    def finished_elsewhere(self, training: Training) -> Checkpoint | None:
        if self._shares_runs:
            for path in self._folder.parents[1].glob(f"*/{FOLDER}/{self._digest(training)}.zip"):
                is_other = path.parent != self._folder
                if is_other and is_over(training.recipe, checkpoint := Checkpoint.read(path)):
                    return checkpoint
        return None

    def _digest(self, training: Training) -> str:
        pool = self._arena.pool
        facts = [BEHAVIOUR_VERSION, pool.precision, pool.engine_identity, training.seed]
        facts += [training.budget, fingerprint(training.recipe)]
        return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:20]

    def _path(self, training: Training) -> Path:
        # A run goes on in another precision where it must, so the journal keeps the name.
        note = f"training/{training.label}"
        name = self._arena.journal.remember(note, lambda: self._digest(training))
        return self._folder / f"{name}.zip"

    def _stored(self, training: Training, path: Path) -> Checkpoint:
        if not path.exists() and (finished := self.finished_elsewhere(training)):
            finished.write(path)
        return Checkpoint.read(path)

    def _trained(self, training: Training, last: Checkpoint) -> Trained:
        file = self._folder / f"{training.label.replace('/', '-')}.safetensors"
        if not last.failure and not (file.exists() and file.read_bytes() == last.model):
            write_whole(file, last.model)
        facts = last.spent, last.size, last.work, last.failure
        return Trained(training, *facts, None if last.failure else file)
