"""`explore selfplay`."""

import contextlib
import functools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from explore.api import common
from explore.api.common import Result
from explore.arena.arena import Arena, Pairing
from explore.arena.observer import Observer
from explore.arena.outputs import Output
from explore.arena.selfplay import describe, games_of, pairs_for, play_games
from explore.config.selfplay import SelfPlayPlan, plan_selfplay
from explore.identity import identity_of
from explore.records import files
from explore.reporting.tracker import Tracker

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
    with contextlib.closing(arena), contextlib.ExitStack() as stack:
        common.prepare(arena, dry_run)
        common.warn_of_self_play_copies(observer, plan.player, plan.selfplay, plan.openings)
        if dry_run:
            return plan.settings() | common.outside_effects(arena)

        tracker = Tracker(observer.say)
        subject = identity_of(plan.selfplay) | {"games": None, "player": plan.player.fingerprint()}
        output = Output(plan.out, arena, subject)
        stack.enter_context(output.locked())
        games = max(plan.selfplay.games, output.open_run(plan.seed_given, fresh))
        if games > plan.selfplay.games:
            observer.say(f"{plan.out.name} already holds {games} games, and keeps them.")
        journal, seed = arena.journal, {"seed": arena.settings.seed}
        size = max(games, *journal.finished_sizes, 0)  # MLflow keeps the largest
        params = common.run_params(arena, plan.settings() | seed, player=plan.player)
        del params["games"]  # it may grow, and MLflow's parameters cannot, so it is a metric
        name = f"selfplay {plan.player.name}"
        with tracker.run(journal, name, params, size, arena.replaced) as unpublished:
            play_games(arena, {pairing: pairs_for(games)}, "Playing")
            arena.finish(size)
            facts = seed | common.run_facts(journal, tracker)
            observer.stage(f"Writing {plan.out.name}")
            output.write(games_of(arena, LABEL, games), games)
            result, written = _write_files(plan, arena, games, facts, params)
            if unpublished:
                tracker.publish(common.metrics_of(result), written)
        return result


def _write_files(
    plan: SelfPlayPlan, arena: Arena, games: int, facts: Result, params: Result
) -> tuple[Result, list[Path]]:
    from explore.reporting import pages  # matplotlib is slow to import

    journal, records = arena.journal, functools.partial(games_of, arena, LABEL, games)
    result = {"player": plan.player.name, "out": str(plan.out)}
    result |= describe(arena.game, records()) | facts
    return result, [
        files.write_text(Path(facts["report"]), [pages.selfplay_page(result, records())]),
        *files.write_games(journal.folder, arena.game, records),
        files.write_json(journal.folder / "settings.json", params),
        files.write_json(journal.folder / "result.json", result),
    ]
