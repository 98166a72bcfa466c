"""The keys that say what is trained and how, in a recipe or a `learning` sweep."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from explore.arena.openings import OpeningList
from explore.config import schema
from explore.config.entries import Entry
from explore.config.players import PLAYER_KEYS, effective_settings, find_network, find_weights
from explore.config.runs import NAMED_OPENINGS, Keys
from explore.errors import InputError
from explore.fields import Rule, setting
from explore.games.shogi.rules import CENTIPAWNS_PER_LOGIT
from explore.identity import identity_of
from explore.linear.weights import Weights
from explore.networks.files import NetworkFile
from explore.search.player import Player
from explore.workers.settings import RunSettings, SelfPlaySettings


@dataclass(frozen=True)
class ModelSettings:
    blocks: int = setting(3, "Residual blocks of a new network", 1, 100)
    channels: int = setting(32, "Channels of a new network", 4, 1024)


@dataclass(frozen=True)
class TrainSettings:
    epochs: float = setting(1.0, "Passes over the data in each iteration", 1e-6, 1000)
    batch_size: int = setting(256, "Positions in each step", 2, 65_536)
    learning_rate: float = setting(
        0.003, "AdamW's rate, reached after 50 steps; for a leaf learner, pawns per step", 0, 10
    )
    schedule: str = setting(
        "linear", "`linear` falls to 0 by the last step", choices=("linear", "constant")
    )
    weight_decay: float = setting(0.05, "AdamW's decay of the weight matrices", 0, 10)
    td_lambda: float = setting(
        0.9, "λ of the value target (0 is the search's value, 1 the result), or of a trace", 0, 1
    )
    deblunder: float | None = setting(
        None,
        "Positions before a move that loses this win rate do not learn the result; lc0 has 0.05",
        0,
        1,
    )
    value_weight: float = setting(1.0, "The value loss's weight; the policy's is 1", 0, 1000)
    score_scale: float = setting(
        CENTIPAWNS_PER_LOGIT, "The score in a record that means a 73% chance", 1, 30_000
    )
    mirror: int = setting(1, "1 mirrors or rotates half of the positions", choices=(0, 1))
    shuffle: int = setting(262_144, "Positions shuffled in memory, about 1 kB each", 1024, 10**8)
    batch_games: int = setting(8, "Leaf learners: games in each step, an even number", 2, 65_536)
    king_rate: float = setting(
        0.05, "Leaf learners: the king terms' share of the learning rate", 0, 100
    )


@dataclass(frozen=True)
class RestartSettings:
    share: float = setting(
        0.0, "Share of games that start from a position of the last iteration's games", 0, 1
    )
    choose: str = setting(
        "recent",
        "`recent` is any position; `misjudged` prefers those whose later values were wrong",
        choices=("recent", "misjudged"),
    )


@dataclass(frozen=True)
class LearningSettings:
    learner: str = setting(
        "network",
        "`pgleaf` and `tdleaf`, the leaf learners, train `alphabeta`'s weights",
        choices=("network", "pgleaf", "tdleaf"),
    )
    model: ModelSettings = field(default_factory=ModelSettings)
    selfplay: SelfPlaySettings = field(default_factory=SelfPlaySettings)
    train: TrainSettings = field(default_factory=TrainSettings)
    restarts: RestartSettings = field(default_factory=RestartSettings)
    first_simulations: float = setting(
        1.0,
        "Share of the expert's simulations in the first iteration; it rises to 1 in the last",
        0.01,
        1,
    )


_START = (
    "The file to start from, or `random`; for a leaf learner, `zero` or `textbook`. "
    "Unset, the first of those, or in a sweep the baseline's"
)
_LEAF_DEFAULTS = {
    "pgleaf": {"train.learning_rate": 0.1, "train.td_lambda": 0.98, "train.king_rate": 0.02},
    "tdleaf": {"train.learning_rate": 0.1, "train.td_lambda": 0.7},
}
_LEAF_PLAYERS = {"alphazero": "boltzmann", "greedy": "alphabeta"}  # in place of a role's default
_LEAF_ONLY = ("train.batch_games", "train.king_rate")
_NETWORK_ONLY = (
    *("model.", "start_activation", "selfplay.target_temperature", "selfplay.random_moves"),
    *("train.epochs", "train.batch_size", "train.weight_decay", "train.value_weight"),
    *("train.score_scale", "train.mirror", "train.shuffle", "train.deblunder"),
    *("selfplay.full_searches", "selfplay.quick_search", "restarts.", "first_simulations"),
)
LEARNING_KEYS = {
    "start": schema.Key(str, False, None, Rule(_START)),
    "start_activation": PLAYER_KEYS["activation"],
    "student": schema.Key(
        str, False, "greedy", Rule("The player that uses the trained network in rating games")
    ),
    **schema.keys_of(LearningSettings),
    "selfplay.openings": schema.Key(
        str, False, "none", Rule("Where self-play starts: `none`, `sampled` or a file")
    ),
}


@dataclass(frozen=True)
class LearningPlan:
    values: Mapping[str, Any]
    start: NetworkFile | None  # None for random weights
    student: Player
    openings: OpeningList | None  # of self-play
    start_weights: Weights | None = None  # exactly for a leaf learner

    def settings(self) -> LearningSettings:
        return schema.build(LearningSettings, self.values)

    def student_with(self, path: Path) -> Player:
        """Playing with a trained network, or with trained weights."""
        if self.start_weights:
            return replace(self.student, weights=Weights.find(str(path)))
        return replace(self.student, network=NetworkFile.find(str(path)))

    def described(self) -> dict[str, Any]:
        start = self.start or self.start_weights
        settings = {"start": start.name if start else "random"}
        settings |= schema.values_of(self.settings())
        settings["selfplay.openings"] = self.values.get("selfplay.openings", "none")
        not_for_network = (*_LEAF_ONLY, "model." if self.start else "start_")
        unused = _NETWORK_ONLY if self.start_weights else not_for_network
        student = {"student": self.in_training(self.student)}
        return {key: x for key, x in settings.items() if not key.startswith(unused)} | student

    def in_training(self, player: Player) -> dict[str, Any]:
        """A player's settings, once it is given what is being trained."""
        settings, key = effective_settings(player), "weights" if self.start_weights else "network"
        return settings | ({key: "from training"} if key in settings else {})

    def fingerprint(self) -> dict[str, Any]:
        return identity_of(self.settings()) | {
            "start": self.start and self.start.key,
            "start_weights": self.start_weights and self.start_weights.sha256,
            "student": self.student.fingerprint(),
            "openings": self.openings and self.openings.digest(),
        }


