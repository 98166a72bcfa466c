"""Search trees as flat arrays, one row per game. Node 0 is the root."""

from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np

from explore.games.repetition import DRAW, repetition_value
from explore.jit import kernel
from explore.networks.cache import NOT_ENDING, Cache, ring_start
from explore.networks.trunks import Trunks
from explore.search.algorithms import ALGORITHMS
from explore.search.returns import lambda_return
from explore.search.settings import NOISE_KINDS, NoiseSettings, SearchSettings

NO_CHILD = -1
IDLE, RUNNING, FINISHED, OUT_OF_EDGES, PAUSED = range(5)
NO_NOISE, DIRICHLET, SHAPED, DLSHOGI = range(len(NOISE_KINDS))

NODE = np.dtype(
    [
        ("key", np.int64),
        ("value", np.float64),  # first estimate, for the side to move here
        ("total", np.float64),  # of all returns through here, for the same side
        ("visits", np.int32),  # its own evaluation included
        ("parent", np.int32),
        ("edge", np.int32),  # from the parent
        ("first_edge", np.int32),
        ("edge_count", np.int32),  # 0 until a simulation goes past this node
        ("noise_visits", np.int32),
        ("adapted_at", np.int32),  # MCS and PGS: the update as of which its chances are known
        ("settled", np.bool_),  # `value` is final, and nothing lies beyond
    ],
    align=True,
)
EDGE = np.dtype([("move", np.int32), ("prior", np.float32), ("child", np.int32)], align=True)

# A kernel reads each numeric setting by its name. One that is unset is NaN.
_SETTINGS = [
    (field.name, np.int64 if field.type is int else np.float64)
    for field in (*fields(SearchSettings), *fields(NoiseSettings))
    if field.type is not str
]
_OF_PLAYER = [(name, np.int64) for name in ("salt", "noise", "next_update", "first_budget")]
_ALGORITHM = [(f"is_{name}", np.bool_) for name in ALGORITHMS]
_STOPPING = [("stops_as_engine", np.bool_)]
ASKED = (  # what each question sets
    dict.fromkeys(("slot", "seed", "game_seed", "trail_length", "plies_left", "turn"), np.int64)
    | {"root_temperature": np.float64}
    | dict.fromkeys(("skip_forced", "stop_early", "extends"), np.bool_)
)
_COUNTS = (
    "node_count edge_count updates "
    "squares planes channels "  # of the policy head
    "opened"  # the node for which pgs_unfrozen has paused
)
PROGRESS = ASKED | dict.fromkeys(_COUNTS.split(), np.int64)
SEARCH = np.dtype([*_SETTINGS, *_OF_PLAYER, *_ALGORITHM, *_STOPPING, *PROGRESS.items()], align=True)

Struct = Any  # one element of a structured array
Nodes = np.ndarray  # of one tree
Edges = np.ndarray


class Forest(NamedTuple):
    status: np.ndarray
    searches: np.ndarray
    nodes: Nodes
    edges: Edges
    trails: np.ndarray  # position keys: the game so far, then the simulation in progress
    requests: np.ndarray  # for positions that the cache lacks: see `simulation`
    hand_gains: np.ndarray  # see `dlshogi.hand_gains`


class Buffers(NamedTuple):
    """For the searches that sample their moves."""

    heads: np.ndarray  # one for each slot
    trunks: Trunks
    labels: np.ndarray  # the encoder's
    chances: np.ndarray  # of each slot's edges, as of their node's `adapted_at`
    path: np.ndarray  # the trunk's row at each depth of the simulation in progress


@kernel
def add_node(search: Struct, nodes: Nodes, parent: int, edge: int, key: int) -> int:
    index = search.node_count
    search.node_count += 1
    node = nodes[index]
    node.key, node.parent, node.edge = key, parent, edge
    node.total = node.visits = node.edge_count = node.noise_visits = 0
    return index


@kernel
def score_node(node: Struct, entry: Struct, trail: np.ndarray, last: int, plies_left: int) -> None:
    """Give the new node at `trail[last]` its value: by the rules, or else by the network."""
    node.settled = True
    if entry.ends_in != NOT_ENDING:
        node.value = entry.value if entry.ends_in <= plies_left else DRAW
        return
    # Whoever is content to repeat once is content to repeat three times.
    for earlier in range(last - 4, -1, -2):
        if trail[earlier] == node.key:
            node.value = repetition_value(trail, earlier, last)
            return
    node.settled = plies_left <= 0
    node.value = DRAW if node.settled else entry.value


@kernel
def open_node(
    search: Struct, node: Struct, edges: Edges, cache: Cache, index: int, temperature: float
) -> None:
    """Copy a node's moves out of the cache, with softmax(logits / temperature) as priors."""
    count, start = cache.entries[index].move_count, ring_start(cache, index)
    node.adapted_at = -1
    node.first_edge, node.edge_count = search.edge_count, count
    search.edge_count += count
    largest = -np.inf
    for step in range(count):
        largest = max(largest, cache.ring[start + step].logit)
    total = 0.0
    for step in range(count):
        scored, edge = cache.ring[start + step], edges[node.first_edge + step]
        edge.move, edge.child = scored.move, NO_CHILD
        edge.prior = np.exp((scored.logit - largest) / temperature)
        total += edge.prior
    for step in range(count):
        edges[node.first_edge + step].prior /= total


@kernel
def back_up(nodes: Nodes, leaf: int, td_lambda: float) -> None:
    """Credit each node up to the root with its λ-return."""
    index, outcome = leaf, nodes[leaf].value
    while True:
        node = nodes[index]
        node.visits += 1
        node.total += outcome
        if index == 0:
            return
        index = node.parent
        outcome = lambda_return(nodes[index].value, outcome, td_lambda)


@kernel
def move_value(child: Struct) -> float:
    """Q: the mean return of the move into `child`, for the side that makes it."""
    return 1 - child.total / child.visits


@kernel
def visits_of(nodes: Nodes, edge: Struct) -> int:
    return 0 if edge.child == NO_CHILD else nodes[edge.child].visits


@kernel
def proof_of(nodes: Nodes, edge: Struct) -> int:
    """1 for a move that is known to win, -1 for one that is known to lose, and else 0."""
    if edge.child == NO_CHILD or not nodes[edge.child].settled:
        return 0
    value = nodes[edge.child].value
    return 1 if value == 0 else -1 if value == 1 else 0
