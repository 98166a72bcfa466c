"""The life cycle of every command that plays: plan, check, journal, work, report and publish."""

import abc
import contextlib
import functools
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from explore.arena.arena import Arena, Pairing
from explore.arena.deadline import Deadline, duration_text
from explore.arena.observer import Observer
from explore.arena.openings import OpeningList
from explore.commands.estimate import Workload, estimate_seconds, is_small
from explore.config import schema
from explore.config.players import effective_settings
from explore.rating.score import Score
from explore.records import files
from explore.records.games import Record
from explore.records.journal import Journal
from explore.reporting.credentials import without_credentials
from explore.reporting.report import Report
from explore.reporting.store import import_mlflow, shared_uri
from explore.reporting.tracker import Tracker
from explore.results import as_dict
from explore.search.player import Player
from explore.workers.settings import RunSettings

RESULT_FORMAT = 1
Result = TypeVar("Result")
Settings = dict[str, Any]


@dataclass(frozen=True)
class Run:
    """What a command works with, once its journal is open."""

    arena: Arena
    tracker: Tracker

    def params(self, settings: Settings, players: Mapping[str, Player]) -> Settings:
        """What MLflow records: `auto` resolved, and each network with its hash."""
        pool = self.arena.pool
        params = settings | {"seed": self.arena.settings.seed, "precision": pool.precision}
        params |= {"device": ",".join(pool.devices), "workers": pool.workers}
        for role, player in players.items():
            kind = "engine" if player.is_engine else "weights" if player.weights else "network"
            digest = pool.engine_identity if player.is_engine else getattr(player, kind).sha256
            params[role] = effective_settings(player) | {f"{kind}_sha256": digest}
        return params

    def games_of(self, scores: Sequence[Score]) -> Callable[[], Iterator[Record]]:
        """Each record with the label of its match."""
        return lambda: (
            {"match": score.match} | record
            for score in scores
            for record in self.arena.journal.games(score.match, score.pairs)
        )

    def publish_match(
        self,
        name: str,
        a: Player,
        b: Player,
        score: Score,
        swept: Settings,
        **metrics: float | None,
    ) -> None:
        """As a child run. MLflow can plot and filter by numbers only if they are metrics."""
        arena = self.arena
        params = self.params(schema.values_of(arena.settings), {"a": a, "b": b})
        games = functools.partial(arena.journal.games, score.match, score.pairs)
        self.tracker.publish_child(
            name,
            params | swept | {"games": score.totals.games},
            as_dict(score) | swept | metrics,
            lambda folder: files.write_games(folder, arena.game, games),
        )


class Command(abc.ABC, Generic[Result]):
    """Its constructor reads what was asked, and raises InputError if that is wrong."""

    kind: ClassVar[str]  # names its folders and its template
    size_key: ClassVar[str]  # the one setting that may grow within a run
    run: RunSettings
    openings: OpeningList | None
    title: str  # in MLflow
    roles: Mapping[str, Player]  # the players that its settings name
    players: Sequence[Player]  # all that workers must try; the last one's network samples openings
    most_pairs: int  # that could be played at once, which limits the workers
    deadline: Deadline | None = None
    extras = ""  # names what it adds to a stored run of the same size
    time_note = ""  # what the estimate of its time leaves out

    @abc.abstractmethod
    def settings(self) -> Settings:
        """Beside those of the run and of the roles."""

    @abc.abstractmethod
    def identity(self) -> Settings:
        """What its games depend on, beside the run's settings."""

    @abc.abstractmethod
    def check(self, arena: Arena) -> None:
        """The last checks and warnings, also in a dry run. Nothing is written before they pass."""

    @abc.abstractmethod
    def work(self, run: Run, size: int) -> Result:
        """Whatever the journal holds is not done again."""

    @abc.abstractmethod
    def report(self, run: Run, result: Result) -> Report: ...

    def workload(self, arena: Arena, size: int) -> Workload:
        """Nothing, if its time cannot be told from its games."""
        return []

    def size_of(self, result: Result, asked: int) -> int:
        """What the run has reached. With a time limit, that may be less than was asked."""
        return asked

    def open_journal(self, arena: Arena, fresh: bool) -> Journal:
        return arena.open_journal(self.kind, self.identity(), fresh)

    @contextlib.contextmanager
    def opened(self, arena: Arena, asked: int, fresh: bool) -> Iterator[int]:
        """Opens the journal, and yields the size to reach. A run grows, but never shrinks."""
        journal = self.open_journal(arena, fresh)
        if self.deadline:
            self.deadline.count_earlier(journal.seconds)
            asked = journal.notes.get(self.deadline.note, asked)
        if (stored := max(journal.finished_sizes, default=0)) >= asked:
            larger = f", for {self.size_key}={stored}" * (stored > asked)
            arena.observer.say(f"This run is stored{larger}. --fresh plays it again.")
        yield max(asked, stored)


