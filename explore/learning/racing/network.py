"""A network's iteration on one worker: self-play, then training on the window."""

from dataclasses import replace
from pathlib import Path

from explore.arena import pace
from explore.arena.arena import Pairing
from explore.arena.selfplay import pairs_for
from explore.learning.data.dataset import Dataset
from explore.learning.data.files import DataFile
from explore.learning.racing.allowance import cost_of, games_allowed
from explore.learning.racing.checkpoint import Checkpoint, Spent
from explore.learning.racing.rounds import Round
from explore.learning.restarts import draw_restarts
from explore.learning.selfplay import self_play_of
from explore.networks.files import NetworkFile
from explore.records import hcpe
from explore.storage import write_whole
from explore.workers.jobs import GameJob, Play, PlayedGame, Workbench, make_record

CLOSE_ENOUGH = 0.98  # of the last iteration's games


class NetworkRound(Round):
    def _iterate(self, bench: Workbench, folder: Path) -> Checkpoint:
        from explore.learning.trainer import Trainer, TrainingFailed, starting_graph
        from explore.networks.formats.native import read_native, write_native
        from explore.networks.graph.steps import multiplications

        recipe, before, number, game = self.recipe, self.before, self.number, self.recipe.run.rules
        path, state = folder / "network.safetensors", folder / "optimizer.pt"
        if before.model:
            write_whole(path, before.model)
        else:
            write_native(starting_graph(game, recipe), path)
        graph, network = read_native(path), NetworkFile.find(str(path))
        size = multiplications(graph, game.shape.side)

        pairing = self_play_of(recipe, number, network, bench.play, before.restarts)
        jobs, games = self._self_play(pairing, bench.play, size)
        window = (*before.window, b"".join(played.hcpe3 for played in games))
        files = [write_whole(folder / f"{n}.hcpe3", data) for n, data in enumerate(window)]

        settings = recipe.learning.settings().train
        trainer = Trainer(game, graph, settings, bench.device, bench.precision)
        if before.optimizer:
            trainer.restore(write_whole(state, before.optimizer))
        try:
            data = Dataset(DataFile(file, game) for file in files)
            trained = trainer.fit(data, *recipe.place_of(number))["positions"]
        except TrainingFailed as error:
            spent = (*before.spent, self._spent(games, 0))
            return replace(before, spent=spent, size=size, failure=str(error))
        trainer.save(state)
        records = (make_record(0, "a", *both) for both in zip(jobs, games, strict=True))
        return Checkpoint(
            model=write_native(trainer.model.graph(), path).read_bytes(),
            optimizer=state.read_bytes(),
            window=window[max(0, len(window) + 1 - recipe.recipe.window) :],
            restarts=tuple(draw_restarts(recipe, number + 1, records)),
            spent=(*before.spent, self._spent(games, trained)),
            size=size,
        )

    def _self_play(
        self, pairing: Pairing, play: Play, size: int
    ) -> tuple[list[GameJob], list[PlayedGame]]:
        """Each iteration makes up for the earlier ones' errors, so only the last must be exact."""
        recipe, spent = self.recipe, self.before.spent
        wanted = self._games_wanted(spent[-1] if spent else self._typical_game(), size)
        jobs: list[GameJob] = []
        games: list[PlayedGame] = []
        while len(games) < CLOSE_ENOUGH * wanted:
            jobs += self._jobs(pairing, range(len(jobs) // 2, pairs_for(wanted)))
            games += play(jobs[len(games) :])
            if self.number == recipe.recipe.iterations:
                wanted = self._games_wanted(self._spent(games, 0), size)
        return jobs[:wanted], games[:wanted]

    def _games_wanted(self, like: Spent, size: int) -> int:
        if self.budget is None:
            return self.recipe.learning.settings().selfplay.games
        each = like.plies / like.games, like.positions / like.games
        return games_allowed(self.recipe, self.budget / size, self.before.spent, *each)

    def _typical_game(self) -> Spent:
        plies = pace.typical_plies(self.recipe.run.rules, self.recipe.run.max_plies)
        full = self.recipe.learning.settings().selfplay.full_searches
        return Spent(1, round(plies), round(plies * full), 0)

    def _spent(self, games: list[PlayedGame], trained: int) -> Spent:
        plies = sum(len(played.moves) for played in games)
        positions = sum(sum(hcpe.trained_plies(x.hcpe3)) for x in games if x.hcpe3)
        return Spent(
            len(games), plies, positions, cost_of(self.recipe, self.number, plies, trained)
        )
