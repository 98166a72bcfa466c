"""A player: a network and the way it searches and picks moves."""

from dataclasses import dataclass, field
from typing import Any

from explore.identity import identity_of
from explore.linear.weights import Weights
from explore.networks.files import NetworkFile
from explore.search.engine_settings import EngineSettings
from explore.search.settings import (
    SAMPLED_SEARCHES,
    NoiseSettings,
    SearchSettings,
    TemperatureSettings,
)


@dataclass(frozen=True)
class Player:
    name: str
    network: NetworkFile
    search: SearchSettings = field(default_factory=SearchSettings)
    noise: NoiseSettings = field(default_factory=NoiseSettings)
    temperature: TemperatureSettings = field(default_factory=TemperatureSettings)
    engine: EngineSettings = field(default_factory=EngineSettings)
    weights: Weights | None = None  # only `alphabeta` has them

    @property
    def is_engine(self) -> bool:
        return self.search.algorithm == "usi"

    @property
    def has_network(self) -> bool:
        """The others hold the default one all the same, to sample openings with."""
        return not (self.is_engine or self.weights)

    @property
    def deterministic(self) -> bool:
        if self.is_engine:
            return False  # for all that we know
        if self.search.algorithm == "gumbel":
            return self.search.gumbel_scale == 0
        if self.search.algorithm in SAMPLED_SEARCHES or self.weights:  # which draws among ties
            return False
        return not (self.noise.active or self.temperature.active)

    def fingerprint(self) -> dict[str, Any]:
        """Everything that its games and their labels depend on; not where its files lie."""
        values = identity_of(self)
        engine = values["engine"] | {"command": self.engine.command[1:], "folder": None}
        weights = self.weights and self.weights.sha256
        return values | {"network": self.network.key, "engine": engine, "weights": weights}
