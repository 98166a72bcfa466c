"""Runs simulations for as long as the cache knows the positions that they reach.

A simulation that meets an unknown position leaves no trace but a request, and is run again once
the cache has the answer. So neither batching nor eviction can change a search.

`requests[0]` is the length in use. A request is: slot, link name, move count, moves from the root.
"""

import numpy as np

from explore.jit import as_bool, as_int, borrowing_kernel, kernel, mix
from explore.networks.cache import NOT_ENDING, Cache, find, follow
from explore.networks.trunks import find_trunk
from explore.search import noise, tree
from explore.search.algorithms import dlshogi, gumbel, pgs, puct
from explore.search.tree import NO_CHILD, RUNNING, Buffers, Edges, Forest, Nodes, Struct

# A simulation that cannot go on says so with the status that its search should take.
SIMULATED, BLOCKED = -1, RUNNING
NO_MOVE = -1
# A newly tried move is usually a little worse than its parent's mean.
GUESS_PENALTY = 0.05


@borrowing_kernel
def advance(forest: Forest, cache: Cache, buffers: Buffers, lane: int, lanes: int) -> None:
    """Take each running search in one lane as far as it can go."""
    forest.requests[0] = 1
    for slot in range(lane, len(forest.status), lanes):
        if forest.status[slot] != RUNNING:
            continue
        search, nodes, edges = forest.searches[slot], forest.nodes[slot], forest.edges[slot]
        if search.node_count == 0 and not _plant(forest, slot, cache):
            continue
        outcome = SIMULATED
        while outcome == SIMULATED:
            if _is_finished(search, nodes, edges):
                if not (search.is_dlshogi and dlshogi.extend(search, nodes, edges)):
                    break
            elif search.is_pgs_unfrozen and nodes[0].visits > search.next_update:
                outcome = tree.PAUSED
            else:
                outcome = _simulate(forest, slot, cache, buffers, as_bool(False))
        forest.status[slot] = tree.FINISHED if outcome == SIMULATED else outcome