def read_keys(
    path: Path,
    entries: Sequence[Entry],
    own_keys: Mapping[str, schema.Key],
    presets: Mapping[str, str],
    sections: Sequence[str] = (),
) -> Keys:
    """Of a recipe or a sweep. `presets` are its players' defaults when a network learns."""
    known = {**own_keys, **LEARNING_KEYS}
    roles = {role: Entry(role, name, str(path), path.parent) for role, name in presets.items()}
    keys = Keys(entries, known, roles, sections)
    if not is_leaf(keys):
        return keys
    defaults = _LEAF_DEFAULTS[keys.values["learner"]]
    known |= {key: known[key]._replace(default=value) for key, value in defaults.items()}
    roles = {role: replace(x, text=_LEAF_PLAYERS[x.text]) for role, x in roles.items()}
    return Keys(entries, known, roles, sections)


def is_leaf(keys: Keys) -> bool:
    return keys.values.get("learner", LearningSettings.learner) != "network"


def plan_learning(keys: Keys, run: RunSettings, baseline: Player | None) -> LearningPlan:
    """It starts from the baseline's network or weights, unless the keys name others."""
    leaf, learner = is_leaf(keys), keys.values.get("learner", LearningSettings.learner)
    unused = _NETWORK_ONLY if leaf else _LEAF_ONLY
    keys.forbid((*unused, *(f"params.{key}" for key in unused)), f"learner is {learner}", "learner")
    keys.require_even("train.batch_games")
    student = keys.player("student")
    if not (student.weights if leaf else student.has_network):
        raise InputError(
            f"student: it plays with what `{learner}` trains, "
            f"so its search.algorithm cannot be {student.search.algorithm}."
        )
    openings = keys.values.get("selfplay.openings", "none")
    listed, values = keys.openings("selfplay.openings", openings, run.rules), keys.values
    if openings not in NAMED_OPENINGS:
        values = values | {"selfplay.openings": str(keys.entries["selfplay.openings"].path())}
    if not leaf:
        return LearningPlan(values, _start_network(keys, run, baseline), student, listed)
    weights = (baseline and baseline.weights) or Weights.find("zero")
    if "start" in keys.entries:
        weights = find_weights(keys.entries["start"])
    return LearningPlan(_LEAF_DEFAULTS[learner] | values, None, student, listed, weights)


def check_teacher(learning: LearningPlan, role: str, player: Player) -> None:
    """Of a player whose self-play a leaf learner learns from."""
    learner = learning.settings().learner
    if learning.start_weights and not player.weights:
        raise InputError(f"{role}: {learner} needs search.algorithm to be alphabeta.")
    if learner == "pgleaf" and not player.temperature.active:
        raise InputError(f"{role}: pgleaf learns nothing at T = 0. Set its temperature.")


def _start_network(keys: Keys, run: RunSettings, baseline: Player | None) -> NetworkFile | None:
    start = baseline.network if baseline else None
    if "start" in keys.entries:
        start, activation = None, keys.values.get("start_activation")
        if keys.values["start"] != "random":
            start = find_network(keys.entries["start"], run.game, activation)
    if start:
        keys.forbid(("model.",), "the network's size is that of `start`", "start")
    if not (start and start.form == "checkpoint"):
        keys.forbid(("start_activation",), "`start` is not a dlshogi checkpoint", "start")
    return start
