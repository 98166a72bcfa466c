"""PUCT as on paper: one object a node, no cache, no early stop, one game at a time."""

import math

import cshogi
import numpy as np
import torch
from cshogi import dlshogi
from helpers import network


def features(board, scalar_planes=57):
    first, second = np.zeros((62, 9, 9), np.float32), np.zeros((scalar_planes, 9, 9), np.float32)
    dlshogi.make_input_features(board, first, second)
    return first, second


def evaluate(board):
    first, second = map(torch.from_numpy, features(board))
    planes = first.permute(1, 2, 0).byte().repeat(16, 1, 1, 1)
    with torch.inference_mode():
        logits, values = network()(planes, second[:, 0, 0].byte().repeat(16, 1))
    moves = list(board.legal_moves)
    labels = [dlshogi.make_move_label(move, board.turn) for move in moves]
    return moves, logits[0].numpy()[labels], float(values[0])


def exact_value(board, plies_left, mate_depth):
    if board.is_game_over():
        return 0.0
    if board.is_nyugyoku():
        return 1.0 if plies_left >= 1 else 0.5
    if mate_depth and cshogi.Board(board.sfen()).mate_move(mate_depth):
        return 1.0 if plies_left >= mate_depth else 0.5
    repetitions = {cshogi.REPETITION_DRAW: 0.5, cshogi.REPETITION_WIN: 1, cshogi.REPETITION_LOSE: 0}
    return repetitions.get(board.is_draw(), 0.5 if plies_left <= 0 else None)


class Node:
    def __init__(self, board, settings, exact):
        self.children, self.visits, self.total, self.value = {}, 0, 0.0, exact
        self.terminal = exact is not None
        if not self.terminal:
            self.moves, logits, self.value = evaluate(board)
            weights = np.exp((logits - logits.max()).astype(float) / settings.policy_temperature)
            self.priors = (weights / weights.sum()).tolist()

    def count(self, move):
        return self.children[move].visits if move in self.children else 0

    def q(self, move, unvisited):
        child = self.children.get(move)
        return 1 - child.total / child.visits if child else unvisited


def simulate(node, board, settings, plies_left, at_root):
    outcome = node.value
    if node.visits and not node.terminal:
        n = node.visits - 1
        c = settings.c_init + math.log((n + settings.c_base + 1) / settings.c_base)
        priors = dict(zip(node.moves, node.priors, strict=True))
        reduction = settings.fpu_reduction_root if at_root else settings.fpu_reduction
        explored = sum(priors[move] for move in node.children)
        urgency = max(0, node.total / node.visits - reduction * math.sqrt(explored))
        move = max(
            node.moves,
            key=lambda m: (
                node.q(m, urgency) + c * priors[m] * math.sqrt(n or 1) / (1 + node.count(m))
            ),
        )
        board.push(move)
        if move not in node.children:
            exact = exact_value(board, plies_left - 1, settings.mate_depth)
            node.children[move] = Node(board, settings, exact)
        below = simulate(node.children[move], board, settings, plies_left - 1, False)
        board.pop()
        outcome = (1 - settings.td_lambda) * node.value + settings.td_lambda * (1 - below)
    node.visits += 1
    node.total += outcome
    return outcome


def search(board, settings, plies_left, root_priors=None):
    root = Node(board, settings, None)
    root.priors = root_priors or root.priors
    for _ in range(settings.simulations + 1):
        simulate(root, board, settings, plies_left, True)
    return root


def best_move(root):
    priors = dict(zip(root.moves, root.priors, strict=True))
    return max(root.moves, key=lambda m: (root.count(m), root.q(m, 0), priors[m]))
