"""`explore sweep`: better settings than a baseline's, confirmed on fresh games."""

import pkgutil
from dataclasses import replace

from explore.arena.arena import Arena, Pairing
from explore.arena.folders import runs_of
from explore.commands.estimate import Workload
from explore.commands.run import Command, Run, Settings, warn_of_copies
from explore.config import schema
from explore.config.conditions import conditions_sentence
from explore.config.dlshogi.sweeps import advised_command
from explore.config.overrides import Overrides
from explore.config.players import differences, player_yaml
from explore.identity import identity_of
from explore.learning.recipe import SCHEDULE_KEYS
from explore.rating.elo import Rating
from explore.records.files import write_text
from explore.records.journal import Journal, heading_in
from explore.reporting import wording
from explore.reporting.report import Interim, Report
from explore.results import as_dict
from explore.search.player import Player
from explore.tuning.goals import GOALS
from explore.tuning.goals.strength import BASELINE_FILE
from explore.tuning.plan import WAVE, SweepPlan
from explore.tuning.planning import TRAINING_ONLY, plan_sweep
from explore.tuning.results import Setting, SweepResult, TrialResult


class Sweep(Command[SweepResult]):
    kind, size_key, children = "sweep", "trials", "trials"
    already_finished = "This run's trials are already finished"  # a new confirmation may follow

    def __init__(self, name: str, overrides: Overrides) -> None:
        self.plan = plan = plan_sweep(name, overrides)
        self.run, self.openings, self._samples = plan.run, plan.openings, plan.samples()
        self.players = [*plan.students(), *self._samples, plan.baseline]
        self.deadline, self._trials = plan.deadline, list[TrialResult]()
        if (large := plan.confirming) is not plan:
            self.players = [*large.samples()[:2], large.baseline, *self.players]
            self.extras = f", confirmed with {self._confirm_keys()}"
        self.roles, self.title = {"baseline": plan.baseline}, f"sweep {plan.name}"
        at_once = min(plan.sweep.trials, WAVE) * plan.sweep.games
        self.most_pairs = max(at_once, plan.sweep.confirm_games) // 2
        if plan.recipe:
            self.games_in_tasks = WAVE * plan.recipe.learning.settings().selfplay.games

    def settings(self) -> Settings:
        plan, settings = self.plan, schema.values_of(self.plan.sweep)
        if plan.recipe:
            settings |= plan.recipe.learning.described()
            settings |= {key: getattr(plan.recipe.recipe, key) for key in SCHEDULE_KEYS}
        unused = ("probes", "variety_plies") if plan.recipe else TRAINING_ONLY
        settings = {key: value for key, value in settings.items() if key not in unused}
        return settings | {"params": plan.written} | self._confirm_keys()

    def _confirm_keys(self) -> Settings:
        changed = differences(self.plan.confirming.baseline, self.plan.baseline)
        return {f"confirm.{key}": value for key, (value, _) in changed.items()}

    def identity(self) -> Settings:
        plan = self.plan
        identity = identity_of(plan.sweep) | plan.fingerprint()
        del identity["trials"], identity["description"]
        return identity | {
            "name": plan.name,
            "baseline": plan.baseline.fingerprint(),
            "lesson": None,
            # A list, because the order of the parameters shapes the proposals.
            "params": [[key, identity_of(parameter)] for key, parameter in plan.parameters.items()],
        }

    def check(self, arena: Arena) -> None:
        plan = self.plan
        self._goal = GOALS[plan.sweep.goal](plan, arena)
        pairings = [
            Pairing("", sample, plan.baseline) for sample in plan.students() or self._samples
        ]
        warn_of_copies(arena, pairings, max(plan.sweep.games, plan.sweep.confirm_games) // 2)

    def workload(self, arena: Arena, size: int) -> Workload:
        return self._goal.budget.workload(size)

    def open_journal(self, arena: Arena, fresh: bool) -> Journal:
        """Another `confirm_games` goes on with the same trials, in the folder that has them."""
        stored = (heading_in(x).get("identity", {}).get("sweep", {}) for x in runs_of(self.kind))
        sizes = {self.plan.sweep.confirm_games: None} | {
            x.get("confirm_games"): None for x in stored
        }
        identities = [
            (identity := self.identity()),
            *(identity | {"confirm_games": x} for x in sizes),
        ]
        found = next((x for x in identities if arena.stored_run(self.kind, x)), identity)
        if found != identity:
            self.extras += f", confirm_games={self.plan.sweep.confirm_games}"
        return arena.open_journal(self.kind, found, fresh)

    def work(self, run: Run, size: int) -> SweepResult:
        def publish(trial: TrialResult, plan: SweepPlan = self.plan) -> None:
            label, params = trial.score.match, trial.setting.params
            players = plan.candidate(label, params), plan.baseline
            conditions = [] if plan.recipe else [conditions_sentence(players, run.arena.game)]
            run.publish_match(
                label, *players, trial.score, params, conditions, variety=trial.variety
            )

        def follow(trial: TrialResult) -> None:
            number, curve = len(self._trials), as_dict(trial.score.rating)
            self._trials.append(trial)
            curve["variety"] = trial.variety
            run.tracker.publish_step(number, {"trial": number, "curve": curve}, "trial")
            publish(trial)

        search = pkgutil.resolve_name(self._goal.search)
        result: SweepResult = search(self.plan, run.arena, self._goal).run(size, follow)
        for trial in result.trials:  # now with their final Elo
            publish(trial)
        found = result.recommended
        publish(
            TrialResult(found.setting, found.profile.variety, [], found.score), self.plan.confirming
        )
        words, _ = advised_command(self._advised(result), self.plan.parameters)
        return replace(result, selfplay_command=words)

    def _advised(self, result: SweepResult) -> Player:
        plan, params = self.plan.confirming, result.recommended.setting.params
        return (
            plan.candidate("recommended", params) if result.verdict == "better" else plan.baseline
        )

    def conditions(self) -> list[str]:
        return []

    def interim(self, run: Run) -> Interim:
        from explore.tuning import plots

        if not (trials := self._trials):
            return Interim()
        return Interim(
            ["A trial's Elo is not exact. Only the confirmation, on new games, gives a verdict."],
            {"Trials so far": plots.by_trial(trials, self._goal.elo_label)},
            [_trial_rows(trials)],
            run.games_of([trial.score for trial in trials]),
        )

    def size_of(self, result: SweepResult, asked: int) -> int:
        return len(result.trials)

    def report(self, run: Run, result: SweepResult) -> Report:
        from explore.reporting.plots import save
        from explore.tuning import plots

        plan, found, better = self.plan.confirming, result.recommended, result.verdict == "better"
        best = plan.candidate("recommended" if better else "best found", found.setting.params)
        advised = found.setting if better else result.baseline.setting
        best_file = player_yaml(best)
        values = {"recommended": advised.params, "best_found": found.setting.params}
        figures = plots.figures(result, self._goal.elo_label, best, plan.baseline)
        metrics = {
            "trials": len(result.trials),
            "total_games": result.totals.games,
            "forfeits": result.totals.forfeits,
            "forfeits_by_player": result.totals.forfeits_by_player,
            "baseline_variety": result.baseline.profile.variety,
        }
        rejected = {} if better else {"Rejected": found.best_found_file}
        recipe = {"Recipe": found.recipe} if found.recipe else {}
        picture = "elo_against_variety.png" if plots.has_front(result) else "elo_by_trial.png"
        study = ["optuna-dashboard", result.study["storage"]]
        tables = {"effects": _effects(result), "outlook": _outlook(result)}
        return Report(
            f"Sweep: {result.sweep}",
            result.advice + wording.limit_drew(found.score.totals),
            [*_details(result), *self._goal.details(result)],
            run.games_of(
                [*(x.score for x in result.trials), found.score, *(result.other_matches or ())]
            ),
            as_dict(found) | values | metrics,
            tables=list(tables.values()) if result.estimates.effects else [],
            links={**recipe, "Player": found.file, **rejected, "Study": study},
            page=figures | tables | _listings(result) | {"player_file": best_file},
            files=[
                *recipe.values(),
                save(figures["front"], found.file.with_name(picture)),
                write_text(found.file, [player_yaml(self._advised(result))]),
                write_text(found.best_found_file, [best_file]),
                write_text(found.file.with_name(BASELINE_FILE), [player_yaml(plan.baseline)]),
            ],
            tags=values | {"conditions": result.conditions},
            closing=advised_command(self._advised(result), plan.parameters)[1],
        )


def _details(result: SweepResult) -> list[str]:
    score, names = result.recommended.score, {"a": "The settings tried", "b": result.baseline.name}
    students = f" between {len(score.elo_by_seed or ())} new runs per side" * bool(result.race)
    small = f" with {result.trial_conditions}" * (result.trial_conditions != result.conditions)
    lines = [
        f"This result is for {result.conditions}. The Elo comes from {score.totals.games} new "
        f"games{students}, played after {wording.counted(len(result.trials), 'trial')}{small}.",
        *(
            f"The best {key} is at the end of its range. A wider range may have a better value."
            for key, effect in result.estimates.effects.items()
            if effect.at_edge
        ),
        *wording.caveats(result.totals, score.looks, names),
    ]
    failed = f"{wording.counted(result.failed_trials, 'trial')} failed in training."
    return [*lines, failed] if result.failed_trials else lines


def _outlook(result: SweepResult) -> str:
    if result.advice_for == "training":  # so few runs leave the model's figure far too high
        return f"More trials (trials={2 * len(result.trials)}) may find a better recipe."
    gain = result.estimates.gain_from_doubling
    amount = "under 1 Elo" if gain < 1 else f"about {gain:.0f} Elo"
    return f"Doubling the games (trials={2 * len(result.trials)}) would likely gain {amount}."


def _effects(result: SweepResult) -> wording.Table:
    """The key that moves Elo most comes first."""
    rows = [["Setting", "Baseline", "Best found", "Likely within", "Elo span", "Variety span"]]
    for key, effect in sorted(result.estimates.effects.items(), key=lambda item: -item[1].elo_span):
        ends = dict.fromkeys(map(wording.value_text, effect.as_good))
        as_good = (", " if effect.scale == "choice" else " to ").join(ends)
        values = (_value(side.setting, key) for side in (result.baseline, result.recommended))
        rows.append([key, *values, as_good, f"{effect.elo_span:.0f}", _share(effect.variety_span)])
    return [row[:-1] for row in rows] if result.baseline.profile.variety is None else rows


def _listings(result: SweepResult) -> dict[str, wording.Table]:
    front = [_row(Setting(x.params, []), x.variety, x.rating) for x in result.estimates.front]
    heading = [*next((x.params for x in result.estimates.front), ()), "Variety", "Elo"]
    return {"front_rows": [heading, *front], "trial_rows": _trial_rows(result.trials)}


def _trial_rows(trials: list[TrialResult]) -> wording.Table:
    variety = ["Variety"] * (trials[0].variety is not None)
    rows = [[x.score.match, *_row(x.setting, x.variety, x.score.rating)] for x in trials]
    return [["Trial", *trials[0].setting.params, *variety, "Elo"], *rows]


def _row(setting: Setting, variety: float | None, rating: Rating) -> list[str]:
    values = [_value(setting, key) for key in setting.params]
    return [*values, *[_share(variety)] * (variety is not None), wording.elo_with_interval(rating)]


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"


def _value(setting: Setting, key: str) -> str:
    value = setting.params[key]
    if value is None and key.startswith("engine.options."):
        return "default"
    if value is None and "." not in key:
        return "its own"  # none of the swept presets
    return "unused" if key in setting.unused else wording.value_text(value)
