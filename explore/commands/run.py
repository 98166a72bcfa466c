"""The life cycle of every command that plays: plan, check, journal, work, report and publish."""

import abc
import contextlib
import functools
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

from explore.arena.arena import Arena, Pairing
from explore.arena.deadline import Deadline, duration_text
from explore.arena.observer import Observer
from explore.arena.openings import OpeningList
from explore.commands.estimate import Workload, estimate_seconds, is_small
from explore.commands.lifecycle.live import Live
from explore.commands.lifecycle.matches import InnerMatch
from explore.commands.lifecycle.naming import networks_in, title_of
from explore.commands.lifecycle.resuming import ResumingArena
from explore.commands.lifecycle.stored import size_text, summary_of
from explore.config import schema
from explore.config.conditions import conditions_sentence
from explore.config.players import effective_settings
from explore.rating.score import Score
from explore.records import files
from explore.records.games import Record
from explore.records.journal import Journal
from explore.records.summary import Request, Summary, outcome_of
from explore.reporting import pages
from explore.reporting.credentials import without_credentials
from explore.reporting.report import Child, Heading, Interim, Report
from explore.reporting.store import import_mlflow, shared_uri
from explore.reporting.tracking.tags import check_labels
from explore.reporting.tracking.tracker import Tracker
from explore.reporting.wording import counted
from explore.results import as_dict
from explore.search.player import Player
from explore.storage import command_line
from explore.workers.settings import RunSettings

RESULT_FORMAT = 1
Settings = dict[str, Any]


@dataclass(frozen=True)
class Run:
    """What a command works with, once its journal is open."""

    arena: Arena
    tracker: Tracker
    _game_numbers: dict[str, range] = field(default_factory=dict)  # by match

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
        conditions: Sequence[str],
        **metrics: float | None,
    ) -> None:
        """As a child run. Matches must first come in the order of the run's records."""
        arena, label, numbers = self.arena, score.match, self._game_numbers
        if label not in numbers:
            first = next(reversed(numbers.values())).stop if numbers else 1
            numbers[label] = range(first, first + score.totals.games)
        match = InnerMatch(arena, name, (a, b), score, swept, conditions, numbers[label].start)
        params = self.params(schema.values_of(arena.settings), {"a": a, "b": b})
        # MLflow can plot and filter by numbers only if they are metrics.
        facts = params | swept, as_dict(score) | swept | metrics
        self.tracker.publish_child(
            Child(label, match.title, match.sentences(), *facts, match.write_files, swept),
            edition=match.first_game,
        )


class Command[Result](abc.ABC):
    """Its constructor reads what was asked, and raises InputError if that is wrong."""

    kind: ClassVar[str]  # names its folders and its template
    size_key: ClassVar[str]  # the one setting that may grow within a run
    already_finished = "This run is already finished"
    run: RunSettings
    openings: OpeningList | None
    title: str  # in MLflow
    roles: Mapping[str, Player]  # the players that its settings name
    players: Sequence[Player]  # all that workers must try; the last one's network samples openings
    most_pairs: int  # that could be played at once, which limits the workers
    games_in_tasks = 0  # that training runs side by side could play at once
    deadline: Deadline | None = None
    extras = ""  # names what it adds to a stored run of the same size
    children = "matches"  # what its children in MLflow are called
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

    def conditions(self) -> list[str]:
        """Sentences on its network and simulations, unless its report has its own."""
        return [conditions_sentence(self.roles.values(), self.run.rules)] if self.roles else []

    def interim(self, run: Run) -> Interim:
        """What its page shows while it runs. It may add to MLflow's curves too."""
        return Interim()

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
            arena.observer.say(f"{self.already_finished}{larger}. --fresh plays it again.")
        yield max(asked, stored)


def execute(
    command: Command[Any],
    request: Request,
    fresh: bool = False,
    dry_run: bool = False,
    observer: Observer | None = None,
    run_name: str = "",
    tags: Mapping[str, Any] | None = None,
    resumes: Path | None = None,
) -> tuple[dict[str, Any], dict[str, Any] | None]:
    """The result as plain data, and in words. A dry run gives the settings alone.

    `resumes` is the folder of the only run that it may open.
    """
    observer, started = observer or Observer(), time.monotonic()
    run_name, tags = str(run_name or "").strip(), {str(k): str(x) for k, x in (tags or {}).items()}
    check_labels(run_name, tags)
    make_arena = functools.partial(ResumingArena, resumes) if resumes else Arena
    arena = make_arena(
        command.run,
        command.players,
        command.openings,
        command.most_pairs,
        observer,
        command.games_in_tasks,
    )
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

        run = Run(arena, Tracker(observer.say, summary_of(resumes).experiment if resumes else ""))
        # The size may grow, and MLflow's parameters cannot, so it is a metric.
        with command.opened(arena, settings.pop(command.size_key), fresh) as size:
            params, journal = run.params(settings, command.roles), arena.journal
            workload, stored = command.workload(arena, size), journal.finished_sizes
            summary = _summary(command, request, run, params, size)
            summary.name, summary.tags = run_name or summary.name, summary.tags | tags
            heading = _heading(command, request, summary, newly_named=bool(run_name))
            edition = f"{max([size, *stored])}{command.extras}"
            with (
                _kept_current(command, run, summary),
                run.tracker.run(journal, heading, params, edition, arena.replaced),
            ):
                if size not in stored or command.extras:
                    observer.say(_hardware(arena))
                    if not is_small(workload):
                        _announce_time(command, arena, workload, started + journal.seconds)
                result = command.work(run, size)
                arena.finish(reached := max([command.size_of(result, size), *stored]))
                run.tracker.edition = f"{reached}{command.extras}"
                observer.stage("Writing the report")
                return _publish(command, run, result, params, summary), summary.printed


