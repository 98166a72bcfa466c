"""Puts a searcher together for some players on a device."""

import functools
from collections.abc import Sequence

import torch

from explore.errors import InputError, RunError
from explore.games.protocol import Game, Line
from explore.networks.cache import make_cache
from explore.networks.evaluator import make_evaluator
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
    fitting = MAX_TREE_NODES // max(player.search.simulations for player in players)
    for player in players:
        algorithm, network = player.algorithm, load(player.network)
        if problem := algorithm.problem_with(network):
            raise InputError(f"{player.network.path}: {problem}")
        fitting = min(fitting, algorithm.searches_that_fit(network, precision))
    count, width = (CPU_LANES, CPU_LANE_WIDTH) if device == "cpu" else (GPU_LANES, GPU_LANE_WIDTH)
    lanes = lanes or (count, max(1, min(width, fitting // count) >> halvings))
    searcher = Searcher(
        game,
        lambda file, rows, trunk: make_evaluator(load(file), rows, trunk),
        lambda file: Trainable(graph(file), torch.device(device)),
        precision,
        make_cache(),
        *lanes,
        kept,
    )
    trials = ((p.network, p.search.algorithm if p.has_network else "raw") for p in players)
    for file, name in dict.fromkeys(trials):
        compiled = CompiledPlayer(Player("warm-up", file, SearchSettings(name, simulations=2)))
        searcher.ask(0, Question(game.position(Line(game.start)), compiled, 0, 100, 0))
        try:
            while not searcher.step():
                pass
        except RunError as error:
            raise InputError(f"{file.path}: {error}") from error
    return searcher
