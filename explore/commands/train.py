"""`explore train`: a network from data or by Expert Iteration, or alpha-beta's weights."""

from dataclasses import dataclass
from pathlib import Path

from explore.arena import selfplay
from explore.arena.arena import Arena
from explore.commands.run import Command, Run, Settings
from explore.config.overrides import Overrides
from explore.identity import identity_of
from explore.learning.iteration import Iteration, Iterations
from explore.learning.learners import make_learner
from explore.learning.recipe import plan_recipe
from explore.linear.weights import KINDS
from explore.rating.elo import Rating
from explore.rating.score import Score, Totals
from explore.reporting import wording
from explore.reporting.report import Interim, Report
from explore.results import Inline, as_dict
from explore.storage import digest_of

TITLES = {"network": "Network", "onnx": "ONNX", "weights": "Weights", "player": "Player"}


@dataclass(frozen=True)
class TrainResult:
    recipe: str
    learner: str
    opponent: str
    rating: Inline[Rating]
    verdict: str
    looks: int
    iterations: list[Iteration]
    final: Score
    totals: Inline[Totals]
    exported: Inline[dict[str, Path]]


class Train(Command[TrainResult]):
    kind, size_key = "train", "iterations"

    def __init__(self, recipe: str, overrides: Overrides) -> None:
        self.plan = plan = plan_recipe(recipe, overrides)
        self._settings, self._rows = plan.learning.settings(), list[Iteration]()
        self.run, self.openings, self.players = plan.run, plan.openings, plan.players()
        self.roles, self.title = {}, f"train {plan.name}"
        self.most_pairs = max(self._settings.selfplay.games, plan.recipe.rating.final_games) // 2

    def settings(self) -> Settings:
        return self.plan.settings()

    def identity(self) -> Settings:
        plan = self.plan
        identity = identity_of(plan.recipe) | {
            "name": plan.name,
            "lesson": plan.learning.fingerprint(),
            "data": [digest_of(path) for path in plan.data],
            "expert": plan.expert.fingerprint(),
            "opponent": plan.opponent and plan.opponent.fingerprint(),
        }
        del identity["description"]
        if self._settings.train.schedule == "constant" and self._settings.first_simulations == 1:
            del identity["iterations"]  # no earlier iteration depends on it, so the run can grow
        return identity

    def check(self, arena: Arena) -> None:
        plan = self.plan
        self._learner = make_learner(arena, plan)
        selfplay.warn_of_copies(
            arena.observer, plan.expert, self._settings.selfplay, plan.learning.openings
        )

    def work(self, run: Run, size: int) -> TrainResult:
        plan, iterations = self.plan, Iterations(self.plan, run.arena, self._learner)
        self._rows = iterations.rows
        for row in iterations.run(size):
            figures = [f"{name} {text}" for name, text in _figures(row).items()]
            figures += [wording.elo_with_interval(row.on_ladder)] if row.on_ladder else []
            run.arena.observer.say(f"Iteration {row.iteration} of {size}: {', '.join(figures)}")
            curves = {"iteration": row.iteration, "training": row.training, "pieces": row.pieces}
            unique = (row.selfplay or {}).get("unique_positions")
            others = {"unique_positions": unique, "curve": row.on_ladder and as_dict(row.on_ladder)}
            run.tracker.publish_step(row.iteration, curves | others)
        final, opponent = iterations.final_score(), plan.opponent
        return TrainResult(
            recipe=plan.name,
            learner=self._settings.learner,
            opponent=opponent.name if opponent else "its start",
            rating=final.rating,
            verdict=final.verdict,
            looks=final.looks,
            iterations=iterations.rows,
            final=final,
            totals=iterations.totals(),
            exported=self._learner.export(size),
        )

    def interim(self, run: Run) -> Interim:
        from explore.learning import plots

        if not (rows := self._rows):
            return Interim()
        figure = (
            {"Losses": plots.losses(rows)}
            if rows[0].training
            else {"Piece values": plots.pieces(rows)}
        )
        games = run.games_of([row.rating.score for row in rows if row.rating])
        return Interim([], figure, [_table(rows)], games)

    def report(self, run: Run, result: TrainResult) -> Report:
        from explore.learning import plots

        rows, final, is_network = result.iterations, result.final, result.learner == "network"
        trained = "the trained network" if is_network else "the trained evaluation"
        verdict = wording.comparison(trained, result.opponent, final)
        played = sum(row.selfplay["games"] for row in rows if row.selfplay)
        positions = sum(row.training["positions"] for row in rows if row.training)
        sources = [f"{positions:,} positions"] if is_network else []
        sources += [f"{played:,} games of self-play"] if played else []
        rounds = wording.counted(len(rows), "iteration")
        ladder = rows[0].on_ladder and plots.elo_by_iteration(rows, final, not self.plan.opponent)
        return Report(
            f"Training: {result.recipe}",
            verdict[0].upper() + verdict[1:],
            [
                f"It trained on {' from '.join(sources)}, in {rounds}. "
                f"The Elo comes from {final.totals.games} new games.",
                *wording.caveats(final.totals, final.looks, {"a": "It", "b": result.opponent}),
            ],
            run.games_of([*(row.rating.score for row in rows if row.rating), final]),
            {},
            links={TITLES[key]: path for key, path in result.exported.items()},
            page={
                "ladder": ladder,
                "progress": (plots.losses if is_network else plots.pieces)(rows),
                "rows": _table(rows),
            },
            files=list(result.exported.values()),
        )


def _figures(row: Iteration) -> dict[str, str]:
    """Losses are on held-out positions where there were any."""
    if not row.training:
        pieces = row.pieces or {}
        return {kind: f"{pieces[kind]:.2f}" for kind in KINDS if kind in pieces}
    figures = row.training.get("held_out", row.training)
    return {
        "policy loss": f"{figures['policy_loss']:.3f}",
        "value loss": f"{figures['value_loss']:.3f}",
        "accuracy": f"{figures['accuracy']:.1%}",
    }


def _table(iterations: list[Iteration]) -> wording.Table:
    rows = []
    for row in iterations:
        cells = {"iteration": str(row.iteration), "minutes": f"{row.seconds / 60:.1f}"}
        if unique := (row.selfplay or {}).get("unique_positions"):
            cells["unique"] = f"{unique:.0%}"
        rating = {"rating": wording.elo_with_interval(row.on_ladder)} if row.on_ladder else {}
        rows.append(cells | _figures(row) | rating)
    heading = [name.capitalize() for name in rows[0]]
    return [heading, *([cells.get(name, "-") for name in rows[0]] for cells in rows)]
