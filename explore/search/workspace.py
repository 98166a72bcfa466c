"""What the searches that adapt their policy share. It grows with their needs."""

from collections.abc import Callable

import numpy as np

from explore.games.protocol import Game
from explore.networks.files import NetworkFile
from explore.networks.graph.trainable import Trainable
from explore.networks.trunks import make_trunks, storage_for
from explore.search.batch import LeafBatch
from explore.search.tree import IDLE, Buffers, Forest


class Workspace:
    def __init__(
        self, game: Game, slots: int, make_model: Callable[[NetworkFile], Trainable], precision: str
    ) -> None:
        self.game, self.make_model = game, make_model
        self._trunk_needs = (0, 1)
        self.buffers = Buffers(
            np.zeros((slots, 1), np.float32),
            make_trunks(*self._trunk_needs, storage_for(precision)),
            np.zeros((2, 1), np.int16),
            np.zeros((slots, 1), np.float32),
            np.zeros(1, np.int64),
        )

    def fit(self, forest: Forest) -> None:
        """Make room for a simulation through the largest of these trees."""
        forest.nodes["adapted_at"][forest.status != IDLE] = -1
        chances = np.zeros(forest.edges.shape, np.float32)
        path = np.zeros(forest.nodes.shape[1], np.int64)
        self.buffers = self.buffers._replace(chances=chances, path=path)

    def reserve(self, batch: LeafBatch, head_size: int, nodes: int) -> None:
        """Make room in every slot for a policy head, and for the trunks of so many nodes."""
        heads, trunks = self.buffers.heads, self.buffers.trunks
        if (more := head_size - heads.shape[1]) > 0:
            heads = np.pad(heads, ((0, 0), (0, more)))
        rows, width = self._trunk_needs
        needs = max(rows, len(heads) * nodes), max(width, self.game.shape.side**2 * batch.channels)
        if needs != self._trunk_needs:
            self._trunk_needs, trunks = needs, make_trunks(*needs, trunks.rows.dtype)
        self.buffers = self.buffers._replace(heads=heads, trunks=trunks, labels=batch.labels)
