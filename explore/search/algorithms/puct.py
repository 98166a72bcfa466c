"""PUCT, with dlshogi's growing constant and first-play urgency."""

import numpy as np

from explore.jit import as_bool, as_int, kernel, uniform
from explore.search.algorithms.base import Algorithm
from explore.search.tree import (
    DLSHOGI,
    NO_CHILD,
    Edges,
    Nodes,
    Struct,
    move_value,
    proof_of,
    visits_of,
)


class Puct(Algorithm):
    reads = ("network", "search", "puct_root", "puct_below_root", "noise", "temperature", "visits")
    stops_early = True


@kernel
def select(search: Struct, nodes: Nodes, edges: Edges, index: int, boost_chance: float) -> int:
    """The edge with the best Q + c·P·√N / (1 + n); the first of equals.

    With `boost_chance`, each move may have (P + 1) / 2 for its prior: dlshogi's root noise.
    """
    node = nodes[index]
    first, end = node.first_edge, node.first_edge + node.edge_count
    visits = node.visits - 1
    weight, reduction = _prior_weight(search, visits, index == 0), search.fpu_reduction
    forcing, is_dlshogi = 0.0, search.is_dlshogi
    if index == 0:
        reduction, forcing = search.fpu_reduction_root, search.forced_playouts * visits

    # Unvisited moves share one Q, so only the likeliest of them can win.
    best, best_score, fresh, fresh_prior, visited_prior = -1, -np.inf, -1, -1.0, 0.0
    for edge_index in range(first, end):
        edge = edges[edge_index]
        prior = float(edge.prior)
        if boost_chance and uniform(search.seed, visits * end + edge_index) < boost_chance:
            prior = (prior + 1) / 2
        if edge.child == NO_CHILD:
            if prior > fresh_prior:
                fresh, fresh_prior = edge_index, prior
            continue
        child = nodes[edge.child]
        if is_dlshogi:
            visited_prior += edge.prior * child.visits  # it counts a move at every visit
            proof = proof_of(nodes, edge)
            if proof > 0:
                return edge_index
            if proof:
                continue
        else:
            visited_prior += edge.prior
        if child.visits * child.visits < forcing * edge.prior:
            return edge_index
        score = move_value(child) + weight * prior / (1 + child.visits)
        if score > best_score:
            best, best_score = edge_index, score
    if fresh < 0:
        return max(best, first)  # no move is best if all are proved to lose
    mean = node.total / node.visits
    if is_dlshogi:  # without the node's own value
        mean = (node.total - node.value) / max(visits, 1)
    urgency = max(0.0, mean - reduction * np.sqrt(visited_prior))
    score = urgency + weight * fresh_prior
    return fresh if score > best_score or (score == best_score and fresh < best) else best


@kernel
def _prior_weight(search: Struct, visits: int, at_root: bool) -> float:
    c_init, c_base = search.c_init, search.c_base
    if at_root:
        c_init, c_base = search.c_init_root, search.c_base_root
    return (c_init + np.log((visits + c_base + 1) / c_base)) * np.sqrt(max(visits, 1))


@kernel
def prune_forced(
    search: Struct, priors: np.ndarray, values: np.ndarray, top: int, targets: np.ndarray
) -> None:
    """Takes back the forced visits that PUCT would not have given, as KataGo does."""
    visits = int(targets.sum())
    weight = _prior_weight(search, visits, as_bool(True))
    best = values[top] + weight * priors[top] / (1 + targets[top])
    for index in range(len(targets)):
        if index == top:
            continue
        before = left = targets[index]
        forced = np.sqrt(search.forced_playouts * priors[index] * visits)
        while left > 1 and before - left + 1 <= forced:
            if values[index] + weight * priors[index] / left > best:
                break
            left -= 1
        targets[index] = left if left > 1 else 0


@kernel
def leading_visits(nodes: Nodes, edges: Edges) -> tuple[int, int, int]:
    """The two largest counts at the root, and the first move that has the largest."""
    most = second = leader = 0
    for index in range(nodes[0].edge_count):
        visits = visits_of(nodes, edges[index])
        if visits > most:
            leader = index
        most, second = max(most, visits), max(second, min(most, visits))
    return most, second, leader


@kernel
def leader_is_safe(search: Struct, nodes: Nodes, edges: Edges) -> bool:
    """Whether the most visited root move stays so, wherever the remaining simulations go."""
    remaining = search.simulations - (nodes[0].visits - 1)
    if 2 * remaining > search.simulations + 1:
        return False
    most, second, _ = leading_visits(nodes, edges)
    lead = most - second
    if lead > remaining or lead < max(1, remaining - 1):
        return lead > remaining
    # Where the next visit goes is known without its value, and that may be enough.
    boost_chance = search.probability if search.noise == DLSHOGI else 0.0
    visits = visits_of(nodes, edges[select(search, nodes, edges, as_int(0), boost_chance)])
    return visits == most or most - max(second, visits + 1) > remaining - 1


@kernel
def most_visited(priors: np.ndarray, visits: np.ndarray, values: np.ndarray) -> int:
    """Ties go to the better value, then to the larger prior."""
    top = 0
    for index in range(1, len(visits)):
        if (visits[index], values[index], priors[index]) > (visits[top], values[top], priors[top]):
            top = index
    return top
