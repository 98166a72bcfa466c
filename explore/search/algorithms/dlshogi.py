"""PUCT by dlshogi's rules: its moves, its proofs, and when it stops.

A node is proved once it is settled at 1 or 0, a win or a loss for the side to move there.
`puct.select` has the rest: first-play urgency, and what proofs do to the choice.
"""

import functools
import itertools

import cshogi
import numpy as np

from explore.games.protocol import CODE_MASK, Line
from explore.games.shogi.rules import ShogiPosition
from explore.jit import kernel
from explore.search.algorithms.puct import Puct, leading_visits
from explore.search.tree import Edges, Nodes, Struct, proof_of, visits_of

CLOSE = 1.2  # a search is extended while the leader has under this many times the second's visits
MOST_GROWTH = 2  # and while its budget is under this many times the first
LOOK_BACK = 16  # plies in which the same board with other hands is noticed
MOST_GAINED = 4  # pieces that can change hands in those plies, with the board as it was
KEY_BITS = (1 << 63) - 1
# cshogi's move: the destination in 7 bits, then the origin, the promotion bit and the piece.
SQUARE_MASK, PROMOTION, PIECE_SHIFT = 127, 1 << 14, 16
ALWAYS_PROMOTED = cshogi.PAWN, cshogi.BISHOP, cshogi.ROOK
LANCE, SECOND_RANKS = cshogi.LANCE, (1, 7)


class Dlshogi(Puct):
    reads = (*Puct.reads, "dlshogi")  # type: ignore[assignment]
    stops_early = False  # by a rule of its own, also where visits are wanted
    like_dlshogi = True

    @property
    def most_simulations(self) -> int:
        """An odd budget grows past the limit, and a tie takes one more visit."""
        return MOST_GROWTH * self.search.simulations + self.search.simulations // 2 + 1


@functools.cache
def hand_gains() -> np.ndarray:
    """What a position's key grows by when pieces pass from White's hand to Black's, sorted.

    A key is a sum with a term for each piece in hand, so this is the same for every board.
    """

    def key(hand: str) -> int:
        return ShogiPosition(Line(f"4k4/9/9/9/9/9/9/9/4K4 b {hand} 1")).key()

    one = [0, *(key(piece) - key(piece.lower()) for piece in "PLNSGBR")]
    gains = {sum(x) & KEY_BITS for x in itertools.combinations_with_replacement(one, MOST_GAINED)}
    return np.array(sorted(gains - {0}), np.int64)


@kernel
def compare_hands(
    leaf: Struct, trail: np.ndarray, last: int, mover: int, gains: np.ndarray
) -> None:
    """A board that comes back with a better hand counts as won, and with a worse one as lost."""
    for earlier in range(last - 4, max(last - LOOK_BACK, 0) - 1, -2):
        for side in range(2):
            gain = (1 - 2 * side) * (trail[last] - trail[earlier]) & KEY_BITS
            low, high = 0, len(gains) - 1
            while low < high:  # numba takes seconds to compile np.searchsorted
                middle = (low + high) // 2
                low, high = (middle + 1, high) if gains[middle] < gain else (low, middle)
            if gains[low] == gain:
                leaf.settled, leaf.value = True, side == mover
                return


@kernel
def drop_idle_moves(search: Struct, node: Struct, edges: Edges) -> None:
    """From the node opened last. dlshogi never declines a promotion that can only help."""
    first, end, kept, total = node.first_edge, node.first_edge + node.edge_count, 0, 0.0
    for index in range(first, end):
        move = edges[index].move
        piece, rank = move >> PIECE_SHIFT & 15, (move & SQUARE_MASK) % 9
        always_gains = piece in ALWAYS_PROMOTED or (piece == LANCE and rank in SECOND_RANKS)
        if always_gains and not move & PROMOTION:
            for other in range(first, end):
                if edges[other].move & CODE_MASK == (move | PROMOTION) & CODE_MASK:
                    edges[index].prior = -1
    for index in range(first, end):
        if edges[index].prior >= 0:
            total += edges[index].prior
            edges[first + kept] = edges[index]
            kept += 1
    for index in range(first, first + kept):
        edges[index].prior = edges[index].prior / total if total else 1 / kept
    node.edge_count, search.edge_count = kept, first + kept


@kernel
def pass_proof_up(nodes: Nodes, node: Struct) -> None:
    """On choosing a settled node. A lost move is chosen only when every move is lost."""
    if node.parent and (node.value == 0 or node.value == 1):
        nodes[node.parent].settled, nodes[node.parent].value = True, 1 - node.value


@kernel
def should_stop(search: Struct, nodes: Nodes, edges: Edges) -> bool:
    remaining = search.simulations - (nodes[0].visits - 1)
    if search.stops_as_engine:  # it stops only once it is past its playouts
        return remaining < 0
    most, second, leader = leading_visits(nodes, edges)
    return most - second > remaining or proof_of(nodes, edges[leader]) > 0 or not search.simulations


@kernel
def extend(search: Struct, nodes: Nodes, edges: Edges) -> bool:
    """Give a search that has stopped half of its first budget more, if the race is close."""
    most, second, leader = leading_visits(nodes, edges)
    budget = search.first_budget
    has_room = 1 < budget <= search.simulations < MOST_GROWTH * budget
    if search.stops_as_engine or not (search.extends and has_room and most < CLOSE * second):
        return False
    if proof_of(nodes, edges[leader]) > 0:
        return False
    search.simulations += budget // 2
    return True


@kernel
def best_move(nodes: Nodes, edges: Edges, proofs: np.ndarray) -> int:
    """By proof and then by visits; the first of equals. It fills in `proofs`."""
    top = 0
    for index in range(nodes[0].edge_count):
        proofs[index] = proof_of(nodes, edges[index])
        visits, top_visits = visits_of(nodes, edges[index]), visits_of(nodes, edges[top])
        if (proofs[index], visits) > (proofs[top], top_visits):
            top = index
    return top
