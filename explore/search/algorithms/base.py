"""What an algorithm declares. The defaults suit a tree search that a network guides."""

import functools
import pkgutil
import sys
from dataclasses import dataclass
from typing import Any, ClassVar

from explore.games.registry import GAME_NAMES
from explore.search.algorithms import ALGORITHMS
from explore.search.engine_settings import EngineSettings
from explore.search.settings import NoiseSettings, SearchSettings, TemperatureSettings


@dataclass(frozen=True)
class Algorithm:
    """With one player's settings."""

    search: SearchSettings
    noise: NoiseSettings
    temperature: TemperatureSettings
    engine: EngineSettings

    reads: ClassVar[tuple[str, ...]]  # groups of keys: see `Rule.group`
    defaults: ClassVar[dict[str, Any]] = {}  # by key, where they are not the usual ones
    games: ClassVar[tuple[str, ...]] = GAME_NAMES
    resumes = True  # its moves are all that there is to a game in progress
    stops_early = False  # at τ = 0, once the most visited move cannot change
    skips_forced_moves = True
    like_dlshogi = False  # it gives proofs, and records what dlshogi's self-play records
    needs_trunks = False  # what the network feeds its policy head
    # A class with `resume` and `learn`, which changes the policy during a tree search.
    adapter: ClassVar[Any] = None
    # A class with `step` and `cut_short`, which answers a question in place of the tree search.
    own_search: ClassVar[Any] = None

    @property
    def cost(self) -> int:
        """Of one move."""
        return self.search.simulations

    @property
    def most_simulations(self) -> int:
        """That a tree must have room for."""
        return self.search.simulations

    @property
    def deterministic(self) -> bool:
        return not (self.noise.active or self.temperature.active)

    def problem_with(self, network: Any) -> str | None:
        return None

    def searches_that_fit(self, network: Any, precision: str) -> int:
        """At once, apart from their trees."""
        return sys.maxsize


@functools.cache
def algorithm_named(name: str) -> type[Algorithm]:
    # Found by name, since the algorithms import the settings and the settings list the algorithms.
    return pkgutil.resolve_name(f"{__package__}.{ALGORITHMS[name]}")
