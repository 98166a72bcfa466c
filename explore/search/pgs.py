"""The simulation policy of MCS and Policy Gradient Search (Anthony et al. 2019).

A policy head is a 1×1 convolution and a bias for each label, so a logit is W[k]·h[q] + b[label],
where h is the trunk's output at square q and label = k × squares + q. A `head` here holds only
how far W and then b have moved, so an untouched one leaves the network's own policy exactly as is.
"""

from typing import NamedTuple

import numpy as np

from explore.jit import kernel, mix, reordering_kernel, uniform
from explore.networks.trunks import Trunks, as_float
from explore.search.returns import lambda_return
from explore.search.tree import Record

LEAST_PRIOR = np.float32(1e-30)  # so that some move keeps a chance, however far the head has moved


class Workspace(NamedTuple):
    heads: np.ndarray  # one for each slot
    trunks: Trunks
    labels: np.ndarray  # the encoder's
    chances: np.ndarray  # of each slot's edges, as of their node's `adapted_at`
    path: np.ndarray  # the trunk's row at each depth of the simulation in progress


@kernel
def sample(
    search: Record,
    nodes: np.ndarray,
    edges: np.ndarray,
    index: int,
    depth: int,
    space: Workspace,
    slot: int,
) -> int:
    """The edge that this simulation takes from a node below the root."""
    node, chances = nodes[index], space.chances[slot]
    first, end = node.first_edge, node.first_edge + node.edge_count
    # A simulation that was blocked comes this way again, with the same head.
    if node.adapted_at != search.updates:
        node.adapted_at = search.updates
        chances[first:end] = 0
        if search.adapts_head:
            trunk, labels = (
                space.trunks.rows[space.path[depth]],
                space.labels[search.turn ^ depth & 1],
            )
            _shift_logits(
                search, edges[first:end], labels, space.heads[slot], trunk, chances[first:end]
            )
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
    search: Record,
    nodes: np.ndarray,
    edges: np.ndarray,
    leaf: int,
    depth: int,
    space: Workspace,
    slot: int,
) -> None:
    """θ += rate × Σ G × ∇log π, over the sampled moves that led to `leaf`, `depth` moves deep."""
    child, outcome = nodes[leaf], nodes[leaf].value
    for above in range(depth - 1, 0, -1):
        node = nodes[child.parent]
        first, end = node.first_edge, node.first_edge + node.edge_count
        _step_head(
            search,
            edges[first:end],
            space.labels[search.turn ^ above & 1],
            space.heads[slot],
            space.trunks.rows[space.path[above]],
            space.chances[slot, first:end],
            child.edge - first,
            search.learning_rate * (1 - 2 * outcome) / search.policy_temperature,
        )
        child, outcome = node, lambda_return(node.value, outcome, search.td_lambda)
    search.updates += 1


@kernel
def _weigh(edges: np.ndarray, chances: np.ndarray) -> None:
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
    search: Record,
    edges: np.ndarray,
    labels: np.ndarray,
    head: np.ndarray,
    trunk: np.ndarray,
    shifts: np.ndarray,
) -> None:
    channels, scale = np.uint64(search.channels), np.float32(1 / search.policy_temperature)
    for index in range(len(edges)):
        weights, features, bias = _places(search, labels, edges[index].move)
        total = np.float32(0)
        for channel in range(channels):
            total += head[weights + channel] * as_float(trunk[features + channel])
        shifts[index] = (total + head[bias]) * scale


@reordering_kernel
def _step_head(
    search: Record,
    edges: np.ndarray,
    labels: np.ndarray,
    head: np.ndarray,
    trunk: np.ndarray,
    chances: np.ndarray,
    chosen: int,
    step: float,
) -> None:
    channels = np.uint64(search.channels)
    for index in range(len(edges)):
        weights, features, bias = _places(search, labels, edges[index].move)
        change = np.float32(step * ((index == chosen) - chances[index]))
        head[bias] += change
        for channel in range(channels):
            head[weights + channel] += change * as_float(trunk[features + channel])


@kernel
def _places(search: Record, labels: np.ndarray, move: int) -> tuple[np.uint64, ...]:
    """Where a move's weights, its square's features and its bias are.

    Unsigned, or numba checks every index for a negative one and the loops do not vectorise.
    """
    label = np.uint32(labels[move & (len(labels) - 1)])
    plane, square = divmod(label, np.uint32(search.squares))
    channels = np.uint64(search.channels)
    return plane * channels, square * channels, np.uint64(search.planes) * channels + label
