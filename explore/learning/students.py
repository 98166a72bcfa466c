"""The `learning` goal's students: networks trained on equal budgets of different self-play."""

import math
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from explore.arena import selfplay
from explore.arena.arena import Arena, Pairing
from explore.games.protocol import Game
from explore.learning.settings import LearningPlan, LearningSettings, ModelSettings
from explore.networks.files import NetworkFile
from explore.search.player import Player
from explore.seeds import derive_seed
from explore.storage import write_whole
from explore.workers.jobs import Task


class Course(NamedTuple):
    label: str  # unique within a run
    teacher: Player
    settings: LearningSettings
    start: str = "trials"  # courses that share this start from the same random weights


@dataclass(frozen=True)
class TrainingCheck(Task):
    """Raises InputError if the network cannot be trained."""

    game: Game
    start: NetworkFile
    affinity: int = 0

    def run(self, device: str, precision: str) -> None:
        from explore.learning.weights import starting_graph

        starting_graph(self.game, self.start, ModelSettings(), 0)


@dataclass(frozen=True)
class Training(Task):
    """In a worker, since several one-thread trainings beat one with every thread."""

    game: Game
    start: NetworkFile | None
    start_seed: int
    settings: LearningSettings
    hcpe3: bytes
    seed: int
    affinity: int

    def run(self, device: str, precision: str) -> bytes | None:
        """The student's file, or None if it failed. Paths would not reach another machine."""
        with tempfile.TemporaryDirectory() as folder:
            path = self._train(Path(folder), device, precision)
            return path.read_bytes() if path else None

    def _train(self, folder: Path, device: str, precision: str) -> Path | None:
        from explore.learning.datafiles import DataFile
        from explore.learning.dataset import Dataset
        from explore.learning.trainer import Diverged, Trainer
        from explore.learning.weights import starting_graph
        from explore.networks.formats.native import write_native

        game, settings = self.game, self.settings
        graph = starting_graph(game, self.start, settings.model, self.start_seed)
        (path := folder / "games.hcpe3").write_bytes(self.hcpe3)
        data = Dataset([DataFile(path, game)])
        trainer = Trainer(game, graph, settings.train, device, precision)
        if not data.positions:
            return None
        try:
            trainer.fit(data, 0, 1, self.seed)
        except Diverged:
            return None
        return write_native(trainer.model.graph(), folder / "student.safetensors")


class School:
    """The budget is the simulations that the baseline spends on `selfplay.games` games."""

    def __init__(self, arena: Arena, learning: LearningPlan, baseline: Player) -> None:
        self._arena, self._learning, self._baseline = arena, learning, baseline
        self.baseline_course = Course("baseline", baseline, learning.settings())
        self._pairs = selfplay.pairs_for(learning.settings().selfplay.games)
        self._folder = arena.journal.folder / "students"
        self._folder.mkdir(exist_ok=True)

    def students(self, courses: Sequence[Course], title: str) -> Sequence[Player | None]:
        """None for one that failed. Those that an earlier start trained are not trained again."""
        arena, learning, seed = self._arena, self._learning, self._arena.settings.seed
        paths = {course: self._folder / f"{course.label}.safetensors" for course in courses}

        def trained(course: Course) -> bool | None:
            return arena.journal.notes.get(f"student/{course.label}")

        missing = [
            x for x in courses if trained(x) is None or (trained(x) and not paths[x].exists())
        ]
        pairings = [self._pairing(course) for course in missing]
        tasks = [
            Training(
                arena.game,
                learning.start,
                derive_seed(seed, "start", course.start),
                course.settings,
                b"".join(selfplay.hcpe3_games(arena.journal.games(pairing.label, pairs))),
                derive_seed(seed, "training", course.label),
                affinity=number,
            )
            for number, (course, pairing, pairs) in enumerate(
                zip(missing, pairings, self._spend_budget(pairings, title), strict=True)
            )
        ]
        arena.observer.stage(f"{title}: training", len(tasks), unit="students")
        for index, student in arena.pool.run(tasks):
            if student:
                write_whole(paths[missing[index]], student)
            arena.journal.note(f"student/{missing[index].label}", bool(student))
            arena.observer.advance(1)
        return [
            replace(
                learning.student,
                name=f"student of {course.teacher.name}",
                network=NetworkFile.find(str(paths[course])),
            )
            if trained(course)
            else None
            for course in courses
        ]

    def _pairing(self, course: Course) -> Pairing:
        arena, label, teacher = self._arena, f"selfplay/{course.label}", course.teacher
        seed = derive_seed(arena.settings.seed, label)
        openings = arena.make_openings(self._learning.openings, self._baseline.network, seed)
        return Pairing(label, teacher, teacher, 0, course.settings.selfplay, openings)

    def _spend_budget(self, pairings: Sequence[Pairing], title: str) -> list[int]:
        """Play until each has spent the budget. Returns how many pairs that took."""
        arena, baseline = self._arena, self._pairing(self.baseline_course)
        selfplay.play_games(arena, {baseline: self._pairs}, "The baseline's self-play")
        plies = arena.tally(baseline, self._pairs).plies
        needed = {p: plies * _effort(baseline.a) / _effort(p.a) for p in pairings}
        pairs = {p: math.ceil(self._pairs * needed[p] / max(1, plies)) for p in pairings}
        short = pairs.copy()
        while short:
            selfplay.play_games(arena, short, f"{title}: self-play")
            played = {p: arena.tally(p, count).plies for p, count in short.items()}
            short = {
                p: math.ceil(1.02 * pairs[p] * needed[p] / played[p])
                for p in short
                if 0 < played[p] < needed[p]
            }
            pairs |= short
        return [self._pairs_within(p, pairs[p], needed[p]) for p in pairings]

    def _pairs_within(self, pairing: Pairing, pairs: int, plies: float) -> int:
        for pair in range(pairs):
            result = self._arena.journal.result(pairing.label, pair)
            assert result
            if (plies := plies - result.plies) <= 0:
                return pair + 1
        return pairs


def _effort(player: Player) -> int:
    """For one move. An engine's is known only if it is limited by nodes."""
    if player.is_engine:
        return player.engine.nodes or 1
    return 1 if player.search.algorithm in ("raw", "alphabeta") else player.search.simulations
