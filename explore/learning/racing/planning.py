"""Reads and checks what `explore race` was asked."""

from dataclasses import dataclass, replace

from explore.arena.deadline import Deadline
from explore.config import schema
from explore.config.composition import SECTIONS
from explore.config.entries import Entry
from explore.config.limits import TIME_LIMIT_KEYS, deadline_of, most_within_limit
from explore.config.overrides import Overrides, read_overrides
from explore.config.players import PLAYER_KEYS
from explore.config.runs import Keys
from explore.errors import InputError
from explore.fields import setting
from explore.learning.recipe import RecipePlan, plan_recipe
from explore.workers.settings import MAX_GAMES

MAX_SEEDS = 200
# A race has one of each, whichever side's runs are in hand.
SHARED_KEYS = ("seed", "openings", "workers", "cluster", "device", "precision", "student")
UNUSED_KEYS = ("rating", "opponent")


@dataclass(frozen=True)
class RaceSettings:
    seeds: int = setting(6, "Training runs of each side", 2, MAX_SEEDS)
    games: int = setting(128, "Games between the two networks of one seed", 2, MAX_GAMES)
    halvings: int = setting(
        3, "Times that compute may be halved, to measure the speed-up; 0 is off", 0, 8
    )


RACE_KEYS = schema.keys_of(RaceSettings) | TIME_LIMIT_KEYS


@dataclass(frozen=True)
class RacePlan:
    a: RecipePlan
    b: RecipePlan
    race: RaceSettings
    deadline: Deadline | None


def plan_race(a: str, b: str, overrides: Overrides) -> RacePlan:
    own: list[Entry] = []
    changes: dict[str, list[Entry]] = {"all": [], "a": [], "b": []}
    for entry in read_overrides(overrides):
        side, _, key = entry.key.partition(".")
        if entry.key in RACE_KEYS:
            own.append(entry)
            continue
        if side not in changes or not key:
            side, key = "all", entry.key
        if (section := key.partition(".")[0]) in UNUSED_KEYS:
            raise entry.error("a race rates its networks against each other. Set games or student.")
        if section in SHARED_KEYS and side != "all":
            raise entry.error(f"both sides share it. Write {key}, without {side}.")
        if key in PLAYER_KEYS or key in SECTIONS:  # a player's key is for the recipe's players
            key = f"all.{key}" if side == "all" else f"expert.{key}"
        changes[side].append(entry.renamed(key))

    keys = Keys(own, RACE_KEYS, {})
    keys.require_even("games")
    most_within_limit(keys, "seeds", MAX_SEEDS)
    first, second = (
        plan_recipe(name, [*changes["all"], *changes[side]]) for side, name in (("a", a), ("b", b))
    )
    _check(first, second)
    shared = {key: getattr(second.run, key) for key in SHARED_KEYS if key != "student"}
    first = replace(first, run=replace(first.run, **shared))
    return RacePlan(first, second, schema.build(RaceSettings, keys.values), deadline_of(keys))


def _check(a: RecipePlan, b: RecipePlan) -> None:
    for recipe in (a, b):
        if recipe.data:
            raise InputError(f"{recipe.name}: data: a race trains on its own games only.")
    if a.run.rules.title != b.run.rules.title:
        raise InputError(f"game: A plays {a.run.rules.title}, and B plays {b.run.rules.title}.")
    if bool(a.learning.start_weights) != bool(b.learning.start_weights):
        raise InputError("learner: a network's compute cannot be compared with a leaf learner's.")
    if a.expert.is_engine != b.expert.is_engine:
        raise InputError("expert: an engine's compute cannot be compared with our own player's.")
