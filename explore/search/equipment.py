"""Puts a searcher together for some networks on a device."""

import functools
from collections.abc import Sequence

from explore.errors import InputError, RunError
from explore.games.protocol import Game, Line
from explore.networks.cache import make_cache
from explore.networks.evaluator import make_evaluator
from explore.networks.files import NetworkFile
from explore.networks.loading import load_network
from explore.search.player import Player
from explore.search.searcher import NETWORKS_KEPT, Question, Searcher, Thinker
from explore.search.settings import SearchSettings

CPU_LANES, CPU_LANE_WIDTH = 1, 128
GPU_LANES, GPU_LANE_WIDTH = 2, 256
MAX_TREE_NODES = 1 << 19  # in all of a searcher's trees; a node with its moves takes about 1 kB


def lanes_for(device: str, simulations: int) -> tuple[int, int]:
    """How many lanes, and of how many searches each, keep this device busy."""
    lanes, width = (CPU_LANES, CPU_LANE_WIDTH) if device == "cpu" else (GPU_LANES, GPU_LANE_WIDTH)
    return lanes, max(1, min(width, MAX_TREE_NODES // (lanes * simulations)))


def make_searcher(
    game: Game, files: Sequence[NetworkFile], device: str, precision: str, lanes: tuple[int, int]
) -> Searcher:
    """With its kernels compiled and these networks tried. Raises InputError if one cannot play."""
    load = functools.lru_cache(NETWORKS_KEPT)(load_network)
    searcher = Searcher(
        game,
        lambda file, rows: make_evaluator(load(file, game, device, precision), rows),
        make_cache(),
        *lanes,
    )
    for file in files:
        thinker = Thinker(Player("warm-up", file, SearchSettings(simulations=2)))
        searcher.ask(0, Question(game.position(Line(game.start)), thinker, 0, 100, 0))
        try:
            while not searcher.step():
                pass
        except RunError as error:
            raise InputError(f"{file.path}: {error}") from error
    return searcher
