"""A leaf learner's iteration on one worker. Its compute is the nodes that it searches."""

import itertools
from pathlib import Path

import numpy as np

from explore.arena.selfplay import pairs_for
from explore.learning.descent import Progress, batches_of, gradient_of
from explore.learning.racing.checkpoint import Checkpoint, Spent
from explore.learning.racing.rounds import Round
from explore.learning.selfplay import self_play_of
from explore.linear.weights import Weights
from explore.workers.jobs import Workbench


class LinearRound(Round):
    def _iterate(self, bench: Workbench, folder: Path) -> Checkpoint:
        recipe, before, learning = self.recipe, self.before, self.recipe.learning
        assert learning.start_weights
        progress = Progress(learning.start_weights.vector)
        if before.optimizer:
            progress = Progress.from_bytes(before.optimizer)
        pairing = self_play_of(recipe, self.number, learning.student.network, bench.play)
        settings, iterations = learning.settings(), recipe.recipe.iterations
        planned = batches_of(settings)
        size = pairs_for(settings.train.batch_games)
        endless = (range(first, first + size) for first in itertools.count(0, size))

        games = plies = nodes = 0
        for batch in endless if self.budget else planned:
            done = progress.steps / (iterations * len(planned))
            if self.budget:
                done = (before.work + nodes) / self.budget
                if done >= self.number / iterations:
                    break
            played = bench.play(self._jobs(progress.playing(pairing), batch))
            pairs = [gradient_of(played[first : first + 2]) for first in range(0, len(played), 2)]
            progress = progress.after(np.sum(pairs, axis=0), settings.train, done)
            games, plies = games + len(played), plies + sum(len(x.moves) for x in played)
            nodes += max(1, sum(sum(x.visits) for x in played))
        weights = Weights.of("", progress.theta).write(folder / "weights.safetensors")
        spent = (*before.spent, Spent(games, plies, plies, nodes))
        return Checkpoint(weights.read_bytes(), progress.to_bytes(), spent=spent)
