"""`explore selfplay`."""

import contextlib
import functools
import os
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from explore.api import common
from explore.api.common import Result
from explore.arena.arena import Arena, Pairing
from explore.arena.observer import Observer
from explore.arena.selfplay import describe, games_of, pairs_for, play_games, write_data
from explore.config.selfplay import SelfPlayPlan, plan_selfplay
from explore.errors import InputError
from explore.records import files
from explore.reporting.tracker import Tracker
from explore.storage import digest_of

LABEL = "selfplay"


def selfplay(
    player: str | os.PathLike[str],
    *overrides: str | Mapping[str, Any],
    out: str | os.PathLike[str],
    fresh: bool = False,
    dry_run: bool = False,
    observer: Observer | None = None,
    **keys: Any,
) -> Result:
    """Write a player's games against itself to `out`, a file that ends in .hcpe3 or .hcpe."""
    plan = plan_selfplay(os.fspath(player), Path(out), [*overrides, keys])
    observer = observer or Observer()
    pairing = Pairing(LABEL, plan.player, plan.player, self_play=plan.selfplay)
    arena = Arena(plan.run, [plan.player], plan.openings, plan.selfplay.games, observer)
    with contextlib.closing(arena):
        common.prepare(arena, dry_run)
        common.warn_of_self_play_copies(observer, plan.player, plan.selfplay, plan.openings)
        if dry_run:
            return plan.settings()

        tracker = Tracker(observer.say)
        subject = asdict(plan.selfplay) | {"games": None, "player": plan.player.fingerprint()}
        journal = arena.open_journal("selfplay", subject, fresh)
        if plan.out.exists() and not fresh and f"wrote/{digest_of(plan.out)}" not in journal.notes:
            raise InputError(
                f"{plan.out} exists, and is not from this run. "
                "Choose another name, or replace it with --fresh."
            )
        games = plan.selfplay.games
        size = max(games, journal.notes.get("finished", 0))  # MLflow keeps the largest
        params = common.run_params(arena, plan.settings(), player=plan.player)
        del params["games"]  # it may grow, and MLflow's parameters cannot, so it is a metric
        with tracker.run(journal, f"selfplay {plan.player.name}", params, size) as unpublished:
            play_games(arena, {pairing: pairs_for(games)}, "Playing")
            arena.finish(size)
            facts = common.run_facts(journal, tracker)
            observer.stage(f"Writing {plan.out.name}")
            result, written = _write_files(plan, arena, facts, params)
            if unpublished:
                tracker.publish(common.metrics_of(result), written)
        return result


def _write_files(
    plan: SelfPlayPlan, arena: Arena, facts: Result, params: Result
) -> tuple[Result, list[Path]]:
    from explore.reporting import pages  # matplotlib is slow to import

    journal, records = arena.journal, functools.partial(games_of, arena, LABEL, plan.selfplay.games)
    # Noted before it takes its name, so that a kill never leaves a file that seems a stranger's.
    plan.out.parent.mkdir(parents=True, exist_ok=True)
    staged = write_data(plan.out.with_name(f".new.{plan.out.name}"), records())
    journal.note(f"wrote/{digest_of(staged)}", True)
    staged.replace(plan.out)

    result = {"player": plan.player.name, "out": str(plan.out)}
    result |= describe(arena.game, records()) | facts
    return result, [
        files.write_text(Path(facts["report"]), [pages.selfplay_page(result, records())]),
        *files.write_games(journal.folder, arena.game, records),
        files.write_json(journal.folder / "settings.json", params),
        files.write_json(journal.folder / "result.json", result),
    ]
