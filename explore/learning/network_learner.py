"""A network as the learner of `explore train`: self-play, then training on the latest games.

With data files and no self-play, this is supervised training.
"""

import io
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from explore.arena import selfplay
from explore.arena.arena import Arena, Pairing
from explore.errors import RunError
from explore.learning.datafiles import DataFile
from explore.learning.dataset import Dataset
from explore.learning.recipe import RecipePlan
from explore.learning.trainer import Trainer
from explore.networks.device import resolve
from explore.networks.files import NetworkFile
from explore.networks.formats.native import write_native
from explore.networks.formats.onnx_writer import write_onnx
from explore.networks.graph.steps import Graph
from explore.networks.loading import read_graph
from explore.search.player import Player
from explore.seeds import derive_seed
from explore.storage import write_whole

Result = dict[str, Any]


class NetworkLearner:
    """Each step is journalled once its files are in place, so a rerun skips what is done."""

    def __init__(
        self, plan: RecipePlan, arena: Arena, start: Graph, data: Sequence[DataFile]
    ) -> None:
        self._plan, self._arena, self._journal, self._data = plan, arena, arena.journal, data
        self._settings = plan.learning.settings()
        self._played: dict[int, DataFile] = {}
        for name in ("networks", "selfplay"):
            (self._journal.folder / name).mkdir(exist_ok=True)
        write_native(start, self._network_path(0))

    def iterate(self, number: int, title: str) -> Result:
        journal, pairs = self._journal, selfplay.pairs_for(self._settings.selfplay.games)
        played = journal.remember(
            f"played/{number}",
            lambda: self._play(number, title),
            lambda _: journal.holds(f"selfplay-{number}", pairs),
        )
        return played | journal.remember(f"trained/{number}", lambda: self._train(number, title))

    def player(self, number: int) -> Player:
        return replace(self._plan.learning.student, network=self._network(number))

    def export(self, number: int) -> dict[str, Path]:
        last, shape = self._network(number), self._arena.game.shape
        path = write_whole(self._journal.folder / "network.safetensors", last.content())
        policy_size = shape.policy_planes * shape.side**2
        onnx = write_onnx(read_graph(last), policy_size, path.with_suffix(".onnx"))
        return {"network": path, "onnx": onnx}

    def _play(self, number: int, title: str) -> Result:
        plan, arena, settings = self._plan, self._arena, self._settings.selfplay
        if not settings.games:
            return {}
        label, network = f"selfplay-{number}", self._network(number - 1)
        expert = replace(plan.expert, network=network) if plan.expert.has_network else plan.expert
        openings = arena.make_openings(
            plan.learning.openings, network, derive_seed(plan.run.seed, label)
        )
        pairing = Pairing(label, expert, expert, self_play=settings, openings=openings)
        selfplay.play_games(
            arena, {pairing: selfplay.pairs_for(settings.games)}, f"{title}: self-play"
        )
        records = selfplay.games_of(arena, label, settings.games)
        return {"selfplay": selfplay.describe(arena.game, records)}

    def _train(self, number: int, title: str) -> Result:
        """First the iterations before it, back to the last whose optimizer's state is kept."""
        kept = next((n for n in range(number - 1, 0, -1) if self._state_path(n).exists()), 0)
        for earlier in range(kept + 1, number):
            self._train_once(earlier, title)
        return self._train_once(number, title)

    def _train_once(self, number: int, title: str) -> Result:
        arena, started = self._arena, time.monotonic()
        data = Dataset(self._window(number), tested=self._data)
        if not data.positions:
            raise RunError("self-play gave no position to train on: every game was forfeited.")
        trainer = Trainer(
            arena.game,
            read_graph(self._network(number - 1)),
            self._settings.train,
            *self._hardware(),
        )
        if number > 1:
            trainer.restore(torch.load(self._state_path(number - 1), "cpu"))
        figures: Result = trainer.fit(
            data,
            number - 1,
            self._plan.recipe.iterations,
            derive_seed(self._plan.run.seed, "training"),
            arena.observer,
            f"{title}: training",
        )
        if data.held_out:
            figures["held_out"] = trainer.test(trainer.read(data.held_out).batches(None))
        if not self._network_path(number).exists():  # else games may have been played with it
            write_native(trainer.model.graph(), self._network_path(number))
        torch.save(trainer.state(), state := io.BytesIO())  # torch would garble a disk's error
        write_whole(self._state_path(number), state.getvalue())
        # The one before is still needed if the run stops before this step is journalled.
        self._state_path(number - 2).unlink(missing_ok=True)
        return {"training": figures | {"seconds": round(time.monotonic() - started, 3)}}

    def _hardware(self) -> tuple[str, str]:
        """Training is always on this machine, and with a cluster `device` is about the others."""
        pool = self._arena.pool
        devices, precision = (
            resolve("auto", "auto") if self._plan.run.cluster else (pool.devices, pool.precision)
        )
        return devices[0], precision

    def _window(self, last: int) -> list[DataFile]:
        arena, games = self._arena, self._settings.selfplay.games
        numbers = range(max(1, last + 1 - self._plan.recipe.window), last + 1) if games else ()
        self._played = {n: file for n, file in self._played.items() if n in numbers}
        for number in set(numbers) - self._played.keys():
            path = self._journal.folder / "selfplay" / f"iteration-{number}.hcpe3"
            selfplay.write_data(path, selfplay.games_of(arena, f"selfplay-{number}", games))
            self._played[number] = DataFile(path, arena.game)
        return [self._played[number] for number in numbers]

    def _network_path(self, number: int) -> Path:
        return self._journal.folder / "networks" / f"iteration-{number}.safetensors"

    def _network(self, number: int) -> NetworkFile:
        if not self._network_path(number).exists():
            self._train(number, f"Iteration {number} again")
        return NetworkFile.find(str(self._network_path(number)))

    def _state_path(self, number: int) -> Path:
        return self._network_path(number).with_name(f"optimizer-{number}.pt")
