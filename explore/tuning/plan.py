"""Everything that `explore sweep` was asked, validated."""

import hashlib
import json
import random
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from explore.arena.openings import OpeningList
from explore.config import schema
from explore.config.composition import SECTIONS, compose_preset
from explore.config.engines import problem_with
from explore.config.entries import PARAMS
from explore.config.locations import shipped_or_own
from explore.config.overrides import Overrides
from explore.config.players import PlayerSource, all_settings, effective_settings, require_effect
from explore.config.relevance import ignored
from explore.config.runs import Keys
from explore.errors import InputError
from explore.fields import setting
from explore.learning.settings import (
    LEARNING_KEYS,
    SWEEPABLE_KEYS,
    LearningPlan,
    check_teacher,
    plan_learning,
    read_keys,
)
from explore.search.player import Player
from explore.search.settings import MAX_PLIES
from explore.tuning.parameters import Choice, Parameter, parse_parameter
from explore.workers.settings import MAX_GAMES, RunSettings

SWEEPS = "sweeps"
MAX_PARAMETERS = 16
# A swept preset counts where this key of its section does.
_STANDS_FOR = {"noise": "noise.kind", "temperature": "temperature.schedule"}


@dataclass(frozen=True)
class SweepSettings:
    description: str | None = setting("", "One line, shown when sweeps are listed")
    baseline: str = setting("alphazero", "The player to improve on: a preset or a file")
    goal: str = setting(
        "tradeoff",
        "`tradeoff`: the strongest setting as varied as the baseline; `strength`: Elo alone; "
        "`learning`: the Elo of a network trained on its self-play",
        choices=("tradeoff", "strength", "learning"),
    )
    trials: int = setting(40, "Settings to try", 1, 1000)
    games: int = setting(64, "Games against the baseline in each trial", 2, MAX_GAMES)
    confirm_games: int = setting(512, "Fresh games that give the quoted Elo", 2, MAX_GAMES)
    confirm_seeds: int = setting(
        6, "`learning`: students that each side trains afresh for those games", 2, 100
    )
    variety_plies: int = setting(40, "Variety is measured over this many plies", 1, MAX_PLIES)
    probes: int = setting(
        1024,
        "Positions that measure a trial's variety; the confirmation has twice as many",
        16,
        100_000,
    )


SWEEP_KEYS = schema.keys_of(SweepSettings)


@dataclass(frozen=True)
class SweepPlan:
    name: str
    source: PlayerSource
    parameters: dict[str, Parameter]
    written: dict[str, str]  # the parameters as the user gave them
    sweep: SweepSettings
    run: RunSettings
    openings: OpeningList | None
    learning: LearningPlan | None  # for the `learning` goal

    @property
    def baseline(self) -> Player:
        return self.source.player

    def candidate(self, name: str, params: Mapping[str, Any]) -> Player:
        return replace(self.source.variant(params), name=name)

    def described(self, params: Mapping[str, Any]) -> dict[str, Any]:
        """The swept keys' values, and which of them mean nothing beside the others."""
        player = self.source.variant(params)
        values = all_settings(player)
        if self.learning:
            values |= schema.values_of(self.learning.settings(params))
        unused = []
        for key in self.parameters:
            cause = ignored(_STANDS_FOR.get(key, key), player)
            if cause and not (key in SECTIONS and cause.switches):
                unused.append(key)
        # The baseline has a preset's name only if it plays like that preset.
        for section, name in self.source.presets:
            if self.source.variant({section: name}).fingerprint() == player.fingerprint():
                values.setdefault(section, name)
        values |= {key: params[key] for key in SECTIONS if key in params}
        return {"params": {key: values.get(key) for key in self.parameters}, "unused": unused}

    def fingerprint(self) -> dict[str, Any]:
        """What trials depend on beyond the baseline and the ranges: presets and interpolations."""
        scope = self.source.scope
        if self.source.presets or any(scope.resolved(e) != e for e in scope.entries.values()):
            samples = json.dumps([sample.fingerprint() for sample in self.samples()])
            return {"samples": hashlib.sha256(samples.encode()).hexdigest()}
        return {}

    def samples(self) -> list[Player]:
        """Players from all over the space, with its two extremes and every choice."""
        draw = random.Random(0).random
        units = [lambda: 0.0, lambda: 1.0, *[draw] * 200]
        points = [{key: p.value_at(unit()) for key, p in self.parameters.items()} for unit in units]
        for key, parameter in self.parameters.items():
            if isinstance(parameter, Choice):
                points += [points[0] | {key: value} for value in parameter.values]
        return [self.source.variant(point) for point in points]

    def students(self) -> list[Player]:
        """As one is before it is trained."""
        learning = self.learning
        return (
            [replace(learning.student, network=learning.start or self.baseline.network)]
            if learning
            else []
        )

    def settings(self) -> dict[str, Any]:
        nested = {"baseline": effective_settings(self.baseline), "params": self.written}
        nested |= self.learning.described() if self.learning else {}
        return schema.values_of(self.sweep) | schema.values_of(self.run) | nested


