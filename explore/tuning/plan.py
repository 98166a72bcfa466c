"""Everything that `explore sweep` was asked, validated."""

import hashlib
import json
import random
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from explore.arena.deadline import Deadline
from explore.arena.openings import OpeningList
from explore.config import schema
from explore.config.composition import SECTIONS
from explore.config.conditions import means_of
from explore.config.players import PlayerSource, all_settings
from explore.config.relevance import ignored
from explore.fields import setting
from explore.learning.racing.trainings import fingerprint
from explore.learning.recipe import RecipePlan
from explore.search.player import Player
from explore.search.settings import MAX_PLIES
from explore.tuning.parameters import Choice, Parameter
from explore.tuning.results import Setting
from explore.workers.settings import MAX_GAMES, RunSettings

MAX_TRIALS = 1000
WAVE = 8  # trials at a time: the same on any hardware, so that a sweep repeats
BASELINE_RUNS = 4  # that a `learning` sweep trains beside its trials
# A swept preset counts where this key of its section does.
STANDS_FOR = {"noise": "noise.kind", "temperature": "temperature.schedule"}


@dataclass(frozen=True)
class SweepSettings:
    description: str | None = setting("", "One line, shown when sweeps are listed")
    baseline: str = setting("alphazero", "The player to improve on: a preset or a file")
    goal: str = setting("tradeoff", "A name in goals.GOALS")
    sampler: str = setting(
        "explore",
        "The sampler that proposes trials: ours, or one of Optuna's",
        choices=("explore", "tpe", "gp", "random"),
    )
    trials: int = setting(40, "Settings to try", 1, MAX_TRIALS)
    games: int = setting(64, "Games that each trial adds", 2, MAX_GAMES)
    confirm_games: int = setting(512, "New games that give the reported Elo", 2, MAX_GAMES)
    trial_compute: float = setting(
        1.0, "`learning`: a trial's share of the compute of the baseline's recipe", 0.001, 1
    )
    confirm_seeds: int = setting(6, "`learning`: the `seeds` of the race that confirms", 2, 100)
    confirm_halvings: int = setting(3, "`learning`: the `halvings` of that race", 0, 8)
    variety_plies: int = setting(40, "Variety is measured over this many plies", 1, MAX_PLIES)
    probes: int = setting(
        1024,
        "Positions that measure a trial's variety; the confirmation has twice as many",
        16,
        100_000,
    )


@dataclass(frozen=True)
class SweepPlan:
    name: str
    source: PlayerSource
    parameters: dict[str, Parameter]
    written: dict[str, str]  # the parameters as the user gave them
    sweep: SweepSettings
    run: RunSettings
    openings: OpeningList | None
    recipe: RecipePlan | None  # the baseline's, for the `learning` goal
    deadline: Deadline | None
    confirm_source: PlayerSource | None = None  # the baseline with the `confirm.` keys, if any

    @property
    def confirming(self) -> "SweepPlan":
        """The sweep as its confirmation plays it."""
        source = self.confirm_source
        return replace(self, source=source, confirm_source=None) if source else self

    @property
    def baseline(self) -> Player:
        return self.source.player

    def candidate(self, name: str, params: Mapping[str, Any]) -> Player:
        return replace(self.source.variant(params), name=name)

    def recipe_for(self, params: Mapping[str, Any]) -> RecipePlan:
        assert self.recipe
        return replace(self.recipe.changed(params), expert=self.source.variant(params))

    def wave_title(self, first: int, end: int, most_trials: int) -> str:
        """Trials count from 0, as in Optuna."""
        return f"Trials {first}-{end - 1}" + f" ({most_trials} in all)" * (not self.deadline)

    def described(self, params: Mapping[str, Any]) -> Setting:
        player = self.source.variant(params)
        values = all_settings(player)
        if self.recipe:
            recipe = self.recipe_for(params)
            values |= schema.values_of(recipe.learning.settings()) | schema.values_of(recipe.recipe)
            values |= recipe.learning.described()
        unused = []
        for key in self.parameters:
            cause = ignored(STANDS_FOR.get(key, key), player)
            if cause and not (key in SECTIONS and cause.switches):
                unused.append(key)
        # The baseline has a preset's name only if it plays like that preset.
        for section, name in self.source.presets:
            if self.source.variant({section: name}).fingerprint() == player.fingerprint():
                values.setdefault(section, name)
        values |= {key: params[key] for key in SECTIONS if key in params}
        return Setting({key: values.get(key) for key in self.parameters}, unused)

    def fingerprint(self) -> dict[str, Any]:
        """What trials depend on beyond the baseline and the ranges."""
        scope, facts = self.source.scope, dict[str, Any]()
        if self.recipe:
            student = self.recipe.learning.student.fingerprint()
            facts |= {"recipe": fingerprint(self.recipe), "student": student}
        if self.source.presets or any(scope.resolved(e) != e for e in scope.entries.values()):
            samples = json.dumps([sample.fingerprint() for sample in self.samples()])
            facts["samples"] = hashlib.sha256(samples.encode()).hexdigest()
        return facts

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
        return self.recipe.learners()[1:] if self.recipe else []

    def conditions(self) -> str:
        """What the sweep's result holds for."""
        game = self.run.rules
        return means_of(self.baseline) + f", on {game.title}" * (game.name != "shogi")