def _summary(
    command: Command[Any], request: Request, run: Run, params: Settings, size: int
) -> Summary:
    """The stored one, with what this command says of the run."""
    journal, networks = run.arena.journal, networks_in(params)
    earlier = summary_of(journal.folder)
    return replace(
        earlier,
        command=command.kind,
        title=title_of(command.title, request, command.size_key, networks, run.arena.game.title),
        network=", ".join(networks),
        finished=earlier.finished and size in journal.finished_sizes and not command.extras,
        request=request,
        experiment=run.tracker.chosen_experiment,
        team_store=bool(shared_uri()),
    )


def _heading(
    command: Command[Any], request: Request, summary: Summary, newly_named: bool
) -> Heading:
    return Heading(
        summary.name or summary.title,
        command.title,
        newly_named,
        [*command.conditions(), f"Command: {command_line(request.words())}"],
        summary.tags | ({"network": summary.network} if summary.network else {}),
        command.children,
    )


def _about(command: Command[Any], run: Run, summary: Summary) -> list[str]:
    """What every page says of its run."""
    tags = [f"{key}={value}" for key, value in summary.tags.items()]
    names = [summary.name or summary.title, *tags, run.arena.journal.folder.name]
    return [" · ".join(names), *command.conditions()]


@contextlib.contextmanager
def _kept_current(command: Command[Any], run: Run, summary: Summary) -> Iterator[None]:
    arena, path = run.arena, run.arena.journal.folder / "report.html"

    def write_page(interim: Interim) -> Path:
        page = pages.render_interim(summary, interim, _about(command, run, summary))
        return files.write_text(path, [page])

    def renew_page() -> None:
        run.tracker.publish_page(write_page(command.interim(run)))

    arena.observer = live = Live(arena.observer, arena.journal, summary, renew_page)
    live.save()
    if not path.exists():
        write_page(Interim())
    try:
        yield
    except BaseException:
        with contextlib.suppress(OSError):  # the first error is the one to report
            live.save()
        raise


def _hardware(arena: Arena) -> str:
    pool, workers = arena.pool, counted(arena.pool.workers, "worker")
    return f"Playing on {', '.join(pool.devices)} in {pool.precision}, with {workers}."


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


def _publish[Result](
    command: Command[Result], run: Run, result: Result, params: Settings, summary: Summary
) -> dict[str, Any]:
    folder, report = run.arena.journal.folder, command.report(run, result)
    data: Settings = as_dict(result) | {
        "format": RESULT_FORMAT,
        "play_seconds": run.arena.journal.seconds,
        "run_id": run.tracker.run_id,
        "experiment_id": run.tracker.experiment_id,
        "records": str(folder / "games.jsonl"),
        "report": str(folder / "report.html"),
    }
    page = pages.render(command.kind, result, report, _about(command, run, summary))
    written = [
        *report.files,
        files.write_text(folder / "report.html", [page]),
        *files.write_games(folder, run.arena.game, report.games),
        files.write_json(folder / "settings.json", params),
        files.write_json(folder / "result.json", data),
    ]
    summary.finished, summary.seconds = True, data["play_seconds"]
    summary.progress = size_text(data)
    summary.outcome, summary.printed = outcome_of(data), report.printed()
    summary.save(folder)

    metrics: Settings = {key: x for key, x in data.items() if isinstance(x, int | float | None)}
    del metrics["format"]
    metrics |= {"forfeits_by_player": data.get("forfeits_by_player")}
    tags = {key: x for key in ("verdict", "finding") if (x := summary.outcome[key])}
    tags |= {key: data[key] for key in ("advice_for",) if key in data} | dict(report.tags)
    metrics |= report.metrics
    sentences = [report.verdict, *report.details]
    run.tracker.publish(sentences, metrics, written, report.history, tags)
    return data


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