def execute(
    command: Command[Any],
    fresh: bool = False,
    dry_run: bool = False,
    observer: Observer | None = None,
) -> tuple[dict[str, Any], Report | None]:
    """The result as plain data, and its report. A dry run gives the settings alone."""
    observer, started = observer or Observer(), time.monotonic()
    arena = Arena(command.run, command.players, command.openings, command.most_pairs, observer)
    settings = schema.values_of(command.run) | command.settings()
    if command.deadline:
        settings["time_limit"] = f"{command.deadline.seconds:g}s"
    with contextlib.closing(arena):
        if not dry_run:
            observer.stage("Starting workers (the first start compiles the search)")
            arena.pool.start()
            import_mlflow()  # while the workers import torch
        arena.prepare(in_this_process=dry_run)
        command.check(arena)
        if dry_run:
            roles = {role: effective_settings(player) for role, player in command.roles.items()}
            workload = [] if arena.engines else command.workload(arena, settings[command.size_key])
            seconds = _announce_time(command, arena, workload, started)
            return settings | roles | _outside_effects(arena) | {"estimated_seconds": seconds}, None

        run = Run(arena, Tracker(observer.say))
        # The size may grow, and MLflow's parameters cannot, so it is a metric.
        with command.opened(arena, settings.pop(command.size_key), fresh) as size:
            params, journal = run.params(settings, command.roles), arena.journal
            workload, stored = command.workload(arena, size), journal.finished_sizes
            if not is_small(workload) and (size not in stored or command.extras):
                _announce_time(command, arena, workload, started + journal.seconds)
            edition = f"{max([size, *stored])}{command.extras}"
            with run.tracker.run(journal, command.title, params, edition, arena.replaced):
                result = command.work(run, size)
                arena.finish(reached := max([command.size_of(result, size), *stored]))
                run.tracker.edition = f"{reached}{command.extras}"
                observer.stage("Writing the report")
                return _publish(command, run, result, params)


def _announce_time(
    command: Command[Any], arena: Arena, workload: Workload, started: float
) -> int | None:
    if not workload:
        return None
    if command.deadline:
        seconds = command.deadline.seconds
    else:
        arena.observer.stage("Measuring the speed")
        seconds = estimate_seconds(arena, workload) + time.monotonic() - started
    if seconds > 0:
        arena.observer.expect(seconds - max(0, time.monotonic() - started))
        arena.observer.say(f"Estimated time: {duration_text(seconds)}{command.time_note}.")
    return round(seconds)


def _outside_effects(arena: Arena) -> Settings:
    addresses = filter(None, [arena.settings.cluster, shared_uri()])
    return {
        "would_start": [{"command": list(x.command), "folder": x.folder} for x in arena.engines],
        "would_connect": [without_credentials(address) for address in addresses],
    }


def _publish(
    command: Command[Result], run: Run, result: Result, params: Settings
) -> tuple[dict[str, Any], Report]:
    from explore.reporting.pages import render  # matplotlib is slow to import

    folder, report = run.arena.journal.folder, command.report(run, result)
    data = as_dict(result) | {
        "format": RESULT_FORMAT,
        "play_seconds": run.arena.journal.seconds,
        "run_id": run.tracker.run_id,
        "experiment_id": run.tracker.experiment_id,
        "records": str(folder / "games.jsonl"),
        "report": str(folder / "report.html"),
    }
    written = [
        *report.files,
        files.write_text(folder / "report.html", [render(command.kind, result, report)]),
        *files.write_games(folder, run.arena.game, report.games),
        files.write_json(folder / "settings.json", params),
        files.write_json(folder / "result.json", data),
    ]
    metrics = {key: x for key, x in data.items() if isinstance(x, int | float | None)}
    by_player = {"forfeits_by_player": data.get("forfeits_by_player")}
    del metrics["format"]
    tags = {key: data[key] for key in ("verdict", "advice_for") if key in data} | dict(report.tags)
    run.tracker.publish({**report.metrics, **metrics, **by_player}, written, report.history, tags)
    return data, report


def warn_of_copies(arena: Arena, pairings: Sequence[Pairing], wanted: int) -> None:
    """`wanted` counts pairs."""
    if not arena.listed:
        return
    count = len(arena.listed.lines)
    if arena.listed.duplicates:
        arena.observer.say(f"Openings: {count} distinct, {arena.listed.duplicates} repeated.")
    if count < wanted and any(pairing.deterministic for pairing in pairings):
        arena.observer.say(
            f"Both players are deterministic, so only {count} of the {wanted} pairs can be "
            "distinct: the rest repeat them and add no evidence. Use openings=sampled."
        )
