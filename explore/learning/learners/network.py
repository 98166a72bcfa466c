"""Trains a network on self-play, on data files, or on both. Only its training imports torch."""

import contextlib
import math
import os
import tempfile
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path
from typing import Any

from explore.arena import selfplay
from explore.arena.arena import Pairing
from explore.arena.schedule import Schedule
from explore.games.protocol import Game
from explore.learning.data.dataset import Dataset
from explore.learning.data.files import DataFile
from explore.learning.data.samples import checked_files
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
    hcpe3: bytes = b""
    seed: int = 0
    affinity: int = 0

    def run(self, device: str, precision: str) -> bytes | None:
        """The student's file, or None if it failed. A path would not reach another machine."""
        from explore.learning.trainer import Trainer, TrainingFailed, starting_graph
        from explore.networks.formats.native import write_native

        graph = starting_graph(self.game, self.start, self.settings.model, self.start_seed)
        trainer = Trainer(self.game, graph, self.settings.train, device, precision)
        with tempfile.TemporaryDirectory() as folder, contextlib.suppress(TrainingFailed):
            games = write_whole(Path(folder, "games.hcpe3"), self.hcpe3)
            trainer.fit(Dataset([DataFile(games, self.game)]), 0, 1, self.seed)
            return write_native(trainer.model.graph(), Path(folder, "student")).read_bytes()
        return None


class NetworkLearner(Learner):
    """Each step is journalled once its files are in place."""

    folder = "networks"

    def check_start(self) -> None:
        if start := self._plan.start:  # with no games, this only loads it
            self._arena.run_task(StudentTraining(self._arena.game, start, 0, self._settings))

    def follow(self, recipe: RecipePlan) -> None:
        # torch reads this on import. Its threads would otherwise spin while they wait for each
        # other, which makes training up to ten times slower on a machine that has other work.
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
        from explore.learning.trainer import starting_graph

        super().follow(recipe)
        arena, seed = self._arena, derive_seed(recipe.run.seed, "start")
        self._start = starting_graph(arena.game, self._plan.start, self._settings.model, seed)
        arena.observer.stage("Reading the data")
        self._data = checked_files(recipe.data, arena.game, arena.observer.say)
        self._played: dict[int, DataFile] = {}  # the window's files, by iteration

    def iterate(self, number: int, title: str) -> dict[str, Any]:
        arena, journal, label = self._arena, self._arena.journal, f"selfplay-{number}"
        games, expert = self._settings.selfplay.games, self._recipe.expert
        if not journal.holds(label, selfplay.pairs_for(games)):
            network = self.player(number - 1).network
            expert = replace(expert, network=network) if expert.has_network else expert
            pairing = self._pairing(label, expert, network, self_play=self._settings.selfplay)
            Schedule(arena, {pairing: selfplay.pairs_for(games)}).play(f"{title}: self-play")

        def count() -> dict[str, Any]:
            counts = selfplay.count(arena.game, selfplay.games_of(arena, label, games))
            return {"selfplay": as_dict(counts)} if games else {}

        played = journal.remember(f"played/{number}", count)
        return played | journal.remember(f"trained/{number}", lambda: self._train(number, title))

    def export(self, number: int) -> dict[str, Path]:
        from explore.networks.formats.onnx_writer import write_onnx
        from explore.networks.loading import read_graph

        last, shape = self.player(number).network, self._arena.game.shape
        path = write_whole(self._arena.journal.folder / "network.safetensors", last.content())
        policy_size = shape.policy_planes * shape.side**2
        onnx = write_onnx(read_graph(last), policy_size, path.with_suffix(".onnx"))
        return {"network": path, "onnx": onnx}

    def player(self, number: int) -> Player:
        if not self._iteration_file(number).exists():
            self._train(number, f"Iteration {number} again")
        return super().player(number)

    def _train(self, last: int, title: str) -> dict[str, Any]:
        """From the last iteration whose optimizer's state is kept: as a rule, the one before."""
        from explore.learning.trainer import Trainer
        from explore.networks.device import resolve
        from explore.networks.formats.native import write_native
        from explore.networks.loading import read_graph

        arena, run, figures = self._arena, self._recipe.run, {}
        seed, iterations = derive_seed(run.seed, "training"), self._recipe.recipe.iterations
        write_native(self._start, self._iteration_file(0))
        kept = next((n for n in range(last - 1, 0, -1) if self._state_file(n).exists()), 0)
        # Training is always on this machine, and with a cluster `device` is about the others.
        here = None if run.cluster else (arena.pool.devices, arena.pool.precision)
        devices, precision = here or resolve("auto", "auto")
        for number in range(kept + 1, last + 1):
            graph = read_graph(self.player(number - 1).network)
            trainer = Trainer(arena.game, graph, self._settings.train, devices[0], precision)
            if number > 1:
                trainer.restore(self._state_file(number - 1))
            data, stage = Dataset(self._window(number), tested=self._data), f"{title}: training"
            figures = trainer.fit(data, number - 1, iterations, seed, arena.observer, stage)
            if not self._iteration_file(number).exists():  # else games may have been played with it
                write_native(trainer.model.graph(), self._iteration_file(number))
            trainer.save(self._state_file(number))
            # The one before is still needed if the run stops before this step is journalled.
            self._state_file(number - 2).unlink(missing_ok=True)
        return {"training": figures}

    def _window(self, last: int) -> list[DataFile]:
        arena, games = self._arena, self._settings.selfplay.games
        numbers = range(max(1, last + 1 - self._recipe.recipe.window), last + 1) if games else ()
        self._played = {n: file for n, file in self._played.items() if n in numbers}
        for number in set(numbers) - self._played.keys():
            path = self._path("selfplay", f"iteration-{number}.hcpe3")
            selfplay.write_data(path, selfplay.games_of(arena, f"selfplay-{number}", games))
            self._played[number] = DataFile(path, arena.game)
        return [self._played[number] for number in numbers]

    def _train_students(self, paths: dict[Student, Path], baseline: Student, title: str) -> None:
        arena, seed, students = self._arena, self._arena.settings.seed, list(paths)
        network = baseline.teacher.network
        first, *pairings = (
            self._pairing(f"selfplay/{x.label}", x.teacher, network, self_play=x.settings.selfplay)
            for x in [baseline, *students]
        )
        pairs = self._spend_budget(first, pairings, title)
        tasks = [
            StudentTraining(
                game=arena.game,
                start=self._plan.start,
                start_seed=derive_seed(seed, "start", student.start),
                settings=student.settings,
                hcpe3=b"".join(selfplay.hcpe3_games(arena.journal.games(x.label, pairs[x]))),
                seed=derive_seed(seed, "training", student.label),
                affinity=number,
            )
            for number, (student, x) in enumerate(zip(students, pairings, strict=True))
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
        each = (self._arena.tally(pairing, pair + 1, pair).plies for pair in range(pairs))
        return next((n for n, spent in enumerate(accumulate(each), 1) if spent >= plies), pairs)

    def _state_file(self, number: int) -> Path:
        return self._path("networks", f"optimizer-{number}.pt")

    def _playing_with(self, path: Path) -> Player:
        return replace(self._plan.student, network=NetworkFile.find(str(path)))
