"""`explore train`, and `explore export onnx`."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from explore.api import common
from explore.api.common import Result
from explore.arena.arena import Arena
from explore.arena.observer import Observer
from explore.config.single import plan_player
from explore.errors import InputError
from explore.identity import identity_of
from explore.learning.iteration import Iterations, Learner
from explore.learning.leaf_learner import LeafLearner
from explore.learning.recipe import RecipePlan, plan_recipe
from explore.records import files
from explore.reporting import sentences
from explore.reporting.tracker import Tracker
from explore.seeds import derive_seed
from explore.storage import digest_of

ELO = ("elo", "elo_low", "elo_high")
FINAL = (*ELO, "verdict", "looks", "confidence")


def train(
    recipe: str | os.PathLike[str],
    *overrides: str | Mapping[str, Any],
    fresh: bool = False,
    dry_run: bool = False,
    observer: Observer | None = None,
    **keys: Any,
) -> Result:
    """Run a shipped recipe, or one from a file. Settings are KEY=VALUE words, dicts or keywords."""
    plan = plan_recipe(os.fspath(recipe), [*overrides, keys])
    observer, learning = observer or Observer(), plan.learning
    most_games = max(learning.settings().selfplay.games, plan.recipe.rating.final_games)
    arena = Arena(plan.run, plan.players(), plan.openings, most_games // 2, observer)
    with contextlib.closing(arena):
        make_learner = _prepare(plan, arena, dry_run)
        selfplay = learning.settings().selfplay
        common.warn_of_self_play_copies(observer, plan.expert, selfplay, learning.openings)
        if dry_run:
            return plan.settings() | common.outside_effects(arena)

        tracker = Tracker(observer.say)
        journal = arena.open_journal("train", _subject(plan), fresh)
        count = common.size_to_reach(arena, plan.recipe.iterations, "iterations")
        params = common.run_params(arena, plan.settings())
        del params["iterations"]  # it may grow, and MLflow's parameters cannot, so it is a metric
        with tracker.run(
            journal, f"train {plan.name}", params, count, arena.replaced
        ) as unpublished:

            def on_iteration(row: Result) -> None:
                observer.say(sentences.iteration_line(row, count))
                if unpublished:
                    tracker.publish_step(row["iteration"], _curves(row))

            learner = make_learner()
            found = Iterations(plan, arena, learner).run(count, on_iteration)
            arena.finish(count)
            observer.stage("Writing the report")
            exported = learner.export(count)
            result = _result(plan, found, exported) | common.run_facts(journal, tracker)
            written = [*exported.values(), *_write_files(arena, result, params)]
            if unpublished:
                tags = {"verdict": result["verdict"]}
                tracker.publish(common.metrics_of(result), written, tags=tags)
        return result


def export_onnx(name: str, out: Path, overrides: Sequence[str]) -> Path:
    from explore.networks.formats.onnx_writer import write_onnx
    from explore.networks.loading import load_network, read_graph

    player, run, _ = plan_player("greedy", [{"network": name}, *overrides], ("game", "board_size"))
    network, game = player.network, run.rules
    if out.exists():
        raise InputError(f"--out {out} exists. Choose another name, or delete it.")
    policy_size = load_network(network, game, "cpu", "fp32").policy_size
    if game.name == "shogi" and read_graph(network).planes[0] != game.shape.planes:
        raise InputError(
            f"{network.path} takes python-dlshogi2's inputs, which dlshogi cannot give."
        )
    return write_onnx(read_graph(network), policy_size, out)


def _prepare(plan: RecipePlan, arena: Arena, dry_run: bool) -> Callable[[], Learner]:
    """Checks the learner's input. It can be made once the journal is open."""
    learning = plan.learning
    if learning.start_weights:
        common.prepare(arena, dry_run)
        return functools.partial(LeafLearner, plan, arena)
    from explore.learning.network_learner import NetworkLearner  # torch loads as the workers start
    from explore.learning.samples import checked_files
    from explore.learning.weights import starting_graph

    common.prepare(arena, dry_run)
    seed = derive_seed(plan.run.seed, "start")
    start = starting_graph(arena.game, learning.start, learning.settings().model, seed)
    arena.observer.stage("Reading the data")
    data = checked_files(plan.data, arena.game, arena.observer.say)
    return functools.partial(NetworkLearner, plan, arena, start, data)


def _subject(plan: RecipePlan) -> Result:
    subject = identity_of(plan.recipe) | {
        "name": plan.name,
        "lesson": plan.learning.fingerprint(),
        "data": [digest_of(path) for path in plan.data],
        "expert": plan.expert.fingerprint(),
        "opponent": plan.opponent and plan.opponent.fingerprint(),
    }
    del subject["description"]
    if plan.learning.settings().train.schedule == "constant":
        del subject["iterations"]  # no earlier iteration depends on it, so the run can grow
    return subject


def _curves(row: Result) -> Result:
    curves = {key: row.get(key) for key in ("iteration", "training", "pieces")}
    curves["unique_positions"] = row.get("selfplay", {}).get("unique_positions")
    return curves | {"curve": {key: row.get(key) for key in ELO}}


def _result(plan: RecipePlan, found: Result, exported: Mapping[str, Path]) -> Result:
    return {
        "recipe": plan.name,
        "learner": plan.learning.settings().learner,
        "opponent": plan.opponent.name if plan.opponent else "its start",
        **{key: found["final"][key] for key in FINAL},
        **found,
        **{key: str(path) for key, path in exported.items()},
    }


def _write_files(arena: Arena, result: Result, params: Result) -> Sequence[Path]:
    from explore.reporting import pages  # matplotlib is slow to import

    journal, final = arena.journal, result["final"]

    def records() -> Iterator[Result]:
        for match in [*(row["rating"] for row in result["iterations"] if "rating" in row), final]:
            for record in journal.games(match["match"], match["games"] // 2):
                yield {"match": match["match"]} | record

    page = pages.training_page(result, journal.games(final["match"], final["games"] // 2))
    return [
        files.write_text(Path(result["report"]), [page]),
        *files.write_games(journal.folder, arena.game, records),
        files.write_json(journal.folder / "settings.json", params),
        files.write_json(journal.folder / "result.json", result),
    ]
