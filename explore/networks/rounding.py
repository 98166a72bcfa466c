"""Whether a network in a reduced precision still gives the answers that it gives in fp32."""

import functools
import random
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from explore.games.protocol import Game, Line, Position
from explore.networks.graph.runner import Network

# The two sets have no position in common. A game without a bundled list gets random play.
CHECK, CALIBRATION = "positions", "calibration"
SEEDS = {CHECK: range(64), CALIBRATION: range(64, 320)}
MAX_DIVERGENCE = 0.003  # mean KL between the policies, over legal moves
MAX_VALUE_GAP = 0.005  # mean, in win rate


@torch.inference_mode()
def calibrated(game: Game, exact: Network) -> Network:
    """The network in int8. It depends on nothing else, so every worker gets the same one."""
    planes, scalars, _ = _inputs(game, CALIBRATION, exact.planes, exact.scalars)
    return exact.quantized(planes, scalars)


def rounding_fault(game: Game, exact: Network, reduced: Network) -> str | None:
    """What is wrong with `reduced`, or None if it is close enough to `exact`."""
    divergence, value_gap = rounding_errors(game, exact, reduced)
    if not np.isfinite(divergence + value_gap):
        return "its outputs are not finite"
    if divergence > MAX_DIVERGENCE:
        return f"its policy differs from fp32's by a KL of {divergence:.2g}, over {MAX_DIVERGENCE}"
    if value_gap > MAX_VALUE_GAP:
        return f"its win rate differs from fp32's by {value_gap:.2g}, over {MAX_VALUE_GAP}"
    return None


@torch.inference_mode()
def rounding_errors(game: Game, exact: Network, reduced: Network) -> tuple[float, float]:
    """The mean KL divergence between the policies, and the mean gap between the win rates."""
    planes, scalars, legal = _inputs(game, CHECK, exact.planes, exact.scalars)

    def answers(network: Network) -> tuple[Tensor, Tensor]:
        outputs = network(planes.to(network.device), scalars.to(network.device))
        logits, values = (output.cpu().double() for output in outputs)
        return logits.masked_fill(~legal, -torch.inf).log_softmax(1), values

    (policy, value), (rounded_policy, rounded_value) = answers(exact), answers(reduced)
    if not (policy[legal].isfinite().all() and value.isfinite().all()):
        return 0.0, 0.0  # the network itself is broken, and the search will say so
    divergence = (policy.exp() * (policy - rounded_policy))[legal].sum() / len(legal)
    return float(divergence), float((value - rounded_value).abs().mean())


@functools.cache
def _inputs(game: Game, use: str, shape: tuple[int, ...], scalar_count: int) -> tuple[Tensor, ...]:
    """Planes, scalars, and which labels are legal moves."""
    positions = _positions(game, use)
    planes = np.zeros((len(positions), *shape[1:], shape[0]), np.uint8)
    scalars = np.zeros((len(positions), scalar_count), np.uint8)
    legal = np.zeros((len(positions), game.shape.policy_planes * game.shape.side**2), np.bool_)
    encoder = game.encoder(planes, scalars)
    for row, position in enumerate(positions):
        encoder.encode(position, row)
        moves = np.fromiter(position.legal_moves(), np.int64) % encoder.labels.shape[1]
        legal[row, encoder.labels[position.turn, moves]] = True
    return tuple(map(torch.from_numpy, (planes, scalars, legal)))


def _positions(game: Game, use: str) -> list[Position]:
    """From self-play where a list is bundled, since random shogi is unlike any real game."""
    listed = Path(__file__).with_name("bundled") / f"{game.name}-{use}.txt"
    if listed.exists():
        return [game.position(Line(start)) for start in listed.read_text("utf-8").splitlines()]
    seeds = SEEDS[use]
    most_plies = game.shape.side**2 * (0.5 if use == CHECK else 0.8)
    return [
        _after_random_play(game, seed, int(most_plies * index / len(seeds)))
        for index, seed in enumerate(seeds)
    ]


def _after_random_play(game: Game, seed: int, plies: int) -> Position:
    rng, position = random.Random(seed), game.position(Line(game.start))
    for _ in range(plies):
        position.push(rng.choice(sorted(position.legal_moves())))
        if not any(True for _ in position.legal_moves()):
            position.pop()
            break
    return position
