"""Monte Carlo Search and Policy Gradient Search (Anthony et al. 2019).

A policy head is a 1×1 convolution and a bias for each label, so a logit is W[k]·h[q] + b[label],
where h is the trunk's output at square q and label = k × squares + q. A `head` here holds only
how far W and then b have moved, so an untouched one leaves the network's own policy exactly as is.
"""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from explore.jit import kernel, mix, reordering_kernel, uniform
from explore.networks.trunks import MAX_BYTES, storage_for
from explore.search.algorithms.base import Algorithm
from explore.search.request import Adaptation, Question
from explore.search.returns import lambda_return
from explore.search.tree import Buffers, Edges, Nodes, Struct

LEAST_PRIOR = np.float32(1e-30)  # so that some move keeps a chance, however far the head has moved


class HeadAdapter:
    """Lends one search its side's head, and takes it back at the end."""

    def __init__(self, searcher: Any, search: Struct, question: Question, batch: Any) -> None:
        shape, adaptation = searcher.game.shape, question.adaptation or Adaptation()
        search["squares"] = shape.side**2
        search["planes"], search["channels"] = shape.policy_planes, batch.channels
        size = shape.policy_planes * (batch.channels + shape.side**2)
        if adaptation.head is None:
            adaptation.head = np.zeros(size, np.float32)
        searcher.reserve_heads(batch, size, question.compiled.simulations + 1)
        searcher.buffers.heads[search["slot"], :size] = adaptation.head
        self._searcher, self._head = searcher, adaptation.head

    def learn(self, search: Struct, nodes: Nodes, edges: Edges) -> None:
        self._head[:] = self._searcher.buffers.heads[search["slot"], : len(self._head)]


class MonteCarloSearch(Algorithm):
    reads: ClassVar[tuple[str, ...]] = (
        "network",
        "search",
        "puct_root",
        "noise",
        "temperature",
        "visits",
    )
    deterministic = False
    skips_forced_moves = False  # PGS learns even from those, and MCS is PGS at a rate of 0


class PolicyGradientSearch(MonteCarloSearch):
    reads = (*MonteCarloSearch.reads, "policy_gradient")
    resumes, needs_trunks, adapter = False, True, HeadAdapter

    def problem_with(self, network: Any) -> str | None:
        if network.trunk:
            return None
        return (
            "pgs needs a policy head that is one 1×1 convolution, as dlshogi's is. "
            "Use pgs_unfrozen for this network."
        )

    def searches_that_fit(self, network: Any, precision: str) -> int:
        # Most leaves are never passed through again, so half of their trunks may be forgotten.
        each = storage_for(precision).itemsize * network.trunk_shape.numel()
        return 2 * MAX_BYTES // (each * self.search.simulations)


@kernel
def sample(
    search: Struct, nodes: Nodes, edges: Edges, index: int, depth: int, buffers: Buffers
) -> int:
    """The edge that this simulation takes from a node below the root."""
    node, chances = nodes[index], buffers.chances[search.slot]
    first, end = node.first_edge, node.first_edge + node.edge_count
    # A simulation that was blocked comes this way again, with the same head.
    if node.adapted_at != search.updates:
        node.adapted_at = search.updates
        chances[first:end] = 0
        if search.is_pgs:
            head, trunk = buffers.heads[search.slot], buffers.trunks.rows[buffers.path[depth]]
            labels = buffers.labels[search.turn ^ depth & 1]
            _shift_logits(search, edges[first:end], labels, head, trunk, chances[first:end])
        _weigh(edges[first:end], chances[first:end])

    # A position's nth visit draws the same number all game long. So the next move's search tends
    # to retrace this one's lines, which the cache knows.
    left = uniform(mix(search.game_seed, node.key), node.visits)
    for edge in range(first, end):
        left -= chances[edge]
        if left <= 0:
            return edge
    return first + int(chances[first:end].argmax())  # rounding left the total just under 1


@kernel
def reinforce(
    search: Struct, nodes: Nodes, edges: Edges, leaf: int, depth: int, buffers: Buffers
) -> None:
    """θ += rate × Σ G × ∇log π, over the sampled moves that led to `leaf`, `depth` moves deep."""
    child, outcome = nodes[leaf], nodes[leaf].value
    for above in range(depth - 1, 0, -1):
        node = nodes[child.parent]
        first, end = node.first_edge, node.first_edge + node.edge_count
        _step_head(
            search,
            edges[first:end],
            buffers.labels[search.turn ^ above & 1],
            buffers.heads[search.slot],
            buffers.trunks.rows[buffers.path[above]],
            buffers.chances[search.slot, first:end],
            child.edge - first,
            search.learning_rate * (1 - 2 * outcome) / search.policy_temperature,
        )
        child, outcome = node, lambda_return(node.value, outcome, search.td_lambda)
    search.updates += 1


@kernel
def _weigh(edges: Edges, chances: NDArray) -> None:
    """From how far each move's logit has shifted, to its chance."""
    largest, total = np.float32(-np.inf), 0.0
    for index in range(len(edges)):
        largest = max(largest, chances[index])
    for index in range(len(edges)):
        chances[index] = np.exp(chances[index] - largest) * (edges[index].prior + LEAST_PRIOR)
        total += chances[index]
    scale = np.float32(1 / total)
    for index in range(len(edges)):
        chances[index] *= scale


@reordering_kernel
def _shift_logits(
    search: Struct, edges: Edges, labels: NDArray, head: NDArray, trunk: NDArray, shifts: NDArray
) -> None:
    channels, scale = np.uint64(search.channels), np.float32(1 / search.policy_temperature)
    for index in range(len(edges)):
        weights, features, bias = _places(search, labels, edges[index].move)
        total = np.float32(0)
        for channel in range(channels):
            total += head[weights + channel] * _as_float(trunk[features + channel])
        shifts[index] = (total + head[bias]) * scale


@reordering_kernel
def _step_head(
    search: Struct,
    edges: Edges,
    labels: NDArray,
    head: NDArray,
    trunk: NDArray,
    chances: NDArray,
    chosen: int,
    step: float,
) -> None:
    channels = np.uint64(search.channels)
    for index in range(len(edges)):
        weights, features, bias = _places(search, labels, edges[index].move)
        change = np.float32(step * ((index == chosen) - chances[index]))
        head[bias] += change
        for channel in range(channels):
            head[weights + channel] += change * _as_float(trunk[features + channel])


@kernel
def _places(search: Struct, labels: NDArray, move: int) -> tuple[np.uint64, ...]:
    """Where a move's weights, its square's features and its bias are.

    Unsigned, or numba checks every index for a negative one and the loops do not vectorise.
    """
    label = np.uint32(labels[move & (len(labels) - 1)])
    plane, square = divmod(label, np.uint32(search.squares))
    channels = np.uint64(search.channels)
    return plane * channels, square * channels, np.uint64(search.planes) * channels + label


@kernel
def _as_float(stored: Any) -> np.float32:
    """A trunk in bf16 is stored as integers."""
    if isinstance(stored, np.uint16):
        return np.uint32(np.uint32(stored) << np.uint32(16)).view(np.float32)
    return np.float32(stored)
