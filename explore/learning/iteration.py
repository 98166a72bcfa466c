"""Expert Iteration: self-play, training and a rating match, over and over.

With data files and no self-play, the same loop is supervised training.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from explore.arena import selfplay
from explore.arena.arena import Arena, Pairing
from explore.arena.match import play_match, summary
from explore.arena.settings import SprtSettings
from explore.config.recipes import RecipePlan
from explore.errors import InputError, RunError
from explore.learning.datafiles import DataFile
from explore.learning.dataset import Dataset
from explore.learning.trainer import Trainer
from explore.networks.files import NetworkFile
from explore.networks.graph import Graph
from explore.networks.loading import read_graph
from explore.networks.native import write_native
from explore.rating.elo import Rating
from explore.rating.ladder import Ladder
from explore.search.player import Player
from explore.seeds import derive_seed
from explore.storage import replacing

Result = dict[str, Any]


class Iterations:
    """Each step is journalled once its files are in place, so a rerun skips what is done."""

    def __init__(
        self, plan: RecipePlan, arena: Arena, start: Graph, data: Sequence[DataFile]
    ) -> None:
        self._plan, self._arena, self._journal, self._data = plan, arena, arena.journal, data
        self._settings = plan.lesson.settings()
        self._played: dict[int, DataFile] = {}
        for name in ("networks", "selfplay"):
            (self._journal.folder / name).mkdir(exist_ok=True)
        write_native(start, self.network_path(0))

    def run(self, count: int, on_iteration: Callable[[Result], None]) -> Result:
        recipe, ladder, rows = self._plan.recipe, Ladder(), []
        for number in range(1, count + 1):
            title = f"Iteration {number} of {count}"
            row: Result = {"iteration": number} | self._step(self._play, "played", number, title)
            row |= self._step(self._train, "trained", number, title)
            if recipe.rating.games:
                match = self._match(f"rating-{number}", number, ladder.anchor, f"{title}: rating")
                rating = Rating(*(match[key] for key in ("elo", "elo_low", "elo_high", "los")))
                row |= {"rating": match | {"against": ladder.anchor}} | ladder.add(number, rating)
            row["seconds"] = self._journal.remember(
                f"ended/{number}", lambda: self._journal.seconds
            )
            rows.append(row)
            on_iteration(row)
        final = self._match(f"final-{count}", count, 0, "Final rating")
        parts = [row[key] for row in rows for key in ("selfplay", "rating") if key in row]
        totals = {key: sum(part[key] for part in [*parts, final]) for key in ("games", "plies")}
        return {"iterations": rows, "final": final} | totals

    def network_path(self, number: int) -> Path:
        return self._journal.folder / "networks" / f"iteration-{number}.safetensors"

    def _step(
        self, step: Callable[[int, str], Result], name: str, number: int, title: str
    ) -> Result:
        return self._journal.remember(f"{name}/{number}", lambda: step(number, title))

    def _play(self, number: int, title: str) -> Result:
        plan, arena, settings = self._plan, self._arena, self._settings.selfplay
        if not settings.games:
            return {}
        label, network = f"selfplay-{number}", self._network(number - 1)
        expert = plan.expert if plan.expert.is_engine else replace(plan.expert, network=network)
        openings = arena.make_openings(
            plan.lesson.openings, network, derive_seed(plan.run.seed, label)
        )
        pairing = Pairing(label, expert, expert, self_play=settings, openings=openings)
        selfplay.play_games(
            arena, {pairing: selfplay.pairs_for(settings.games)}, f"{title}: self-play"
        )
        records = selfplay.games_of(arena, label, settings.games)
        return {"selfplay": selfplay.describe(arena.game, records)}

    def _train(self, number: int, title: str) -> Result:
        arena, started = self._arena, time.monotonic()
        data = Dataset(self._window(number), tested=self._data)
        if not data.positions:
            raise RunError("self-play gave no position to train on: every game was forfeited.")
        trainer = Trainer(
            arena.game,
            read_graph(self._network(number - 1)),
            self._settings.train,
            arena.pool.devices[0],
            arena.pool.precision,
        )
        if number > 1:
            trainer.restore(torch.load(self._needed(self._state_path(number - 1)), "cpu"))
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
        write_native(trainer.model.graph(), self.network_path(number))
        with replacing(self._state_path(number)) as unfinished:
            torch.save(trainer.state(), unfinished)
        # The one before is still needed if the run stops before this step is journalled.
        self._state_path(number - 2).unlink(missing_ok=True)
        return {"training": figures | {"seconds": round(time.monotonic() - started, 3)}}

    def _window(self, last: int) -> list[DataFile]:
        arena, games = self._arena, self._settings.selfplay.games
        numbers = range(max(1, last + 1 - self._plan.recipe.window), last + 1) if games else ()
        self._played = {n: file for n, file in self._played.items() if n in numbers}
        for number in set(numbers) - self._played.keys():
            path = self._journal.folder / "selfplay" / f"iteration-{number}.hcpe3"
            selfplay.write_data(path, selfplay.games_of(arena, f"selfplay-{number}", games))
            self._played[number] = DataFile(path, arena.game)
        return [self._played[number] for number in numbers]

    def _match(self, label: str, number: int, against: int, title: str) -> Result:
        """Every iteration is rated on the same openings, and the last once more on others."""
        sizes = self._plan.recipe.rating
        final = label.startswith("final")
        pairs, first = (
            (sizes.final_games // 2, sizes.games // 2) if final else (sizes.games // 2, 0)
        )

        def play() -> Result:
            pairing = Pairing(label, self._player(number), self._player(against), first)
            tally = play_match(self._arena, pairing, pairs, SprtSettings(), title).tally
            return {"match": label, "verdict": tally.rating().verdict} | summary(tally)

        return self._journal.remember(label, play)

    def _player(self, number: int) -> Player:
        if number == 0 and self._plan.opponent:
            return self._plan.opponent
        name = f"iteration {number}" if number else "its start"
        return replace(self._plan.lesson.student, name=name, network=self._network(number))

    def _network(self, number: int) -> NetworkFile:
        return NetworkFile.find(str(self._needed(self.network_path(number))))

    def _state_path(self, number: int) -> Path:
        return self.network_path(number).with_name(f"optimizer-{number}.pt")

    def _needed(self, path: Path) -> Path:
        if not path.exists():
            raise InputError(f"{path} is missing. Put it back, or start over with --fresh.")
        return path
