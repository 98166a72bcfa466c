"""Nodes a second of the alpha-beta player, against a bare one that counts material only.

The bare search has the same moves, order and quiescence. It keeps no principal variation, and knows
nothing of kings, repetition or declarations.
"""

import math
import random
import time

import cshogi
import numpy as np
from harness import show

from explore.linear.search import Negamax
from explore.linear.weights import SIZE, Weights

VALUES = (0, 1, 3, 4, 5, 8, 10, 6, 0, 7, 6, 6, 6, 10, 12, 0)
# By a move's top bits: promotion, the piece that moves, and the one that it takes.
GAINS = [
    VALUES[key >> 6]
    + VALUES[key >> 6 & 7]
    + (key & 1) * (VALUES[key >> 2 & 7 | 8] - VALUES[key >> 2 & 7])
    for key in range(1 << 10)
]
QUIESCENCE = 2


def by_gain(move):
    return -GAINS[move >> 14]


def bare_nodes(board, depth):
    nodes = 0

    def search(material, depth, alpha, beta):
        nonlocal nodes
        nodes += 1
        if depth > 0 or board.is_check():
            moves = list(board.legal_moves)
            if not moves or depth <= -QUIESCENCE:
                return material if moves else -1e8
        elif material >= beta or depth <= -QUIESCENCE:
            return material
        else:
            alpha = max(alpha, material)
            moves = [move for move in board.legal_moves if move >> 20]
        moves.sort(key=by_gain)
        for move in moves:
            board.push(move)
            value = -search(-material - GAINS[move >> 14], depth - 1, -beta, -alpha)
            board.pop()
            if value >= beta:
                return value
            alpha = max(alpha, value)
        return alpha

    for move in list(board.legal_moves):
        board.push(move)
        search(-GAINS[move >> 14], depth - 1, -math.inf, math.inf)
        board.pop()
    return nodes


def own_nodes(board, depth, weights):
    search = Negamax(board, weights, QUIESCENCE)
    for move in list(board.legal_moves):
        search.value_of(move, depth)
    return search.nodes


def positions(count):
    """From random games, at plies 10 to 120."""
    rng = random.Random(1)
    while count:
        board = cshogi.Board()
        for _ in range(rng.randrange(10, 120)):
            if moves := list(board.legal_moves):
                board.push(rng.choice(moves))
        if not board.is_game_over():
            count -= 1
            yield board


def alphabeta(_):
    noise = np.random.default_rng(0).normal(0, 0.05, SIZE)
    weights = Weights.of("", Weights.find("textbook").vector + noise)
    searches = bare_nodes, lambda board, depth: own_nodes(board, depth, weights)
    own_nodes(next(positions(1)), 1, weights)  # compiles
    for depth, count in ((1, 1000), (2, 100), (3, 30)):
        totals = np.zeros((2, 2))
        for board in positions(count):  # in turns, since a shared machine's speed drifts
            for total, search in zip(totals, searches, strict=True):
                start = time.process_time()
                total += search(board, depth), time.process_time() - start
        bare, own = totals[:, 0] / totals[:, 1]
        show(
            f"depth {depth}",
            f"{own / bare:.0%}: {own:,.0f} nodes/s, bare {bare:,.0f}/s; "
            f"{1000 * totals[1, 1] / count:.1f} ms a move",
            "50% or more",
        )
