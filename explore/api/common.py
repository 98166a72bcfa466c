"""The steps that every command that plays has in common."""

from collections.abc import Sequence
from typing import Any

from explore.arena.arena import Arena, Pairing
from explore.arena.observer import Observer
from explore.arena.openings import OpeningList
from explore.config.players import effective_settings
from explore.records.journal import Journal
from explore.reporting.credentials import without_credentials
from explore.reporting.store import import_mlflow, shared_uri
from explore.reporting.tracker import Tracker
from explore.search.player import Player
from explore.workers.settings import SelfPlaySettings

Result = dict[str, Any]
RESULT_FORMAT = 1
METRICS = (
    *("elo", "elo_low", "elo_high", "los", "llr", "variety", "unique_positions"),
    *("games", "wins", "draws", "losses", "distinct_pairs", "plies", "play_seconds"),
    *("positions", "distinct_positions", "forfeits", "forfeits_by_player", "drawn_by_limit"),
    *("looks", "failed", "failed_trials"),
)


def prepare(arena: Arena, dry_run: bool) -> None:
    """The last checks on the input. Nothing is written before they pass."""
    if not dry_run:
        arena.observer.stage("Starting workers (the first start compiles the search)")
        arena.pool.start()
        import_mlflow()  # while the workers import torch
    arena.prepare(in_this_process=dry_run)


def outside_effects(arena: Arena) -> Result:
    """What a dry run leaves undone."""
    addresses = filter(None, [arena.settings.cluster, shared_uri()])
    return {
        "would_start": [{"command": list(x.command), "folder": x.folder} for x in arena.engines],
        "would_connect": [without_credentials(address) for address in addresses],
    }


def warn_of_copies(arena: Arena, pairings: Sequence[Pairing], pairs: int) -> None:
    if not arena.listed:
        return
    count = len(arena.listed.lines)
    if arena.listed.duplicates:
        arena.observer.say(f"Openings: {count} distinct, {arena.listed.duplicates} repeated.")
    if count < pairs and any(pairing.deterministic for pairing in pairings):
        arena.observer.say(
            f"Both players are deterministic, so only {count} of the {pairs} pairs can be "
            "distinct: the rest repeat them and add no evidence. Use openings=sampled."
        )


def warn_of_self_play_copies(
    observer: Observer, player: Player, settings: SelfPlaySettings, openings: OpeningList | None
) -> None:
    repeats = Pairing("", player, player, self_play=settings).deterministic
    if repeats and openings and len(openings.lines) < settings.games:
        observer.say(
            f"{player.name} is deterministic, so only {len(openings.lines)} of its "
            f"{settings.games} games can differ. Use sampled openings, noise or a temperature."
        )


def size_to_reach(arena: Arena, asked: int, unit: str) -> int:
    """A run grows, but never shrinks: asking for less gives the stored result."""
    stored = max(arena.journal.finished_sizes, default=0)
    if stored >= asked:
        larger = f", for {stored} {unit}" if stored > asked else ""
        arena.observer.say(f"This is the stored result{larger}. --fresh plays again.")
    return max(asked, stored)


def run_params(arena: Arena, settings: Result, **players: Player) -> Result:
    """What MLflow records: `auto` resolved, and each network with its hash."""
    pool = arena.pool
    params = settings | {
        "precision": pool.precision,
        "device": ",".join(pool.devices),
        "workers": pool.workers,
    }
    for side, player in players.items():
        kind = "engine" if player.is_engine else "weights" if player.weights else "network"
        params[side] = effective_settings(player) | {f"{kind}_sha256": getattr(player, kind).sha256}
    return params


def run_facts(journal: Journal, tracker: Tracker) -> Result:
    return {
        "format": RESULT_FORMAT,
        "play_seconds": journal.seconds,
        "run_id": tracker.run_id,
        "experiment_id": tracker.experiment_id,
        "records": str(journal.folder / "games.jsonl"),
        "report": str(journal.folder / "report.html"),
    }


def metrics_of(result: Result) -> Result:
    return {key: result[key] for key in METRICS if key in result}
