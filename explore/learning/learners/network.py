"""Trains a network on self-play. With data files and no self-play, this is supervised training.

Only `fitting` needs torch, which a sweep's coordinator does without.
"""

import math
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from explore.arena import selfplay
from explore.arena.arena import Pairing
from explore.arena.schedule import Schedule
from explore.games.protocol import Game
from explore.learning.learners.base import Learner, Student
from explore.learning.recipe import RecipePlan
from explore.learning.settings import LearningSettings
from explore.networks.files import NetworkFile
from explore.results import as_dict
from explore.search.player import Player
from explore.seeds import derive_seed
from explore.storage import write_whole
from explore.workers.jobs import Task


@dataclass(frozen=True)
class StudentTraining(Task):
    """In a worker, since several one-thread trainings beat one with every thread."""

    game: Game
    start: NetworkFile | None
    start_seed: int
    settings: LearningSettings
    hcpe3: bytes
    seed: int
    affinity: int

    def run(self, device: str, precision: str) -> bytes | None:
        """The student's file, or None if it failed. A path would not reach another machine."""
        from explore.learning import fitting

        graph = fitting.starting_graph(self.game, self.start, self.settings.model, self.start_seed)
        with tempfile.TemporaryDirectory() as folder:
            games, student = Path(folder, "games.hcpe3"), Path(folder, "student")
            games.write_bytes(self.hcpe3)
            trainer = fitting.Trainer(self.game, graph, self.settings.train, device, precision)
            try:
                fitting.fit(trainer, [games], self.seed, student)
            except fitting.TrainingFailed:
                return None
            return student.read_bytes()


