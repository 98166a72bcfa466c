"""The keys that say how a network is trained, for `explore train` and the `learning` goal."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from explore.arena.openings import OpeningList
from explore.arena.settings import RunSettings, SelfPlaySettings
from explore.config import schema
from explore.config.players import PLAYER_KEYS, effective_settings, find_network
from explore.config.runs import Keys
from explore.errors import InputError
from explore.fields import Rule, setting
from explore.networks.files import NetworkFile
from explore.search.player import Player


@dataclass(frozen=True)
class ModelSettings:
    blocks: int = setting(3, "Residual blocks of a new network", 1, 100)
    channels: int = setting(32, "Channels of a new network", 4, 1024)


@dataclass(frozen=True)
class TrainSettings:
    epochs: float = setting(1.0, "Passes over the data in each iteration", 1e-6, 1000)
    batch_size: int = setting(256, "Positions in each step", 2, 65_536)
    learning_rate: float = setting(0.003, "AdamW's rate, reached after 50 steps", 0, 1)
    schedule: str = setting(
        "linear", "`linear` falls to 0 by the last step", choices=("linear", "constant")
    )
    weight_decay: float = setting(0.05, "AdamW's decay of the weight matrices", 0, 10)
    td_lambda: float = setting(
        0.9, "λ of the value target: 0 is the search's value, 1 the game's result", 0, 1
    )
    value_weight: float = setting(1.0, "The value loss's weight; the policy's is 1", 0, 1000)
    score_scale: float = setting(756.0, "The score in a record that means a 73% chance", 1, 30_000)
    mirror: int = setting(1, "1 mirrors or turns half the positions", choices=(0, 1))
    shuffle: int = setting(262_144, "Positions shuffled in memory, about 1 kB each", 1024, 10**8)


@dataclass(frozen=True)
class LessonSettings:
    model: ModelSettings = field(default_factory=ModelSettings)
    selfplay: SelfPlaySettings = field(default_factory=SelfPlaySettings)
    train: TrainSettings = field(default_factory=TrainSettings)


_START = "The network to start from, or `random`; unset, random, or in a sweep the baseline's"
LESSON_KEYS = {
    "start": schema.Key(str, False, None, Rule(_START)),
    "start_activation": PLAYER_KEYS["activation"],
    "student": schema.Key(
        str, False, "greedy", Rule("The player that a trained network is rated as")
    ),
    **schema.keys_of(LessonSettings),
    "selfplay.openings": schema.Key(
        str, False, "none", Rule("Where self-play starts: `none`, `sampled` or a file")
    ),
}
# A sweep holds the self-play budget fixed.
SWEEPABLE_KEYS = {
    key: rule for key, rule in schema.keys_of(LessonSettings).items() if key != "selfplay.games"
}


@dataclass(frozen=True)
class LessonPlan:
    values: Mapping[str, Any]
    start: NetworkFile | None  # None for random weights
    student: Player
    openings: OpeningList | None  # of self-play

    def settings(self, changes: Mapping[str, Any] | None = None) -> LessonSettings:
        return schema.build(LessonSettings, {**self.values, **(changes or {})})

    def described(self) -> dict[str, Any]:
        settings = {"start": self.start.name if self.start else "random"}
        settings |= schema.values_of(self.settings())
        settings["selfplay.openings"] = self.values.get("selfplay.openings", "none")
        student = effective_settings(self.student) | {"network": "the one being trained"}
        unused = "model." if self.start else "start_"
        return {k: x for k, x in settings.items() if not k.startswith(unused)} | {
            "student": student
        }

    def fingerprint(self) -> dict[str, Any]:
        return asdict(self.settings()) | {
            "start": self.start and self.start.key,
            "student": self.student.fingerprint(),
            "openings": self.openings and self.openings.digest(),
        }


def plan_lesson(keys: Keys, path: Path, run: RunSettings, start: NetworkFile | None) -> LessonPlan:
    """`start` holds unless the keys name another."""
    if "start" in keys.entries:
        start, activation = None, keys.values.get("start_activation")
        if keys.values["start"] != "random":
            start = find_network(keys.entries["start"], run.game, activation)
    if start:
        keys.forbid(("model.",), "the network's size is that of `start`", "start")
    if not (start and start.form == "checkpoint"):
        keys.forbid(("start_activation",), "`start` is not a dlshogi checkpoint", "start")
    student = keys.source("student", "greedy", path).player
    keys.require_effect("student", [student])
    if student.is_engine:
        raise InputError("student: it plays with the trained network, so it cannot be an engine.")
    openings = keys.values.get("selfplay.openings", "none")
    return LessonPlan(
        keys.values, start, student, keys.openings("selfplay.openings", openings, run.rules)
    )
