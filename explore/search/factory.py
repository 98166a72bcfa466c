"""Puts a searcher together for some players on a device."""

import functools
from collections.abc import Sequence

import torch

from explore.errors import InputError, RunError
from explore.games.protocol import Game, Line
from explore.networks import trunks
from explore.networks.cache import make_cache
from explore.networks.evaluator import make_evaluator
from explore.networks.graph.runner import Network
from explore.networks.graph.trainable import Trainable
from explore.networks.loading import load_network, read_graph
from explore.search.player import Player
from explore.search.request import CompiledPlayer, Question
from explore.search.searcher import Searcher
from explore.search.settings import SearchSettings

CPU_LANES, CPU_LANE_WIDTH = 1, 256
GPU_LANES, GPU_LANE_WIDTH = 2, 256
MAX_TREE_NODES = 1 << 19  # in all of a searcher's trees; a node with its moves takes about 1 kB
LATER_NETWORKS = 12  # kept beside the players' own: a wave of students, and their opponent
MAX_COPIES_BYTES = 1 << 30  # of the networks that pgs_unfrozen adapts


def make_searcher(
    game: Game,
    players: Sequence[Player],
    device: str,
    precision: str,
    lanes: tuple[int, int] | None = None,
    halvings: int = 0,
) -> Searcher:
    """With its kernels compiled and these networks tried. Raises InputError if one cannot play.

    `lanes` is how many there are, and how many searches each has: by default, as many as fit,
    halved so many times.
    """
    kept = len({player.network for player in players}) + LATER_NETWORKS
    load = functools.lru_cache(kept)(lambda file: load_network(file, game, device, precision))
    graph = functools.lru_cache(kept)(read_graph)
    if not lanes:
        count, width = (
            (CPU_LANES, CPU_LANE_WIDTH) if device == "cpu" else (GPU_LANES, GPU_LANE_WIDTH)
        )
        fitting = min(
            _searches_that_fit(player, load(player.network), precision) for player in players
        )
        lanes = count, max(1, min(width, fitting // count) >> halvings)
    searcher = Searcher(
        game,
        lambda file, rows, trunk: make_evaluator(load(file), rows, trunk),
        lambda file: Trainable(graph(file), torch.device(device)),
        precision,
        make_cache(),
        *lanes,
        kept,
    )
    for file, algorithm in dict.fromkeys(
        (p.network, "raw" if p.weights else p.search.algorithm) for p in players
    ):
        if algorithm == "pgs" and not load(file).trunk:
            raise InputError(
                f"{file.path}: pgs needs a policy head that is one 1×1 convolution, as dlshogi's "
                "is. Use pgs_unfrozen for this network."
            )
        if algorithm == "pgs_unfrozen" and load(file).fixed_batch:
            raise InputError(
                f"{file.path}: pgs_unfrozen needs a network with a dynamic batch size."
            )
        search = SearchSettings(algorithm, simulations=2)
        compiled = CompiledPlayer(Player("warm-up", file, search))
        searcher.ask(0, Question(game.position(Line(game.start)), compiled, 0, 100, 0))
        try:
            while not searcher.step():
                pass
        except RunError as error:
            raise InputError(f"{file.path}: {error}") from error
    return searcher


def _searches_that_fit(player: Player, network: Network, precision: str) -> int:
    simulations, algorithm = player.search.simulations, player.search.algorithm
    fitting = MAX_TREE_NODES // simulations
    if algorithm == "pgs" and network.trunk:
        # Most leaves are never passed through again, so half of their trunks may be forgotten.
        each = trunks.storage_for(precision).itemsize * network.trunk_shape.numel()
        return min(fitting, 2 * trunks.MAX_BYTES // (each * simulations))
    if algorithm == "pgs_unfrozen":
        return min(fitting, MAX_COPIES_BYTES // (2 * 4 * network.weight_count))
    return fitting
