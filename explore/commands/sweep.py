"""`explore sweep`: better settings than a baseline's, confirmed on fresh games."""

from explore.arena.arena import Arena, Pairing
from explore.commands.run import Command, Run, Settings, warn_of_copies
from explore.config import schema
from explore.config.overrides import Overrides
from explore.config.players import player_yaml
from explore.identity import identity_of
from explore.learning.settings import SWEEPABLE_KEYS
from explore.rating.elo import Rating
from explore.records.files import write_text
from explore.reporting import wording
from explore.reporting.report import Report
from explore.results import as_dict
from explore.search.player import Player
from explore.tuning.goals import GOALS
from explore.tuning.planning import plan_sweep
from explore.tuning.results import Setting, SweepResult, TrialResult


class Sweep(Command[SweepResult]):
    kind, size_key = "sweep", "trials"

    def __init__(self, name: str, overrides: Overrides) -> None:
        self.plan = plan = plan_sweep(name, overrides)
        self.run, self.openings, self._samples = plan.run, plan.openings, plan.samples()
        self.players = [*plan.students(), *self._samples, plan.baseline]
        self.roles, self.title = {"baseline": plan.baseline}, f"sweep {plan.name}"
        self.most_pairs = max(plan.sweep.trials * plan.sweep.games, plan.sweep.confirm_games) // 2

    def settings(self) -> Settings:
        learning = self.plan.learning.described() if self.plan.learning else {}
        return schema.values_of(self.plan.sweep) | {"params": self.plan.written} | learning

    def identity(self) -> Settings:
        plan = self.plan
        identity = identity_of(plan.sweep) | plan.fingerprint()
        del identity["trials"], identity["description"]
        return identity | {
            "name": plan.name,
            "baseline": plan.baseline.fingerprint(),
            "lesson": plan.learning and plan.learning.fingerprint(),
            # A list, because the order of the parameters shapes the proposals.
            "params": [[key, identity_of(parameter)] for key, parameter in plan.parameters.items()],
        }

    def check(self, arena: Arena) -> None:
        plan = self.plan
        self._goal = GOALS[plan.sweep.goal](plan, arena)
        pairings = [Pairing("", sample, plan.baseline) for sample in self._samples]
        warn_of_copies(arena, pairings, max(plan.sweep.games, plan.sweep.confirm_games) // 2)

    def work(self, run: Run, size: int) -> SweepResult:
        from explore.tuning.sweep import Search  # scipy and Optuna are slow to import

        def publish(trial: TrialResult) -> None:
            label, params = trial.score.match, trial.setting.params
            players = self.plan.candidate(label, params), self.plan.baseline
            run.publish_match(label, *players, trial.score, params, variety=trial.variety)

        result = Search(self.plan, run.arena, self._goal).run(size, publish)
        found = result.recommended
        publish(TrialResult(found.setting, found.profile.variety, found.score))
        return result

    def report(self, run: Run, result: SweepResult) -> Report:
        from explore.reporting.plots import save
        from explore.tuning import plots

        plan, found, better = self.plan, result.recommended, result.verdict == "better"
        best = plan.candidate("recommended" if better else "best found", found.setting.params)
        advised = found.setting if better else result.baseline.setting
        best_file = _player_file(best, found.setting)
        values = {"recommended": advised.params, "best_found": found.setting.params}
        figures = plots.figures(result, self._goal.elo_label, best, plan.baseline)
        metrics = {
            "trials": len(result.trials),
            "baseline_variety": result.baseline.profile.variety,
        }
        rejected = {} if better else {"Rejected": found.best_found_file}
        study = ["optuna-dashboard", result.study["storage"]]
        tables = {"effects": _effects(result), "outlook": _outlook(result)}
        return Report(
            f"Sweep: {result.sweep}",
            result.advice + wording.limit_drew(found.score.totals),
            [*_details(result), self._goal.scope],
            run.games_of([*(trial.score for trial in result.trials), found.score]),
            as_dict(found) | values | metrics,
            tables=list(tables.values()) if result.effects else [],
            links={"Player": found.file, **rejected, "Study": study},
            page=figures | tables | _listings(result) | {"player_file": best_file},
            files=[
                save(figures["front"], found.file.with_name("elo_against_variety.png")),
                write_text(found.file, [_player_file(best if better else plan.baseline, advised)]),
                write_text(found.best_found_file, [best_file]),
            ],
            tags=values,
        )


def _player_file(player: Player, setting: Setting) -> str:
    training = " ".join(f"{key}={x}" for key, x in setting.params.items() if key in SWEEPABLE_KEYS)
    return f"# Train with: {training}\n" * bool(training) + player_yaml(player)


def _details(result: SweepResult) -> list[str]:
    score, names = result.recommended.score, {"a": "The settings tried", "b": result.baseline.name}
    students = (
        f" between {len(score.elo_by_seed)} fresh students a side" if score.elo_by_seed else ""
    )
    lines = [
        f"This holds for {result.conditions}. The Elo comes from {score.totals.games} fresh "
        f"games{students}, played after {wording.counted(len(result.trials), 'trial')}.",
        *wording.caveats(result.totals, score.looks, names),
    ]
    failed = f"{wording.counted(result.failed_trials, 'trial')} failed in training."
    return [*lines, failed] if result.failed_trials else lines


def _outlook(result: SweepResult) -> str:
    gain = result.gain_from_doubling
    amount = "under 1 Elo" if gain < 1 else f"about {gain:.0f} Elo"
    return f"Doubling the games (trials={2 * len(result.trials)}) would likely gain {amount}."


def _effects(result: SweepResult) -> wording.Table:
    """The key that moves Elo most comes first."""
    rows = [["Setting", "Baseline", "Best found", "As good", "Moves Elo by", "Variety by"]]
    for key, effect in sorted(result.effects.items(), key=lambda item: -item[1].elo_span):
        ends = dict.fromkeys(map(wording.value_text, effect.as_good))
        as_good = (", " if effect.scale == "choice" else " to ").join(ends)
        values = (_value(side.setting, key) for side in (result.baseline, result.recommended))
        rows.append([key, *values, as_good, f"{effect.elo_span:.0f}", f"{effect.variety_span:.2f}"])
    return rows


def _listings(result: SweepResult) -> dict[str, wording.Table]:
    def row(setting: Setting, variety: float, rating: Rating) -> list[str]:
        values = (_value(setting, key) for key in result.effects)
        return [*values, f"{variety:.2f}", wording.elo_with_interval(rating)]

    heading = [[*result.effects, "Variety", "Elo"]]
    front = [row(Setting(x.params, []), x.variety, x.rating) for x in result.front]
    trials = [row(x.setting, x.variety, x.score.rating) for x in result.trials]
    return {"front_rows": heading + front, "trial_rows": heading + trials}


def _value(setting: Setting, key: str) -> str:
    value = setting.params[key]
    if value is None and key.startswith("engine.options."):
        return "default"
    if value is None and "." not in key:
        return "its own"  # none of the swept presets
    return "unused" if key in setting.unused else wording.value_text(value)
