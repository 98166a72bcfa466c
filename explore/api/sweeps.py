"""`explore sweep`."""

import contextlib
import functools
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from explore.api import common
from explore.api.common import Result
from explore.arena.arena import Arena, Pairing
from explore.arena.observer import Observer
from explore.config import schema
from explore.config.players import effective_settings, player_yaml
from explore.identity import identity_of
from explore.learning.settings import SWEEPABLE_KEYS
from explore.learning.students import TrainingCheck
from explore.records import files
from explore.reporting import sentences
from explore.reporting.tracker import Tracker
from explore.search.player import Player
from explore.tuning.plan import SweepPlan, plan_sweep


def sweep(
    name: str | os.PathLike[str],
    *overrides: str | Mapping[str, Any],
    fresh: bool = False,
    dry_run: bool = False,
    observer: Observer | None = None,
    **keys: Any,
) -> Result:
    """Run a shipped sweep, or one from a file. Settings are KEY=VALUE words, dicts or keywords."""
    plan = plan_sweep(os.fspath(name), [*overrides, keys])
    observer = observer or Observer()
    settings, samples = plan.sweep, plan.samples()
    most_pairs = max(settings.trials * settings.games, settings.confirm_games) // 2
    arena = Arena(
        plan.run, [*plan.students(), *samples, plan.baseline], plan.openings, most_pairs, observer
    )
    with contextlib.closing(arena):
        from explore.tuning.sweep import Sweep  # scipy loads while the workers start

        common.prepare(arena, dry_run)
        if plan.learning and plan.learning.start:
            check = TrainingCheck(arena.game, plan.learning.start)
            check.run("cpu", "fp32") if dry_run else arena.pool.gather([check])
        pairings = [Pairing("", sample, plan.baseline) for sample in samples]
        common.warn_of_copies(arena, pairings, max(settings.games, settings.confirm_games) // 2)
        if dry_run:
            return plan.settings() | common.outside_effects(arena)

        tracker = Tracker(observer.say)
        journal = arena.open_journal("sweep", _subject(plan), fresh)
        trials = common.size_to_reach(arena, settings.trials, "trials")
        params = common.run_params(arena, plan.settings(), baseline=plan.baseline)
        del params["trials"]  # it may grow, and MLflow's parameters cannot, so it is a metric
        with tracker.run(
            journal, f"sweep {plan.name}", params, trials, arena.replaced
        ) as unpublished:
            publish_match = functools.partial(_publish_match, plan, arena, tracker)
            found = journal.remember(
                f"result/{trials}",
                lambda: Sweep(plan, arena, publish_match).run(trials),
                # The first release left some keys out.
                lambda stored: (
                    "advice_for" in stored
                    and all(journal.holds(x["match"], x["games"] // 2) for x in _matches(stored))
                ),
            )
            arena.finish(trials)
            observer.stage("Writing the report")
            result = _completed(plan, found, journal.folder) | common.run_facts(journal, tracker)
            written = _write_files(plan, arena, result, params)
            if unpublished:
                for match in _matches(result):
                    publish_match(match)
                tags = {key: result[key] for key in ("verdict", "advice_for")}
                tracker.publish(_metrics(result), written, tags=tags | _values(result))
        return result


def _matches(result: Result) -> list[Result]:
    return [*result["trials"], result["recommended"]]


def _subject(plan: SweepPlan) -> Result:
    settings = identity_of(plan.sweep) | {
        "name": plan.name,
        "baseline": plan.baseline.fingerprint(),
    }
    del settings["trials"], settings["description"]
    settings["lesson"] = plan.learning and plan.learning.fingerprint()
    settings |= plan.fingerprint()
    # A list, because the order of the parameters shapes the proposals.
    return settings | {
        "params": [[key, identity_of(parameter)] for key, parameter in plan.parameters.items()]
    }


def _completed(plan: SweepPlan, found: Result, folder: Path) -> Result:
    """With the paths, which are not journalled because a folder may move."""
    return found | {
        "recommended": found["recommended"]
        | {
            "file": str(folder / "recommended.yaml"),
            "best_found_file": str(folder / "best_found.yaml"),
        },
        "baseline": found["baseline"] | plan.described({}),
        "conditions": sentences.conditions(effective_settings(plan.baseline), plan.run.rules),
        "variety_plies": min(plan.sweep.variety_plies, plan.run.max_plies),
    }


def _write_files(plan: SweepPlan, arena: Arena, result: Result, params: Result) -> list[Path]:
    from explore.reporting import pages, plots  # matplotlib is slow to import

    journal, found = arena.journal, result["recommended"]
    better = result["verdict"] == "better"
    player = plan.candidate("recommended" if better else "best found", found["params"])
    player_file, front = _player_file(player, found["params"]), plots.front(result)
    kept = _player_file(plan.baseline, result["baseline"]["params"])
    front.savefig(picture := journal.folder / "elo_against_variety.png", dpi=130)
    page = pages.sweep_page(result, front, player, plan.baseline, player_file)

    def records() -> Iterator[Result]:
        for match in [*result["trials"], found]:
            for record in journal.games(match["match"], match["games"] // 2):
                yield {"match": match["match"]} | record

    return [
        picture,
        files.write_text(Path(result["report"]), [page]),
        files.write_text(Path(found["file"]), [player_file if better else kept]),
        files.write_text(Path(found["best_found_file"]), [player_file]),
        *files.write_games(journal.folder, arena.game, records),
        files.write_json(journal.folder / "settings.json", params),
        files.write_json(journal.folder / "result.json", result),
    ]


def _player_file(player: Player, params: Result) -> str:
    training = " ".join(f"{key}={x}" for key, x in params.items() if key in SWEEPABLE_KEYS)
    return f"# Train with: {training}\n" * bool(training) + player_yaml(player)


def _publish_match(plan: SweepPlan, arena: Arena, tracker: Tracker, match: Result) -> None:
    """A trial or a confirmation, as a child run."""
    label = match["match"]
    candidate = plan.candidate(label, match["params"])
    params = common.run_params(arena, schema.values_of(plan.run), a=candidate, b=plan.baseline)
    # MLflow can plot and filter by numbers only if they are metrics.
    metrics = common.metrics_of(match) | match["params"]
    records = functools.partial(arena.journal.games, label, match["games"] // 2)
    tracker.publish_child(
        label,
        params | match["params"] | {"games": match["games"]},
        metrics,
        lambda folder: files.write_games(folder, arena.game, records),
    )


def _metrics(result: Result) -> Result:
    found = result["recommended"]
    return (
        common.metrics_of(found)
        | common.metrics_of(result)
        | {
            "trials": len(result["trials"]),
            "baseline_variety": result["baseline"]["variety"],
            "gain_from_doubling": result["gain_from_doubling"],
        }
        | _values(result)
    )


def _values(result: Result) -> Result:
    """The swept keys' values that the verdict recommends, and those of the best setting found."""
    advised = result["recommended" if result["verdict"] == "better" else "baseline"]
    return {"recommended": advised["params"], "best_found": result["recommended"]["params"]}
