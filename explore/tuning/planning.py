"""Reads and checks what `explore sweep` was asked."""

from dataclasses import replace
from pathlib import Path

from explore.config import schema
from explore.config.composition import SECTIONS, compose_preset
from explore.config.engines import problem_with
from explore.config.entries import PARAMS
from explore.config.limits import TIME_LIMIT_KEYS, deadline_of, most_within_limit
from explore.config.locations import shipped_or_own
from explore.config.overrides import Overrides
from explore.config.players import require_effect
from explore.config.runs import Keys
from explore.errors import InputError
from explore.fields import Rule
from explore.learning.settings import (
    LEARNING_KEYS,
    SWEEPABLE_KEYS,
    LearningPlan,
    check_teacher,
    plan_learning,
    read_keys,
)
from explore.search.player import Player
from explore.tuning.goals import GOALS
from explore.tuning.parameters import Choice, parse_parameter
from explore.tuning.plan import MAX_TRIALS, STANDS_FOR, SweepPlan, SweepSettings
from explore.workers.settings import RunSettings

SWEEPS = "sweeps"
CONFIRM = "confirm"
MAX_PARAMETERS = 16
_GOAL = Rule("; ".join(f"`{name}`: {x.meaning}" for name, x in GOALS.items()), choices=(*GOALS,))
SWEEP_KEYS = (
    schema.keys_of(SweepSettings)
    | TIME_LIMIT_KEYS
    | {"goal": schema.Key(str, False, SweepSettings.goal, _GOAL)}
)


def plan_sweep(name: str, overrides: Overrides) -> SweepPlan:
    path = shipped_or_own(name, SWEEPS, "sweep")
    presets = {"baseline": SweepSettings.baseline, "student": "greedy"}
    keys = read_keys(path, SWEEPS, overrides, SWEEP_KEYS, presets, [PARAMS, CONFIRM])
    followers = dict(keys.scope.asked)  # the sweep's own keys that copy others
    keys.require_even("games", "confirm_games")
    most_within_limit(keys, "trials", MAX_TRIALS)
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
    plan = SweepPlan(
        path.stem, source, parameters, written, sweep, run, openings, learning, deadline_of(keys)
    )
    samples = plan.samples()
    for sample in samples:
        if learning and not sample.weights:
            check_teacher(learning, "params", sample)
        if run.game not in (games := sample.algorithm.games):
            raise InputError(
                f"{path}: params: {sample.search.algorithm} plays {games[0]}, not {run.game}."
            )
        if sample.is_engine and (problem := problem_with(sample.engine)):
            raise InputError(f"{path}: params: {problem}")
    keys.require_effect("all", [*samples, plan.baseline, *plan.students()])
    keys.require_effect("baseline", [*samples, plan.baseline])
    for key, entry in swept.items():
        require_effect([entry.renamed(STANDS_FOR.get(key, key))], samples)
    if changes := keys.prefixed[CONFIRM]:
        confirming = keys.source_with("baseline", changes)
        confirming.presets = source.presets
        plan = replace(plan, confirm_source=confirming)
        for entry in changes:
            if any(f"{key}.".startswith(f"{entry.key}.") for key in swept):
                raise entry.error("it is swept, so the confirmation takes the best value found.")
        require_effect(changes, [*plan.confirming.samples(), confirming.player])
    return plan


def _learning(
    keys: Keys, sweep: SweepSettings, path: Path, run: RunSettings, baseline: Player
) -> LearningPlan | None:
    if GOALS[sweep.goal].advice_for != "training":
        unused = (*LEARNING_KEYS, "confirm_seeds", *(f"params.{key}" for key in SWEEPABLE_KEYS))
        keys.forbid(unused, f"goal is {sweep.goal}", "goal")
        return None
    keys.forbid((f"{CONFIRM}.", "time_limit"), f"goal is {sweep.goal}", "")
    if sweep.confirm_games < 2 * sweep.confirm_seeds:
        raise InputError(f"{path}: confirm_games must be at least twice confirm_seeds.")
    learning = plan_learning(keys, run, baseline)
    check_teacher(learning, "baseline", baseline)
    if not learning.settings().selfplay.games:
        raise keys.entries["selfplay.games"].error("it must be 1 or more.")
    if learning.start:
        keys.forbid(("params.model.",), "the network's size is that of `start`", "")
    return learning
