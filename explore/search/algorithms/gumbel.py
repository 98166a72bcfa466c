"""The Gumbel root with sequential halving (Danihelka et al., ICLR 2022).

The root's priors hold softmax(logits + Gumbel noise), so their logarithm is the paper's g + logits.
"""

import numpy as np

from explore.jit import kernel, uniform
from explore.search.algorithms.base import Algorithm
from explore.search.noise import root_priors, softmax
from explore.search.tree import Edges, Nodes, Struct, move_value, visits_of


class Gumbel(Algorithm):
    reads = ("network", "search", "gumbel", "puct_below_root", "temperature", "visits")

    @property
    def deterministic(self) -> bool:
        return self.search.gumbel_scale == 0 and not self.temperature.active


@kernel
def gumbel_priors(priors: np.ndarray, scale: float, seed: int) -> np.ndarray:
    logs = np.empty(len(priors))
    for index, prior in enumerate(priors):
        logs[index] = np.log(prior + 1e-300) - scale * np.log(-np.log(uniform(seed, index)))
    return softmax(logs)


@kernel
def perturb_root(search: Struct, edges: Edges, count: int) -> None:
    priors = gumbel_priors(root_priors(edges, count), search.gumbel_scale, search.seed)
    for index in range(count):
        edges[index].prior = priors[index]


@kernel
def visits_due(simulation: int, budget: int, considered: int) -> int:
    """How many visits the move that gets this simulation has had before it."""
    phases = max(1, int(np.ceil(np.log2(considered))))
    survivors, visits = considered, 0
    while True:
        rounds = max(1, budget // (phases * survivors))
        if simulation < rounds * survivors:
            return visits + simulation // survivors
        simulation -= rounds * survivors
        visits += rounds
        survivors = min(considered, max(2, survivors // 2))


@kernel
def select(search: Struct, nodes: Nodes, edges: Edges) -> int:
    considered = min(search.considered_moves, nodes[0].edge_count)
    due = visits_due(nodes[0].visits - 1, search.simulations, considered)
    return best_with_visits(search, nodes, edges, due)


@kernel
def best_with_visits(search: Struct, nodes: Nodes, edges: Edges, wanted: int) -> int:
    """Among root moves with exactly `wanted` visits, the best by g + logit + σ(q)."""
    most = 0
    for index in range(nodes[0].edge_count):
        most = max(most, visits_of(nodes, edges[index]))
    value_weight = (search.c_visit + most) * search.c_scale
    best, best_score = -1, -np.inf
    for index in range(nodes[0].edge_count):
        edge = edges[index]
        if wanted != visits_of(nodes, edge):
            continue
        score = float(edge.prior)  # unvisited moves need no logarithm to be put in order
        if wanted:
            score = np.log(edge.prior + 1e-300) + value_weight * move_value(nodes[edge.child])
        if score > best_score:
            best, best_score = index, score
    return best


@kernel
def improve_policy(
    search: Struct,
    priors: np.ndarray,
    visits: np.ndarray,
    values: np.ndarray,
    root_value: float,
    target: np.ndarray,
) -> None:
    """softmax(logits + σ(Q)), where an unvisited move's Q mixes the root's value with the rest."""
    policy = gumbel_priors(priors, -search.gumbel_scale, search.seed)  # takes the noise out again
    total, most, visited, weighted = 0.0, 0.0, 1e-300, 0.0
    for index in range(len(policy)):
        if visits[index]:
            total, most = total + visits[index], max(most, visits[index])
            visited, weighted = visited + policy[index], weighted + policy[index] * values[index]
    mixed = (root_value + total * weighted / visited) / (1 + total)
    for index in range(len(policy)):
        value = values[index] if visits[index] else mixed
        sigma = (search.c_visit + most) * search.c_scale * value
        target[index] = np.log(policy[index] + 1e-300) + sigma
    softmax(target)
