"""Everything that `explore sweep` was asked, validated."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from explore.arena.openings import OpeningList
from explore.arena.settings import MAX_GAMES, RunSettings
from explore.config import schema
from explore.config.engines import problem_with
from explore.config.entries import Entry, read_file, read_words
from explore.config.locations import named_files
from explore.config.parameters import Parameter, parse_parameter
from explore.config.players import PlayerSource, all_settings, effective_settings, require_effect
from explore.config.relevance import ignored
from explore.config.runs import Keys
from explore.errors import InputError, suggestion
from explore.fields import setting
from explore.search.player import Player
from explore.search.settings import MAX_PLIES

MAX_PARAMETERS = 16


@dataclass(frozen=True)
class SweepSettings:
    description: str = setting("", "One line, shown when sweeps are listed")
    baseline: str = setting("alphazero", "The player to improve on: a preset or a file")
    goal: str = setting(
        "tradeoff",
        "`tradeoff`: the strongest setting as varied as the baseline; `strength`: Elo alone",
        choices=("tradeoff", "strength"),
    )
    trials: int = setting(40, "Settings to try", 1, 1000)
    games: int = setting(64, "Games against the baseline in each trial", 2, MAX_GAMES)
    confirm_games: int = setting(512, "Fresh games that give the quoted Elo", 2, MAX_GAMES)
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

    @property
    def baseline(self) -> Player:
        return self.source.player

    def candidate(self, name: str, params: Mapping[str, Any]) -> Player:
        return replace(self.source.variant(params), name=name)

    def described(self, player: Player) -> dict[str, Any]:
        """Its values for the swept keys, and which of them mean nothing beside the others."""
        values = all_settings(player)
        return {
            "params": {key: values.get(key) for key in self.parameters},
            "unused": [key for key in self.parameters if ignored(key, player)],
        }

    def samples(self) -> list[Player]:
        """Players from all over the space, its two extremes included."""
        draw = random.Random(0).random
        units = [lambda: 0.0, lambda: 1.0, *[draw] * 200]
        return [
            self.source.variant({key: p.value_at(unit()) for key, p in self.parameters.items()})
            for unit in units
        ]

    def settings(self) -> dict[str, Any]:
        nested = {"baseline": effective_settings(self.baseline), "params": self.written}
        return schema.values_of(self.sweep) | schema.values_of(self.run) | nested


def known_sweeps() -> dict[str, str]:
    """Each sweep's name and description."""
    return {
        name: next((entry.text for entry in read_file(path) if entry.key == "description"), "")
        for name, path in sorted(named_files("sweeps", Path()).items())
    }


def plan_sweep(name: str, words: Sequence[str]) -> SweepPlan:
    path = Path(name)
    if not path.is_file():
        known = named_files("sweeps", Path())
        if name not in known:
            raise InputError(f"{name!r} is no file or sweep. {suggestion(name, known)}")
        path = known[name]
    in_file = [entry for entry in read_file(path) if entry.key != "params" or entry.text]
    keys = Keys([*in_file, *read_words(words)], SWEEP_KEYS, ("baseline", "all", "params"))
    keys.require_even("games", "confirm_games")
    sweep = schema.build(SweepSettings, keys.values)

    choice = keys.entries.get("baseline")
    if choice is None:
        # A baseline spelled out in place starts from the defaults, like any player file.
        in_place = any(entry.key.startswith("baseline.") for entry in in_file)
        choice = Entry("baseline", "greedy" if in_place else sweep.baseline, str(path), path.parent)
    overrides = [*keys.prefixed["all"], *keys.prefixed["baseline"]]
    source = PlayerSource(choice, [], overrides)

    swept = {entry.key: entry for entry in keys.prefixed["params"]}
    swept = {key: entry for key, entry in swept.items() if entry.text != "null"}
    if not 0 < len(swept) <= MAX_PARAMETERS:
        raise InputError(f"{path}: params: a sweep needs 1 to {MAX_PARAMETERS} keys to vary.")
    parameters = {key: parse_parameter(entry) for key, entry in swept.items()}
    written = {
        key: entry.text or f"choice({', '.join(item.text for item in entry.items or ())})"
        for key, entry in swept.items()
    }
    plan = SweepPlan(path.stem, source, parameters, written, sweep, *keys.run())
    samples = plan.samples()
    for sample in samples:
        if sample.is_engine and (problem := problem_with(sample.engine)):
            raise InputError(f"{path}: params: {problem}")
    require_effect(overrides, [*samples, plan.baseline])
    for entry in swept.values():
        require_effect([entry], samples)
    return plan
