"""`explore match`."""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from explore.api import common
from explore.api.common import Result
from explore.arena.arena import Arena, Pairing
from explore.arena.match import Standing, breakdown, elo_history, play_match, summary
from explore.arena.observer import Observer
from explore.config.matches import MatchPlan, plan_match
from explore.config.players import differences
from explore.identity import identity_of
from explore.records import files
from explore.reporting import sentences
from explore.reporting.tracker import Tracker


def match(
    a: str | os.PathLike[str],
    b: str | os.PathLike[str],
    *overrides: str | Mapping[str, Any],
    fresh: bool = False,
    dry_run: bool = False,
    observer: Observer | None = None,
    **keys: Any,
) -> Result:
    """Play `a` against `b`, each a preset or a file. Keys come as words, dicts or keywords."""
    plan = plan_match(os.fspath(a), os.fspath(b), [*overrides, keys])
    observer = observer or Observer()
    pairing = Pairing("match", plan.a, plan.b)
    arena = Arena(plan.run, [plan.a, plan.b], plan.openings, plan.match.games // 2, observer)
    with contextlib.closing(arena):
        common.prepare(arena, dry_run)
        players: Result = {
            "a": plan.a.name,
            "b": plan.b.name,
            "differences": differences(plan.a, plan.b),
        }
        observer.table(
            sentences.difference_rows(players), otherwise="The two players' settings are the same."
        )
        common.warn_of_copies(arena, [pairing], plan.match.games // 2)
        if dry_run:
            return plan.settings() | common.outside_effects(arena)

        tracker = Tracker(observer.say)
        subject = {
            "a": plan.a.fingerprint(),
            "b": plan.b.fingerprint(),
            "sprt": identity_of(plan.match.sprt),
        }
        journal = arena.open_journal("match", subject, fresh)
        games = common.size_to_reach(arena, plan.match.games, "games")
        params = common.run_params(arena, plan.settings(), a=plan.a, b=plan.b)
        del params["games"]  # it may grow, and MLflow's parameters cannot, so it is a metric
        with tracker.run(
            journal, f"{plan.a.name} vs {plan.b.name}", params, games, arena.replaced
        ) as unpublished:
            standing = play_match(arena, pairing, games // 2, plan.match.sprt, "Playing")
            arena.pool.close()  # an SPRT may have left games in progress
            arena.finish(games)
            observer.stage("Writing the report")
            result = players | _result(plan, arena, standing) | common.run_facts(journal, tracker)
            _report(arena, pairing, result, params, tracker if unpublished else None)
        return result


def _result(plan: MatchPlan, arena: Arena, standing: Standing) -> Result:
    tally, sprt = standing.tally, plan.match.sprt
    look = arena.journal.look(2 * tally.pairs)
    result = summary(tally, look) | {"verdict": tally.verdict(look), "sprt": standing.decision}
    if standing.decision:
        result |= {"llr": standing.llr, "sprt_elo": [sprt.elo0, sprt.elo1]}
    result |= breakdown(arena.journal.games("match", tally.pairs))
    if plan.run.resign.threshold is None:
        result["resignation"] = None
    return result


def _report(
    arena: Arena, pairing: Pairing, result: Result, params: Result, tracker: Tracker | None
) -> None:
    from explore.reporting import pages  # matplotlib is slow to import

    journal, pairs = arena.journal, result["games"] // 2
    history = elo_history(arena, pairing, pairs)
    page = pages.match_page(result, history, journal.games(pairing.label, pairs))
    written = [
        files.write_text(Path(result["report"]), [page]),
        *files.write_games(journal.folder, arena.game, lambda: journal.games(pairing.label, pairs)),
        files.write_json(journal.folder / "settings.json", params),
        files.write_json(journal.folder / "result.json", result),
    ]
    if tracker:
        metrics = common.metrics_of(result) | {"resignation": result["resignation"]}
        tracker.publish(metrics, written, history, {"verdict": result["verdict"]})
