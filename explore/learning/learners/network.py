"""Trains a network on self-play, on data files, or on both. Only its training imports torch."""

import os
from pathlib import Path
from typing import Any

from explore.arena import selfplay
from explore.arena.arena import Arena
from explore.arena.schedule import Schedule
from explore.learning.data.dataset import Dataset
from explore.learning.data.files import DataFile
from explore.learning.data.samples import checked_files
from explore.learning.learners.base import Learner
from explore.learning.recipe import RecipePlan
from explore.learning.restarts import draw_restarts
from explore.learning.selfplay import label_of, self_play_of
from explore.results import as_dict
from explore.search.player import Player
from explore.storage import write_whole


class NetworkLearner(Learner):
    """Each step is journalled once its files are in place."""

    folder = "networks"

    def __init__(self, arena: Arena, recipe: RecipePlan) -> None:
        # torch reads this on import. Its threads would otherwise spin while they wait for each
        # other, which makes training up to ten times slower on a machine that has other work.
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
        from explore.learning.trainer import starting_graph

        super().__init__(arena, recipe)
        self._start = starting_graph(arena.game, recipe)
        arena.observer.stage("Reading the data")
        self._data = checked_files(recipe.data, arena.game, arena.observer.say)
        self._played: dict[int, DataFile] = {}  # the window's files, by iteration

    def iterate(self, number: int, title: str) -> dict[str, Any]:
        arena, journal, label = self._arena, self._arena.journal, label_of(number)
        games = self._settings.selfplay.games
        if not journal.holds(label, selfplay.pairs_for(games)):
            earlier = selfplay.games_of(arena, label_of(number - 1), games * (number > 1))
            restarts = draw_restarts(self._recipe, number, earlier)
            network = self.player(number - 1).network
            pairing = self_play_of(self._recipe, number, network, arena.pool.gather, restarts)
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
            figures = trainer.fit(data, *self._recipe.place_of(number), arena.observer, stage)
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
            selfplay.write_data(path, selfplay.games_of(arena, label_of(number), games))
            self._played[number] = DataFile(path, arena.game)
        return [self._played[number] for number in numbers]

    def _state_file(self, number: int) -> Path:
        return self._path("networks", f"optimizer-{number}.pt")
