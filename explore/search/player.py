"""A player: a network and the way it searches and picks moves."""

from dataclasses import dataclass, field, replace
from typing import Any

from explore.identity import identity_of
from explore.linear.weights import Weights
from explore.networks.files import NetworkFile
from explore.search.algorithms.base import Algorithm, algorithm_named
from explore.search.engine_settings import EngineSettings
from explore.search.settings import NoiseSettings, SearchSettings, TemperatureSettings
from explore.search.training_settings import TrainingSettings


@dataclass(frozen=True)
class Player:
    name: str
    network: NetworkFile
    search: SearchSettings = field(default_factory=SearchSettings)
    noise: NoiseSettings = field(default_factory=NoiseSettings)
    temperature: TemperatureSettings = field(default_factory=TemperatureSettings)
    engine: EngineSettings = field(default_factory=EngineSettings)
    weights: Weights | None = None  # only `alphabeta` has them
    training: TrainingSettings = field(default_factory=TrainingSettings)
    selfplay_command: str | None = None  # dlshogi's, if it was imported from one

    @property
    def algorithm(self) -> Algorithm:
        kind = algorithm_named(self.search.algorithm)
        return kind(self.search, self.noise, self.temperature, self.engine)

    @property
    def is_engine(self) -> bool:
        return "engine" in self.algorithm.reads

    @property
    def has_network(self) -> bool:
        """The others hold the default one all the same, to sample openings with."""
        return "network" in self.algorithm.reads

    @property
    def deterministic(self) -> bool:
        return self.algorithm.deterministic

    def fingerprint(self) -> dict[str, Any]:
        """Everything that its games and their labels depend on; not where its files lie."""
        values = identity_of(replace(self, selfplay_command=None))
        engine = values["engine"] | {"command": self.engine.command[1:], "folder": None}
        weights = self.weights and self.weights.sha256
        return values | {"network": self.network.key, "engine": engine, "weights": weights}
