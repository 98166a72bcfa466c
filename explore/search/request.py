"""What a search is asked with."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from explore.games.protocol import Position
from explore.search import tree
from explore.search.algorithms import ALGORITHMS
from explore.search.player import Player
from explore.search.settings import NOISE_KINDS
from explore.search.temperature import decayed
from explore.seeds import derive_seed

KATAGO_CONCENTRATION = 10.83


class CompiledPlayer:
    """A player in the form that the kernels read. Make one per game, not one per move."""

    def __init__(self, player: Player) -> None:
        self.player, self.algorithm = player, player.algorithm
        search, noise = player.search, player.noise
        searches = "search" in self.algorithm.reads
        self.mate_depth = search.mate_depth if searches else 0
        self.simulations = search.simulations if searches else 0
        self.most_nodes = 1 + (self.algorithm.most_simulations if searches else 0)
        # Players share cached positions exactly when they would compute the same entry.
        self.salt = derive_seed(player.network.key, self.mate_depth)
        values = dict.fromkeys(tree.PROGRESS, 0.0) | asdict(search) | asdict(noise)
        values |= {f"is_{name}": name == search.algorithm for name in ALGORITHMS}
        values |= {
            "salt": self.salt,
            "simulations": self.simulations,
            "first_budget": self.simulations,
            "stops_as_engine": search.stopping == "engine",
            "next_update": search.update_interval,
            "c_init_root": search.c_init if search.c_init_root is None else search.c_init_root,
            "c_base_root": search.c_base_root or search.c_base,
            "noise": NOISE_KINDS.index(noise.kind) if noise.active else tree.NO_NOISE,
            "concentration": noise.concentration or KATAGO_CONCENTRATION * (noise.kind == "shaped"),
        }
        fields = tuple(values[name] for name in tree.SEARCH.names or ())
        self.record = np.array([fields], tree.SEARCH)
        self.record_bytes = self.record.view(np.uint8)

    def root_temperature(self, ply: int) -> float:
        search = self.player.search
        late, early = search.root_policy_temperature, search.root_policy_temperature_early
        return late if early is None else decayed(early, late, search.root_policy_halflife, ply)


@dataclass
class Adaptation:
    """What one side's searches have learned in one game. Only PGS learns anything."""

    head: np.ndarray | None = None
    model: Any = None  # a Trainable


class Question(NamedTuple):
    position: Position
    compiled: CompiledPlayer
    ply: int
    plies_left: int
    seed: int
    exhaustive: bool = False  # more than the move is wanted, so spend every simulation
    adaptation: Adaptation | None = None  # the search adds to it; without one, it starts afresh
    game_seed: int | None = None  # for the moves that MCS and PGS sample; else `seed`
