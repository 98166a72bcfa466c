"""The simulation policy of MCS and Policy Gradient Search (Anthony et al. 2019).

A policy head is a 1×1 convolution and a bias for each label, so a logit is W[k]·h[q] + b[label],
where h is the trunk's output at square q and label = k × squares + q. A `head` here holds only
how far W and then b have moved, so an untouched one leaves the network's own policy exactly as is.
"""

from typing import NamedTuple

import numpy as np

from explore.jit import kernel, mix, reordering_kernel, uniform
from explore.networks.trunks import Trunks
from explore.search.returns import lambda_return
from explore.search.tree import Record

LEAST_PRIOR = 1e-30  # so that some move keeps a chance, however far the head has moved


class Workspace(NamedTuple):
    heads: np.ndarray  # one for each slot
    trunks: Trunks
    labels: np.ndarray  # the encoder's
    # For the simulation in progress: each edge's chance, and the trunk's row at each depth.
    chances: np.ndarray
    path: np.ndarray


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
    first, end = nodes[index].first_edge, nodes[index].first_edge + nodes[index].edge_count
    chances, total = space.chances, 0.0
    if search.adapts_head:
        head, trunk, largest = space.heads[slot], space.trunks.rows[space.path[depth]], -np.inf
        for edge in range(first, end):
            weights, features, bias = _places(search, space, depth, edges[edge].move)
            shift = _dot(head[weights:], trunk[features:], search.channels) + head[bias]
            chances[edge] = shift / search.policy_temperature
            largest = max(largest, chances[edge])
        for edge in range(first, end):
            chances[edge] = np.exp(chances[edge] - largest)
    for edge in range(first, end):
        factor = chances[edge] if search.adapts_head else 1.0
        chances[edge] = factor * (edges[edge].prior + LEAST_PRIOR)
        total += chances[edge]

    left, chosen = uniform(mix(search.seed, -1 - nodes[0].visits), depth), first
    for edge in range(first, end):
        chances[edge] /= total
        if left > 0:
            left, chosen = left - chances[edge], edge
    return chosen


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
    head, child, outcome = space.heads[slot], nodes[leaf], nodes[leaf].value
    for above in range(depth - 1, 0, -1):
        node, trunk = nodes[child.parent], space.trunks.rows[space.path[above]]
        step = search.learning_rate * (1 - 2 * outcome) / search.policy_temperature
        for edge in range(node.first_edge, node.first_edge + node.edge_count):
            change = np.float32(step * ((edge == child.edge) - space.chances[edge]))
            weights, features, bias = _places(search, space, above, edges[edge].move)
            head[bias] += change
            _add_scaled(head[weights:], trunk[features:], change, search.channels)
        child, outcome = node, lambda_return(node.value, outcome, search.td_lambda)


@kernel
def _places(search: Record, space: Workspace, depth: int, move: int) -> tuple[int, int, int]:
    """Where a move's weights, its square's features and its bias begin."""
    label = space.labels[search.turn ^ depth & 1, move & (space.labels.shape[1] - 1)]
    plane = np.uint32(label) // np.uint32(search.squares)
    square = label - plane * search.squares
    return (
        plane * search.channels,
        square * search.channels,
        search.planes * search.channels + label,
    )


@reordering_kernel
def _dot(weights: np.ndarray, features: np.ndarray, count: int) -> float:
    total = np.float32(0)
    for index in range(count):
        total += weights[index] * features[index]
    return float(total)


@reordering_kernel
def _add_scaled(weights: np.ndarray, features: np.ndarray, scale: np.float32, count: int) -> None:
    for index in range(count):
        weights[index] += scale * features[index]
