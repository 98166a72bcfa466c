"""Policy Gradient Search in which the whole network adapts, batch norm's statistics aside.

The search is MCS, paused whenever it opens a node or an update is due. Here the player's own copy
of the network then sets the priors below the root. Values still come from the unchanged network.
"""

from typing import Any, ClassVar

import numpy as np

from explore.search.algorithms.pgs import MonteCarloSearch
from explore.search.request import Adaptation, Question
from explore.search.settings import UNFROZEN_RATE
from explore.search.tree import NO_CHILD, Edges, Nodes, Struct

MAX_COPIES_BYTES = 1 << 30  # of the networks that one searcher adapts
Tensor = Any  # torch is imported only where it runs, since the coordinator reads this file


class NetworkAdapter:
    """For one move's search. The copy of the network lasts for the game."""

    def __init__(self, searcher: Any, search: Struct, question: Question, batch: Any) -> None:
        game, compiled, own = searcher.game, question.compiled, question.adaptation or Adaptation()
        own.model = own.model or searcher.trainable_copy(compiled.player.network).eval()
        self._model, self._position, nodes = own.model, question.position, compiled.simulations + 1
        side, (planes, scalars) = game.shape.side, own.model.inputs
        self._planes = np.empty((nodes, side, side, planes), np.uint8)
        self._scalars = np.empty((nodes, scalars), np.uint8)
        self._encoder = game.encoder(self._planes, self._scalars)
        self._spans: list[np.ndarray] = []  # of edges, for each node that has been opened
        self._labels: list[np.ndarray] = []
        self._learned = np.zeros(nodes)  # the part of each node's credit that is in the weights

    def resume(self, search: Struct, nodes: Nodes, edges: Edges) -> None:
        if search["opened"]:
            self._open(search["opened"], nodes, edges)
            self._set_priors([len(self._spans) - 1], search, edges)
            search["opened"] = 0
        else:
            self.learn(search, nodes, edges)
            self._set_priors(list(range(len(self._spans))), search, edges)
            search["updates"] += 1
            search["next_update"] += search["update_interval"]

    def learn(self, search: Struct, nodes: Nodes, edges: Edges) -> None:
        """One REINFORCE step for all the simulations since the last, which shared a policy."""
        import torch

        count = search["node_count"]
        # The sum of the returns G, from −1 to 1, of the move into each node.
        credit = nodes["visits"][:count] - 2 * nodes["total"][:count]
        fresh, self._learned[:count] = credit - self._learned[:count], credit
        children = [edges["child"][span] for span in self._spans]
        returns = [np.where(row == NO_CHILD, 0, fresh[row]) for row in children]
        if not (rows := [row for row, values in enumerate(returns) if values.any()]):
            return
        chances = self._log_chances(rows, search)
        gain = (chances * self._padded([returns[row] for row in rows], 0).float()).sum()
        weights = list(self._model.parameters())
        gradients = torch.autograd.grad(gain, weights, allow_unused=True)
        for weight, gradient in zip(weights, gradients, strict=True):
            if gradient is not None:  # the value head has none
                weight.detach().add_(gradient, alpha=search["learning_rate"])

    def _open(self, index: int, nodes: Nodes, edges: Edges) -> None:
        node, position, path = nodes[index], self._position, []
        while index:
            path.append(int(edges["move"][nodes["edge"][index]]))
            index = nodes["parent"][index]
        for move in reversed(path):
            position.push(move)
        self._encoder.encode(position, len(self._spans))
        labels = self._encoder.labels[position.turn]
        for _ in path:
            position.pop()
        self._spans.append(
            span := node["first_edge"] + np.arange(node["edge_count"], dtype=np.int64)
        )
        self._labels.append(labels[edges["move"][span] & (len(labels) - 1)])

    def _set_priors(self, rows: list[int], search: Struct, edges: Edges) -> None:
        import torch

        if rows:
            with torch.no_grad():
                # A network that has diverged has no opinion left, so its moves are equally likely.
                priors = self._log_chances(rows, search).exp().nan_to_num(1.0).cpu().numpy()
            for row, chances in zip(rows, priors, strict=True):
                edges["prior"][self._spans[row]] = chances[: len(self._spans[row])]

    def _log_chances(self, rows: list[int], search: Struct) -> Tensor:
        logits, _ = self._model(self._tensor(self._planes[rows]), self._tensor(self._scalars[rows]))
        labels = self._padded([self._labels[row] for row in rows], -1).long()
        legal = logits.gather(1, labels.clamp(min=0)) / search["policy_temperature"]
        return legal.masked_fill(labels < 0, -1e9).log_softmax(1)

    def _padded(self, rows: list[np.ndarray], filler: float) -> Tensor:
        table = np.full((len(rows), max(map(len, rows))), filler, rows[0].dtype)
        for index, row in enumerate(rows):
            table[index, : len(row)] = row
        return self._tensor(table)

    def _tensor(self, array: np.ndarray) -> Tensor:
        import torch

        return torch.from_numpy(array).to(self._model.device)


class UnfrozenSearch(MonteCarloSearch):
    reads = (*MonteCarloSearch.reads, "policy_gradient", "pgs_unfrozen")
    defaults: ClassVar = {"search.learning_rate": UNFROZEN_RATE}
    resumes, adapter = False, NetworkAdapter

    def problem_with(self, network: Any) -> str | None:
        needs = "pgs_unfrozen needs a network with a dynamic batch size."
        return needs if network.fixed_batch else None

    def searches_that_fit(self, network: Any, precision: str) -> int:
        return MAX_COPIES_BYTES // (2 * 4 * network.weight_count)