@kernel
def look_ahead(
    forest: Forest, cache: Cache, buffers: Buffers, slots: np.ndarray, wanted: int
) -> None:
    """Request about `wanted` positions that these blocked searches will probably need next.

    Each search goes on with guessed values and is then put back as it was.
    """
    requests = forest.requests
    requests[0] = 1
    for number, slot in enumerate(slots):
        search, nodes, edges = forest.searches[slot], forest.nodes[slot], forest.edges[slot]
        node_count, edge_count = search.node_count, search.edge_count
        if node_count == 0 or wanted <= 0:
            continue
        share = -(-wanted // (len(slots) - number))
        saved = nodes[:node_count].copy()
        for attempt in range(2 + 3 * share):
            if share == 0 or _is_finished(search, nodes, edges):
                break
            before = requests[0]
            outcome = _simulate(forest, slot, cache, buffers, as_bool(True))
            if attempt == 0:
                requests[0] = before  # that was the position it is blocked on
            elif requests[0] > before:
                share, wanted = share - 1, wanted - 1
            if outcome != SIMULATED:
                break
        for index in range(node_count, search.node_count):
            edges[nodes[index].edge].child = NO_CHILD
        for index in range(node_count):
            nodes[index] = saved[index]
        search.node_count, search.edge_count = node_count, edge_count


@borrowing_kernel
def read_root(forest: Forest, slot: int, table: np.ndarray) -> tuple[int, float]:
    """Fill a table of zeros with the rows of a SearchResult. Returns its top move and its value."""
    search, nodes, edges = forest.searches[slot], forest.nodes[slot], forest.edges[slot]
    for index in range(nodes[0].edge_count):
        edge = edges[index]
        table[0, index], table[1, index] = edge.move, edge.prior
        if edge.child != NO_CHILD:
            child = nodes[edge.child]
            table[2, index], table[3, index] = child.visits, tree.move_value(child)
            table[4, index] = child.noise_visits
            table[5, index] = child.visits - child.noise_visits
    top = puct.most_visited(table[1], table[2], table[3])
    if search.is_gumbel:
        gumbel.improve_policy(search, table[1], table[2], table[3], nodes[0].value, table[5])
    elif not table[5].any():
        for index in range(nodes[0].edge_count):
            table[5, index] = table[1, index]
    elif search.forced_playouts and table[5, top]:
        puct.prune_forced(search, table[1], table[3], top, table[5])
    if nodes[0].visits == 1:
        return top, nodes[0].value
    if search.is_dlshogi:
        top = dlshogi.best_move(nodes, edges, table[6])
        if table[6, top]:
            return top, (1 + table[6, top]) / 2
        if not table[2, top]:  # every move that was tried loses
            return top, nodes[0].value
    if search.is_gumbel:
        top = gumbel.best_with_visits(search, nodes, edges, int(table[2, top]))
    return top, table[3, top]


@borrowing_kernel
def _plant(forest: Forest, slot: int, cache: Cache) -> bool:
    search, nodes, edges = forest.searches[slot], forest.nodes[slot], forest.edges[slot]
    key = forest.trails[slot, search.trail_length - 1]
    index = find(cache, key ^ search.salt)
    zero = as_int(0)
    if index < 0:
        _request(forest, slot, zero, zero, as_int(NO_MOVE))
        return False
    root = nodes[tree.add_node(search, nodes, zero, zero, key)]
    root.value = root.total = cache.entries[index].value
    root.visits = 1
    root.settled = cache.entries[index].ends_in != NOT_ENDING
    if not root.settled:
        temperature = search.policy_temperature * search.root_temperature
        tree.open_node(search, root, edges, cache, index, temperature)
        if search.is_dlshogi:
            dlshogi.drop_idle_moves(search, root, edges)
        if search.is_gumbel:
            gumbel.perturb_root(search, edges, root.edge_count)
        else:
            noise.perturb_root(search, edges, root.edge_count)
    return True


@borrowing_kernel
def _is_finished(search: Struct, nodes: Nodes, edges: Edges) -> bool:
    root = nodes[0]
    if root.settled or (search.skip_forced and root.edge_count == 1):
        return True
    if search.is_dlshogi:
        return dlshogi.should_stop(search, nodes, edges)
    return root.visits > search.simulations or (
        search.stop_early and puct.leader_is_safe(search, nodes, edges)
    )


@borrowing_kernel
def _simulate(forest: Forest, slot: int, cache: Cache, buffers: Buffers, guess: bool) -> int:
    search, nodes, edges = forest.searches[slot], forest.nodes[slot], forest.edges[slot]
    trail = forest.trails[slot]
    index = depth = as_int(0)
    if search.is_gumbel:
        edge_index = root_edge = noiseless_edge = gumbel.select(search, nodes, edges)
    else:
        edge_index = root_edge = noiseless_edge = puct.select(search, nodes, edges, index, 0.0)
        if search.noise == tree.DLSHOGI:
            edge_index = root_edge = puct.select(search, nodes, edges, index, search.probability)

    while edges[edge_index].child != NO_CHILD:
        index, depth = edges[edge_index].child, depth + 1
        node = nodes[index]
        if node.settled:
            if search.is_dlshogi:
                dlshogi.pass_proof_up(nodes, node)
            break
        trail[search.trail_length - 1 + depth] = node.key
        if node.edge_count == 0:
            entry = find(cache, node.key ^ search.salt)
            if entry < 0:
                _request(forest, slot, index, depth, as_int(NO_MOVE))
                return BLOCKED
            if search.edge_count + cache.entries[entry].move_count > len(edges):
                return tree.OUT_OF_EDGES
            tree.open_node(search, node, edges, cache, entry, search.policy_temperature)
            if search.is_dlshogi:
                dlshogi.drop_idle_moves(search, node, edges)
            if search.is_pgs_unfrozen and not guess:
                search.opened = index
                return tree.PAUSED
        if search.is_pgs:
            buffers.path[depth] = find_trunk(buffers.trunks, node.key ^ search.salt)
            if buffers.path[depth] < 0:
                _request(forest, slot, index, depth, as_int(NO_MOVE))
                return BLOCKED
        if search.is_mcs or search.is_pgs or search.is_pgs_unfrozen:
            edge_index = pgs.sample(search, nodes, edges, index, depth, buffers)
        else:
            edge_index = puct.select(search, nodes, edges, index, 0.0)
    else:
        parent, edge = nodes[index], edges[edge_index]
        key = follow(cache.links, mix(parent.key, edge.move))
        entry = find(cache, key ^ search.salt) if key else -1
        if entry < 0:
            _request(forest, slot, index, depth, as_int(edge.move))
            if not guess:
                return BLOCKED
        index = edge.child = tree.add_node(search, nodes, index, edge_index, key)
        leaf = nodes[index]
        if entry < 0:
            leaf.value, leaf.settled = 1 - parent.total / parent.visits + GUESS_PENALTY, True
        else:
            last = search.trail_length + depth
            trail[last] = key
            tree.score_node(leaf, cache.entries[entry], trail, last, search.plies_left - depth - 1)
            if search.is_dlshogi and not leaf.settled:
                mover = (search.turn + depth + 1) % 2
                dlshogi.compare_hands(leaf, trail, last, mover, forest.hand_gains)
        depth += 1

    if search.is_pgs and not guess:
        pgs.reinforce(search, nodes, edges, index, depth, buffers)
    tree.back_up(nodes, index, search.td_lambda)
    nodes[edges[root_edge].child].noise_visits += root_edge != noiseless_edge
    return SIMULATED


@borrowing_kernel
def _request(forest: Forest, slot: int, index: int, depth: int, move: int) -> None:
    """Ask for node `index`, which is `depth` moves deep, or for the position one `move` past it."""
    nodes, edges, requests = forest.nodes[slot], forest.edges[slot], forest.requests
    start, length = requests[0], depth + (move != NO_MOVE)
    if start + 3 + length > len(requests):
        return  # it will ask again
    requests[0] = start + 3 + length
    requests[start], requests[start + 1], requests[start + 2] = slot, 0, length
    if move != NO_MOVE:
        requests[start + 1], requests[start + 3 + depth] = mix(nodes[index].key, move), move
    for step in range(depth - 1, -1, -1):
        requests[start + 3 + step] = edges[nodes[index].edge].move
        index = nodes[index].parent