class NetworkLearner(Learner):
    """Each step is journalled once its files are in place."""

    def check_start(self) -> None:
        if self._plan.start:  # with no games, this only loads it
            task = StudentTraining(self._arena.game, self._plan.start, 0, self._settings, b"", 0, 0)
            self._arena.run_task(task)

    def follow(self, recipe: RecipePlan) -> None:
        from explore.learning import fitting
        from explore.learning.data.samples import checked_files

        super().follow(recipe)
        arena, seed = self._arena, derive_seed(recipe.run.seed, "start")
        self._start = fitting.starting_graph(
            arena.game, self._plan.start, self._settings.model, seed
        )
        arena.observer.stage("Reading the data")
        self._data = checked_files(recipe.data, arena.game, arena.observer.say)

    def iterate(self, number: int, title: str) -> dict[str, Any]:
        arena, journal, label = self._arena, self._arena.journal, f"selfplay-{number}"
        games, expert = self._settings.selfplay.games, self._recipe.expert
        if not journal.holds(label, selfplay.pairs_for(games)):
            network = self.player(number - 1).network
            expert = replace(expert, network=network) if expert.has_network else expert
            pairing = self._self_play(label, Student("", expert, self._settings), network)
            Schedule(arena, {pairing: selfplay.pairs_for(games)}).play(f"{title}: self-play")

        def count() -> dict[str, Any]:
            counts = selfplay.count(arena.game, selfplay.games_of(arena, label, games))
            return {"selfplay": as_dict(counts)} if games else {}

        played = journal.remember(f"played/{number}", count)
        return played | journal.remember(f"trained/{number}", lambda: self._train(number, title))

    def export(self, number: int) -> dict[str, Path]:
        from explore.learning import fitting

        last, folder = self.player(number).network, self._arena.journal.folder
        return {
            "network": write_whole(folder / "network.safetensors", last.content()),
            "onnx": fitting.write_for_dlshogi(self._arena.game, last, folder / "network.onnx"),
        }

    def player(self, number: int) -> Player:
        if not self._iteration_file(number).exists():
            self._train(number, f"Iteration {number} again")
        return super().player(number)

    def _train(self, last: int, title: str) -> dict[str, Any]:
        """From the last iteration whose optimizer's state is kept: as a rule, the one before."""
        from explore.learning import fitting

        arena, recipe, figures = self._arena, self._recipe, {}
        fitting.write_native(self._start, self._iteration_file(0))
        kept = next((n for n in range(last - 1, 0, -1) if self._state_file(n).exists()), 0)
        # Training is always on this machine, and with a cluster `device` is about the others.
        here = None if recipe.run.cluster else (arena.pool.devices, arena.pool.precision)
        devices, precision = here or fitting.resolve("auto", "auto")
        for number in range(kept + 1, last + 1):
            graph = fitting.read_graph(self.player(number - 1).network)
            trainer = fitting.Trainer(
                arena.game, graph, self._settings.train, devices[0], precision
            )
            if number > 1:
                trainer.restore(self._state_file(number - 1))
            figures = fitting.fit(
                *(trainer, self._window(number), derive_seed(recipe.run.seed, "training")),
                *(self._iteration_file(number), self._data, (number - 1, recipe.recipe.iterations)),
                *(arena.observer, f"{title}: training"),
            )
            trainer.save(self._state_file(number))
            # The one before is still needed if the run stops before this step is journalled.
            self._state_file(number - 2).unlink(missing_ok=True)
        return {"training": figures}

    def _window(self, last: int) -> list[Path]:
        games, first = self._settings.selfplay.games, max(1, last + 1 - self._recipe.recipe.window)
        numbers = range(first, last + 1) if games else ()
        paths = {n: self._path("selfplay", f"iteration-{n}.hcpe3") for n in numbers}
        for number, path in paths.items():
            if number == last or not path.exists():
                selfplay.write_data(
                    path, selfplay.games_of(self._arena, f"selfplay-{number}", games)
                )
        return list(paths.values())

    def _train_students(self, paths: dict[Student, Path], baseline: Student, title: str) -> None:
        arena, seed, students = self._arena, self._arena.settings.seed, list(paths)
        network = baseline.teacher.network
        first, *pairings = (
            self._self_play(f"selfplay/{x.label}", x, network) for x in [baseline, *paths]
        )
        pairs = self._spend_budget(first, pairings, title)
        tasks = [
            StudentTraining(
                *(arena.game, self._plan.start, derive_seed(seed, "start", student.start)),
                student.settings,
                b"".join(selfplay.hcpe3_games(arena.journal.games(pairing.label, pairs[pairing]))),
                derive_seed(seed, "training", student.label),
                affinity=number,
            )
            for number, (student, pairing) in enumerate(zip(students, pairings, strict=True))
        ]
        arena.observer.stage(f"{title}: training", len(tasks), unit="students")
        for index, content in arena.pool.run(tasks):
            if content:
                write_whole(paths[students[index]], content)
            arena.journal.note(f"student/{students[index].label}", bool(content))
            arena.observer.advance(1)

    def _spend_budget(
        self, baseline: Pairing, pairings: list[Pairing], title: str
    ) -> dict[Pairing, int]:
        """Each one's pairs that cost what `selfplay.games` games of the baseline do."""
        arena, budget = self._arena, selfplay.pairs_for(self._settings.selfplay.games)
        Schedule(arena, {baseline: budget}).play("The baseline's self-play")
        plies = arena.tally(baseline, budget).plies
        needed = {p: plies * baseline.a.algorithm.cost / p.a.algorithm.cost for p in pairings}
        pairs = {p: math.ceil(budget * needed[p] / max(1, plies)) for p in pairings}
        short = pairs.copy()
        while short:
            Schedule(arena, short).play(f"{title}: self-play")
            played = {p: arena.tally(p, count).plies for p, count in short.items()}
            short = {
                p: math.ceil(1.02 * pairs[p] * needed[p] / played[p])
                for p in short
                if 0 < played[p] < needed[p]
            }
            pairs |= short
        return {p: self._pairs_within(p, pairs[p], needed[p]) for p in pairings}

    def _pairs_within(self, pairing: Pairing, pairs: int, plies: float) -> int:
        for pair in range(pairs):
            result = self._arena.journal.result(pairing.label, pair)
            assert result
            if (plies := plies - result.plies) <= 0:
                return pair + 1
        return pairs

    def _self_play(self, label: str, student: Student, network: NetworkFile) -> Pairing:
        teacher, openings = student.teacher, self._openings(label, network)
        return Pairing(label, teacher, teacher, 0, student.settings.selfplay, openings)

    def _iteration_file(self, number: int) -> Path:
        return self._path("networks", f"iteration-{number}.safetensors")

    def _state_file(self, number: int) -> Path:
        return self._path("networks", f"optimizer-{number}.pt")

    def _playing_with(self, path: Path) -> Player:
        return replace(self._plan.student, network=NetworkFile.find(str(path)))
