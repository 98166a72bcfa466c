"""Policy Gradient Search in which the whole network adapts, batch norm's statistics aside.

The search is MCS, paused whenever it opens a node or an update is due. Here the player's own copy
of the network then sets the priors below the root. Values still come from the unchanged network.
"""

import numpy as np
import torch
from torch import Tensor

from explore.games.protocol import Game, Position
from explore.networks.graph.trainable import Trainable
from explore.search.tree import NO_CHILD, Record


class UnfrozenSearch:
    """One move's search. `model` lasts for the game."""

    def __init__(self, game: Game, model: Trainable, position: Position, nodes: int) -> None:
        self._model, self._position = model, position
        side, (planes, scalars) = game.shape.side, model.inputs
        self._planes = np.empty((nodes, side, side, planes), np.uint8)
        self._scalars = np.empty((nodes, scalars), np.uint8)
        self._encoder = game.encoder(self._planes, self._scalars)
        self._spans: list[np.ndarray] = []  # of edges, for each node that has been opened
        self._labels: list[np.ndarray] = []
        self._learned = np.zeros(nodes)  # the part of each node's credit that is in the weights

    def resume(self, search: Record, nodes: np.ndarray, edges: np.ndarray) -> None:
        if search["opened"]:
            self._open(search["opened"], nodes, edges)
            self._set_priors([len(self._spans) - 1], search, edges)
            search["opened"] = 0
        else:
            self.learn(search, nodes, edges)
            self._set_priors(list(range(len(self._spans))), search, edges)
            search["updates"] += 1
            search["next_update"] += search["update_interval"]

    def learn(self, search: Record, nodes: np.ndarray, edges: np.ndarray) -> None:
        """One REINFORCE step for all the simulations since the last, which shared a policy."""
        count = search["node_count"]
        # The sum of the returns G, from −1 to 1, of the move into each node.
        credit = nodes["visits"][:count] - 2 * nodes["total"][:count]
        fresh, self._learned[:count] = credit - self._learned[:count], credit
        children = [edges["child"][span] for span in self._spans]
        returns = [np.where(row == NO_CHILD, 0, fresh[row]) for row in children]
        if not (rows := [row for row, values in enumerate(returns) if values.any()]):
            return
        chances = self._log_chances(rows, search)
        gain = (chances * _padded([returns[row] for row in rows], 0, chances).float()).sum()
        weights = list(self._model.parameters())
        gradients = torch.autograd.grad(gain, weights, allow_unused=True)
        with torch.no_grad():
            for weight, gradient in zip(weights, gradients, strict=True):
                if gradient is not None:  # the value head has none
                    weight.add_(gradient, alpha=search["learning_rate"])

    def _open(self, index: int, nodes: np.ndarray, edges: np.ndarray) -> None:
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
        self._spans.append(span := node["first_edge"] + np.arange(node["edge_count"]))
        self._labels.append(labels[edges["move"][span] & (len(labels) - 1)])

    @torch.no_grad()
    def _set_priors(self, rows: list[int], search: Record, edges: np.ndarray) -> None:
        if rows:
            # A network that has diverged has no opinion left, so its moves are equally likely.
            priors = self._log_chances(rows, search).exp().nan_to_num(1.0).cpu().numpy()
            for row, chances in zip(rows, priors, strict=True):
                edges["prior"][self._spans[row]] = chances[: len(self._spans[row])]

    def _log_chances(self, rows: list[int], search: Record) -> Tensor:
        inputs = (torch.from_numpy(x[rows]) for x in (self._planes, self._scalars))
        logits, _ = self._model(*(x.to(self._model.device) for x in inputs))
        labels = _padded([self._labels[row] for row in rows], -1, logits).long()
        legal = logits.gather(1, labels.clamp(min=0)) / search["policy_temperature"]
        return legal.masked_fill(labels < 0, -1e9).log_softmax(1)


def _padded(rows: list[np.ndarray], filler: float, beside: Tensor) -> Tensor:
    table = np.full((len(rows), max(map(len, rows))), filler, rows[0].dtype)
    for index, row in enumerate(rows):
        table[index, : len(row)] = row
    return torch.from_numpy(table).to(beside.device)
