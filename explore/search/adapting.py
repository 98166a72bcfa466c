"""Lends each running PGS search its side's weights, and takes them back when it ends."""

from collections.abc import Callable

import numpy as np

from explore.games.protocol import Game
from explore.networks.files import NetworkFile
from explore.networks.graph.trainable import Trainable
from explore.networks.trunks import make_trunks, storage_for
from explore.search.batch import Batch
from explore.search.pgs import Workspace
from explore.search.request import Adaptation, Question
from explore.search.tree import IDLE, Forest
from explore.search.unfrozen import UnfrozenSearch


class Adapting:
    def __init__(
        self, game: Game, slots: int, make_model: Callable[[NetworkFile], Trainable], precision: str
    ) -> None:
        self._game, self._make_model = game, make_model
        self._heads: dict[int, np.ndarray] = {}
        self._unfrozen: dict[int, UnfrozenSearch] = {}
        self._trunk_needs = (0, 1)
        self.space = Workspace(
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
        self.space = self.space._replace(chances=chances, path=path)

    def begin(self, slot: int, question: Question, batch: Batch, forest: Forest) -> None:
        compiled, shape = question.compiled, self._game.shape
        adaptation, nodes = question.adaptation or Adaptation(), compiled.simulations + 1
        if compiled.adapts_all:
            adaptation.model = adaptation.model or self._make_model(compiled.player.network).eval()
            self._unfrozen[slot] = UnfrozenSearch(
                self._game, adaptation.model, question.position, nodes
            )
            return

        search, squares = forest.searches[slot], shape.side**2
        search["turn"], search["squares"] = question.position.turn, squares
        search["planes"], search["channels"] = shape.policy_planes, batch.channels
        if adaptation.head is None:
            adaptation.head = np.zeros(shape.policy_planes * (batch.channels + squares), np.float32)
        head, space = adaptation.head, self.space._replace(labels=batch.labels)
        if (more := len(head) - space.heads.shape[1]) > 0:
            space = space._replace(heads=np.pad(space.heads, ((0, 0), (0, more))))
        rows, width = self._trunk_needs
        needs = max(rows, len(space.heads) * nodes), max(width, squares * batch.channels)
        if needs != self._trunk_needs:
            self._trunk_needs, space = (
                needs,
                space._replace(trunks=make_trunks(*needs, space.trunks.rows.dtype)),
            )
        space.heads[slot, : len(head)] = head
        self._heads[slot], self.space = head, space

    def resume(self, slot: int, forest: Forest) -> None:
        self._unfrozen[slot].resume(forest.searches[slot], forest.nodes[slot], forest.edges[slot])

    def end(self, slot: int, forest: Forest) -> None:
        if (head := self._heads.pop(slot, None)) is not None:
            head[:] = self.space.heads[slot, : len(head)]
        elif search := self._unfrozen.pop(slot, None):
            search.learn(forest.searches[slot], forest.nodes[slot], forest.edges[slot])
