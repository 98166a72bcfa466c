"""`explore tournament`."""

import contextlib
import functools
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from explore.api import common
from explore.api.common import Result
from explore.arena.arena import Arena, Pairing
from explore.arena.observer import Observer
from explore.config import schema
from explore.config.tournaments import plan_tournament
from explore.records import files
from explore.reporting import sentences
from explore.reporting.tracker import Tracker


def tournament(
    players: Sequence[str | os.PathLike[str]],
    *overrides: str | Mapping[str, Any],
    fresh: bool = False,
    dry_run: bool = False,
    observer: Observer | None = None,
    **keys: Any,
) -> Result:
    """Rate presets or files against each other. Keys come as words, dicts or keywords."""
    plan = plan_tournament([os.fspath(p) for p in players], [*overrides, keys])
    observer, settings = observer or Observer(), plan.tournament
    most_pairs = settings.games * len(plan.players) ** 2
    # The first player is the one that ratings count from, so its network samples the openings.
    arena = Arena(plan.run, plan.players[::-1], plan.openings, most_pairs, observer)
    with contextlib.closing(arena):
        from explore.arena.tournament import make_pairings, play_tournament, standings  # scipy

        common.prepare(arena, dry_run)
        pairings = make_pairings(plan.players, settings.format == "gauntlet")
        common.warn_of_copies(arena, list(pairings.values()), settings.games // 2)
        if dry_run:
            return plan.settings() | common.outside_effects(arena)

        tracker = Tracker(observer.say)
        subject = {"format": settings.format, "players": [p.fingerprint() for p in plan.players]}
        journal = arena.open_journal("tournament", subject, fresh)
        games = common.size_to_reach(arena, settings.games, "games a pairing")
        params = common.run_params(arena, plan.settings(), **plan.lettered())
        del params["games"]  # it may grow, and MLflow's parameters cannot, so it is a metric
        name = f"tournament of {', '.join(player.name for player in plan.players)}"[:200]
        with tracker.run(journal, name, params, games, arena.replaced) as unpublished:
            play_tournament(arena, pairings, games // 2)
            arena.finish(games)
            observer.stage("Writing the report")
            result = standings(arena, plan.players, pairings, games // 2)
            result |= common.run_facts(journal, tracker)
            written = _write_files(arena, result, params)
            if unpublished:
                for pairing, match in zip(pairings.values(), result["matches"], strict=True):
                    _publish_match(arena, tracker, pairing, match)
                ratings = dict(zip(plan.lettered(), result["ratings"], strict=True))
                tracker.publish(common.metrics_of(result) | ratings, written)
        return result


def _write_files(arena: Arena, result: Result, params: Result) -> list[Path]:
    from explore.reporting import pages, plots  # matplotlib is slow to import

    journal, plot = arena.journal, plots.ratings(result["ratings"])
    plot.savefig(picture := journal.folder / "ratings.png", dpi=130)

    def records() -> Iterator[Result]:
        for match in result["matches"]:
            for record in journal.games(match["match"], match["games"] // 2):
                yield {"match": match["match"]} | record

    return [
        picture,
        files.write_text(Path(result["report"]), [pages.tournament_page(result, plot, records())]),
        files.write_csv(journal.folder / "cross_table.csv", sentences.cross_rows(result)),
        *files.write_games(journal.folder, arena.game, records),
        files.write_json(journal.folder / "settings.json", params),
        files.write_json(journal.folder / "result.json", result),
    ]


def _publish_match(arena: Arena, tracker: Tracker, pairing: Pairing, match: Result) -> None:
    params = common.run_params(arena, schema.values_of(arena.settings), a=pairing.a, b=pairing.b)
    records = functools.partial(arena.journal.games, pairing.label, match["games"] // 2)
    tracker.publish_child(
        f"{pairing.label} ({match['games']} games)",
        params | {"games": match["games"]},
        common.metrics_of(match),
        lambda folder: files.write_games(folder, arena.game, records),
    )
