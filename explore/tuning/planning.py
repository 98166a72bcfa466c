"""Reads and checks what `explore sweep` was asked."""

import re
from dataclasses import replace
from pathlib import Path

from explore.config import schema
from explore.config.composition import MAX_FILES, SECTIONS, compose, compose_preset
from explore.config.dlshogi.sweeps import require_flags
from explore.config.engines import problem_with
from explore.config.entries import PARAMS, Entry
from explore.config.limits import TIME_LIMIT_KEYS, deadline_of, most_within_limit
from explore.config.locations import shipped_or_own
from explore.config.overrides import Overrides, read_overrides
from explore.config.players import require_effect
from explore.config.runs import Keys
from explore.errors import InputError
from explore.fields import Rule
from explore.learning.recipe import (
    SCHEDULE_KEYS,
    SWEEPABLE_KEYS,
    RecipePlan,
    RecipeSettings,
    recipe_entries,
)
from explore.learning.settings import LEARNING_KEYS, check_teacher, plan_learning, read_keys
from explore.search.player import Player
from explore.tuning.goals import GOALS
from explore.tuning.parameters import Choice, parse_parameter
from explore.tuning.plan import MAX_TRIALS, STANDS_FOR, SweepPlan, SweepSettings
from explore.workers.settings import RunSettings

SWEEPS = "sweeps"
CONFIRM = "confirm"
MAX_PARAMETERS = 16
_GOAL = Rule("; ".join(f"`{name}`: {x.meaning}" for name, x in GOALS.items()), choices=(*GOALS,))
_RECIPE = Rule("`learning`: a recipe to improve on. Its expert is the baseline")
SWEEP_KEYS = (
    schema.keys_of(SweepSettings)
    | TIME_LIMIT_KEYS
    | {"goal": schema.Key(str, False, SweepSettings.goal, _GOAL)}
    | {"recipe": schema.Key(str, True, None, _RECIPE)}
)
TRAINING_ONLY = ("recipe", "trial_compute", "confirm_seeds", "confirm_halvings", *SCHEDULE_KEYS)


def plan_sweep(name: str, overrides: Overrides) -> SweepPlan:
    path = shipped_or_own(name, SWEEPS, "sweep")
    presets = {"baseline": SweepSettings.baseline, "student": "greedy"}
    entries = _with_recipe(
        [*compose(path, SWEEPS, [*presets]).values(), *read_overrides(overrides)]
    )
    keys = read_keys(path, entries, SWEEP_KEYS | SCHEDULE_KEYS, presets, [PARAMS, CONFIRM])
    followers = dict(keys.scope.asked)  # the sweep's own keys that copy others
    keys.require_even("games", "confirm_games")
    most_within_limit(keys, "trials", MAX_TRIALS)
    sweep = schema.build(SweepSettings, keys.values)
    run, openings = keys.run()
    source = keys.source("baseline")
    recipe = _recipe(keys, sweep, path, run, source.player)

    swept = {
        entry.key: keys.scope.find(entry.written, entry).renamed(entry.key)
        for entry in keys.prefixed[PARAMS]
        if entry.text != "null" and (recipe or entry.key not in SWEEPABLE_KEYS)
    }
    if not 0 < len(swept) <= MAX_PARAMETERS:
        raise InputError(f"{path}: params: a sweep needs 1 to {MAX_PARAMETERS} keys to vary.")
    parameters = {key: parse_parameter(entry) for key, entry in swept.items()}
    require_flags(source.player, swept.values())
    for key, parameter in parameters.items():
        if key in followers:
            raise followers[key].error(
                f"{key} is swept, and only a key of the baseline can refer to it."
            )
        if key in SECTIONS and isinstance(parameter, Choice):
            for preset in parameter.values:
                source.presets[key, preset] = compose_preset(replace(swept[key], text=preset))
    written = {
        key: entry.text or f"choice({', '.join(item.text for item in entry.items or ())})"
        for key, entry in swept.items()
    }
    plan = SweepPlan(
        path.stem, source, parameters, written, sweep, run, openings, recipe, deadline_of(keys)
    )
    samples = plan.samples()
    for sample in samples:
        if recipe and not sample.weights:
            check_teacher(recipe.learning, "params", sample)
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


def _with_recipe(entries: list[Entry]) -> list[Entry]:
    """The keys of a recipe that `recipe` names lie under the sweep's own."""
    named = [entry for entry in entries if entry.key == "recipe"]
    if not named or named[-1].deletes or named[-1].text.lower() in schema.UNSET_WORDS:
        return entries
    choice = named[-1]
    _, written = recipe_entries(str(choice.path()) if choice.path().is_file() else choice.text)
    lowest = min(entry.layer for entry in entries) - 1
    inherited = [
        replace(
            entry.renamed(re.sub(r"^expert\b", "baseline", entry.key)), layer=lowest + entry.layer
        )
        for entry in written
        if not entry.key.startswith(("description", "rating.", "opponent"))
    ]
    # What a recipe leaves out has the recipe's defaults, which are not all a sweep's.
    learner = next((entry.text for entry in inherited if entry.key == "learner"), "network")
    start = replace(choice, key="start", text="random" if learner == "network" else "zero")
    return [replace(start, layer=lowest - MAX_FILES), *inherited, *entries]


def _recipe(
    keys: Keys, sweep: SweepSettings, path: Path, run: RunSettings, baseline: Player
) -> RecipePlan | None:
    if GOALS[sweep.goal].advice_for != "training":
        swept = (f"params.{key}" for key in (*SWEEPABLE_KEYS, "training."))
        keys.forbid((*LEARNING_KEYS, *TRAINING_ONLY, *swept), f"goal is {sweep.goal}", "goal")
        return None
    keys.forbid((f"{CONFIRM}.",), f"goal is {sweep.goal}", "")
    keys.forbid(("params.selfplay.games",), "every trial gets the same compute", "")
    if sweep.confirm_games < 2 * sweep.confirm_seeds:
        raise InputError(f"{path}: confirm_games must be at least twice confirm_seeds.")
    learning = plan_learning(keys, run, baseline)
    check_teacher(learning, "baseline", baseline)
    if not learning.settings().selfplay.games:
        raise keys.entries["selfplay.games"].error("it must be 1 or more.")
    if learning.start:
        keys.forbid(("params.model.",), "the network's size is that of `start`", "")
    if learning.start_weights:
        keys.forbid(("window", "params.window"), "a leaf learner keeps no games", "learner")
    settings = RecipeSettings(
        **{key: keys.values[key] for key in SCHEDULE_KEYS if key in keys.values}
    )
    return RecipePlan(path.stem, settings, learning, (), baseline, None, run, None)