def plan_sweep(name: str, overrides: Overrides) -> SweepPlan:
    path = shipped_or_own(name, SWEEPS, "sweep")
    presets = {"baseline": SweepSettings.baseline, "student": "greedy"}
    keys = read_keys(path, SWEEPS, overrides, SWEEP_KEYS, presets, [PARAMS])
    followers = dict(keys.scope.asked)  # the sweep's own keys that copy others
    keys.require_even("games", "confirm_games")
    sweep = schema.build(SweepSettings, keys.values)
    run, openings = keys.run()
    source = keys.source("baseline")
    learning = _learning(keys, sweep, path, run, source.player)

    swept = {
        entry.key: keys.scope.find(entry.written, entry).renamed(entry.key)
        for entry in keys.prefixed[PARAMS]
        if entry.text != "null" and (learning or entry.key not in SWEEPABLE_KEYS)
    }
    if not 0 < len(swept) <= MAX_PARAMETERS:
        raise InputError(f"{path}: params: a sweep needs 1 to {MAX_PARAMETERS} keys to vary.")
    parameters = {key: parse_parameter(entry) for key, entry in swept.items()}
    for key, parameter in parameters.items():
        if key in followers:
            raise followers[key].error(f"{key} is swept, and only the baseline can follow it.")
        if key in SECTIONS and isinstance(parameter, Choice):
            for preset in parameter.values:
                source.presets[key, preset] = compose_preset(replace(swept[key], text=preset))
    written = {
        key: entry.text or f"choice({', '.join(item.text for item in entry.items or ())})"
        for key, entry in swept.items()
    }
    plan = SweepPlan(path.stem, source, parameters, written, sweep, run, openings, learning)
    samples = plan.samples()
    for sample in samples:
        if learning and not sample.weights:
            check_teacher(learning, "params", sample)
        if sample.weights and run.game != "shogi":
            raise InputError(f"{path}: params: alphabeta plays shogi, not {run.game}.")
        if sample.is_engine and (problem := problem_with(sample.engine)):
            raise InputError(f"{path}: params: {problem}")
    keys.require_effect("all", [*samples, plan.baseline, *plan.students()])
    keys.require_effect("baseline", [*samples, plan.baseline])
    for key, entry in swept.items():
        require_effect([entry.renamed(_STANDS_FOR.get(key, key))], samples)
    return plan


def _learning(
    keys: Keys, sweep: SweepSettings, path: Path, run: RunSettings, baseline: Player
) -> LearningPlan | None:
    if sweep.goal != "learning":
        unused = (*LEARNING_KEYS, "confirm_seeds", *(f"params.{key}" for key in SWEEPABLE_KEYS))
        keys.forbid(unused, f"goal is {sweep.goal}", "goal")
        return None
    if sweep.confirm_games < 2 * sweep.confirm_seeds:
        raise InputError(f"{path}: confirm_games must be at least twice confirm_seeds.")
    learning = plan_learning(keys, run, baseline)
    check_teacher(learning, "baseline", baseline)
    if not learning.settings().selfplay.games:
        raise keys.entries["selfplay.games"].error("it must be 1 or more.")
    if learning.start:
        keys.forbid(("params.model.",), "the network's size is that of `start`", "")
    return learning
