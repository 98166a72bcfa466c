"""Mirrors a journal into MLflow runs. Repeating a call adds nothing, so a rerun catches up."""

import contextlib
import socket
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from explore.errors import InputError, is_disk_full
from explore.records.journal import Journal, is_in_use
from explore.records.summary import Summary
from explore.reporting.credentials import without_credentials
from explore.reporting.report import Child, Heading
from explore.reporting.store import (
    EXPERIMENT,
    NAME_VARIABLE,
    every_page,
    is_chosen,
    open_store,
    shared_uri,
)
from explore.reporting.tracking import artifacts, views
from explore.reporting.tracking.rows import SWEPT, Row, as_markdown, flattened, mark_of
from explore.reporting.tracking.tags import (
    FOLDER_TAG,
    KEY_TAG,
    PARENT_TAG,
    PLACE_TAG,
    REPLACED_TAG,
    RESULT_TAGS,
    SIZE_TAG,
    WORDS_TAG,
)
from explore.seeds import derive_seed
from explore.storage import printable

UNFINISHED = "It has no result yet. The report shows its progress."
MAX_LINE, MAX_DESCRIPTION = 1500, 8000  # the second is MLflow's limit


class Tracker:
    """One parent run and its children. Once the parent has begun, nothing here holds up play."""

    def __init__(self, warn: Callable[[str], None], usual_experiment: str = "") -> None:
        self._client, self._experiment = open_store(usual_experiment)
        self.experiment_id = self._experiment.experiment_id
        self.chosen_experiment = self._experiment.name if usual_experiment or is_chosen() else ""
        self._warn = warn
        self._pending: deque[Callable[[], object]] = deque()
        self._background = ThreadPoolExecutor(1)
        self._paused, self._is_local = False, not shared_uri()
        self._children: dict[str, tuple[Child, str]] = {}  # by key, each with its edition
        self._sent: dict[str, str] = {}  # their editions in the store
        self._has_view = False
        self.run_id = ""

    @contextlib.contextmanager
    def run(
        self,
        journal: Journal,
        heading: Heading,
        params: Mapping[str, Any],
        edition: str,
        replaced: Sequence[str],
    ) -> Iterator[None]:
        """`replaced` names the folders whose runs this one takes the place of."""
        self._journal, self._heading, self.edition = journal, heading, edition
        folder = journal.folder
        place = "here" if self._is_local else derive_seed(socket.gethostname(), str(folder.parent))
        self._tags = {FOLDER_TAG: folder.name, PLACE_TAG: str(place)}
        self._short_id = f"[{folder.name.partition('-')[2][:6]}]"
        try:
            self._begin(params, replaced)
        except Exception as error:
            if is_disk_full(error) and self._is_local:
                raise
            hint = f" {NAME_VARIABLE} chooses another experiment." * (not self._is_local)
            message = f"cannot write to the MLflow store: {error}.{hint}"
            raise InputError(without_credentials(message)) from None
        try:
            yield
        except BaseException as error:
            self._stop_background()
            if not self._published:
                with contextlib.suppress(Exception):  # the next start sees to it
                    status = "KILLED" if isinstance(error, KeyboardInterrupt) else "FAILED"
                    self._row.end(status, journal.seconds)
            raise
        self._stop_background()

    def _begin(self, params: Mapping[str, Any], replaced: Sequence[str]) -> None:
        heading, folder = self._heading, self._journal.folder
        self._end_abandoned_runs(folder)
        self._row = self._find_or_create(self._journal.id, heading.title, {}, time.time())
        self._row.log_params(params, {})
        self.run_id, data = self._row.id, self._row.run.data
        self._last_steps = dict(data.metrics)
        self._mark_replaced({folder.name, *replaced})
        self._name = f"{heading.name} {self._short_id}" if self._is_taken() else heading.name
        self._row.log_tags(heading.tags)
        views.save_overview(self._client, self._experiment)
        # With a result of this size there, only its words and its files are brought up to date.
        finished = self._row.run.info.status == "FINISHED"
        self._published = finished and data.tags.get(SIZE_TAG) == self.edition
        if not self._published:
            for stale in data.tags.keys() & RESULT_TAGS:
                self._client.delete_tag(self.run_id, stale)
            self._describe(UNFINISHED)
            self._client.update_run(self.run_id, status="RUNNING")
            self.publish_page(folder / "report.html")

    def publish(
        self,
        sentences: Sequence[str],
        metrics: Mapping[str, Any],
        files: Sequence[Path],
        history: Sequence[Mapping[str, Any]],
        tags: Mapping[str, Any],
    ) -> None:
        """Ends the run, after whatever is still to be sent, even if that has failed before.

        `history` holds earlier values of the metrics, each with its `games`.
        """

        def send() -> None:
            row = self._row
            for key in self._children:
                self._send_child(key)
            self._retire_other_children()
            row.log_tags(tags)
            self._describe(*sentences)
            if self._is_local or not self._published:  # links must follow the new files
                artifacts.log_files(self._client, row.run, files, self._is_local)
            for onnx in (path for path in files if path.suffix == ".onnx"):
                name = self._tags[FOLDER_TAG]
                artifacts.log_model(self._client, row.run, onnx, name, self._is_local)
            if not self._published:
                row.log_result(*history, metrics)
                row.end("FINISHED", self._journal.seconds)
                row.log_tags({SIZE_TAG: self.edition})

        self._stop_background()
        self._pending.append(send)
        self._paused = False
        self._send_pending("Run the same command again to update it.")

    def publish_step(self, step: int, metrics: Mapping[str, Any], axis: str = "iteration") -> None:
        """One more point on the run's curves. `metrics` must hold the step too, as `axis`."""
        if step > self._last_steps.get(axis, -1):
            self._last_steps[axis] = step
            self._later(lambda: self._row.log_metrics({step: metrics}))

    def publish_page(self, page: Path) -> None:
        if not self._paused:  # or a long outage would queue the same file many times
            self._later(
                lambda: artifacts.log_files(self._client, self._row.run, [page], self._is_local)
            )

    def publish_child(self, child: Child, edition: object = None) -> None:
        """One with the same label is brought up to date. Those that a result lacks are retired.

        `edition` is whatever else its files depend on.
        """
        key = f"{self._journal.id}/{self.run_id}/{child.label}"
        facts = [self._name, child.name, child.sentences, child.metrics, edition]
        self._children[key] = child, mark_of(repr(facts))
        self._later(lambda: self._send_child(key))

    def _send_child(self, key: str) -> None:
        child, edition = self._children[key]
        if self._sent.get(key) == edition:
            return
        if not self._sent:
            self._save_view(child)
        began, ended = self._journal.spans.get(child.label, (0, 0))
        started = self._row.run.info.start_time / 1000 + began
        row = self._find_or_create(key, child.label, {PARENT_TAG: self.run_id}, started)
        if row.run.data.tags.get(SIZE_TAG) != edition:
            row.log_params(child.params, child.swept)
            links = [self._report_link(row)] * child.has_page
            description = _description([*child.sentences, f"From {self._name}."], links)
            row.describe(f"{child.name} {self._short_id}", description, child.label)
            row.log_result(child.metrics)
            artifacts.log_files(self._client, row.run, child.write_files(), self._is_local)
            row.end("FINISHED", ended - began)
            row.log_tags({SIZE_TAG: edition})
        self._sent[key] = edition

    def _later(self, send: Callable[[], None]) -> None:
        if not self._published:
            self._pending.append(send)
            self._background.submit(self._send_pending, "The run continues.")

    def _stop_background(self) -> None:
        self._paused = True
        self._background.shutdown(cancel_futures=True)

    def _send_pending(self, advice: str) -> None:
        try:
            while self._pending and not self._paused:
                self._pending[0]()
                self._pending.popleft()
        except Exception as error:  # MLflow passes on whatever its driver or HTTP client raises
            self._paused = True
            cause = without_credentials(error).partition("\n")[0][:200]
            self._warn(f"MLflow is not up to date ({cause}). {advice}")

    def _describe(self, *sentences: str) -> None:
        heading, address = self._heading, views.address(self.experiment_id, self.run_id)
        links = [f"[Compare its {heading.children}]({address})"] * self._has_view
        description = _description(
            [*sentences, *heading.lines], [self._report_link(self._row), *links]
        )
        self._row.describe(self._name, description, heading.title, heading.newly_named)

    def _report_link(self, row: Row) -> str:
        return f"[Open the report]({views.report_address(self.experiment_id, row.id)})"

    def _save_view(self, child: Child) -> None:
        columns = [f"params.`{key}`" for key, _ in flattened({SWEPT: child.swept})]
        columns += ["metrics.`variety`"] * (child.metrics.get("variety") is not None)
        name = printable(f"{self._heading.children.capitalize()} of {self._name}")
        self._has_view = views.save_children(
            self._client, self.experiment_id, self.run_id, name, columns
        )
        if not self._published:
            self._describe(UNFINISHED)

    def _search(self, query: str) -> list[Any]:
        return [*every_page(self._client.search_runs, [self.experiment_id], query)]

    def _is_taken(self) -> bool:
        name = printable(self._heading.name)
        alike = self._search(f"tags.`{WORDS_TAG}` LIKE '{mark_of(name)} %'")
        return any(x.info.run_name == name and x.info.run_id != self.run_id for x in alike)

    def _retire_other_children(self) -> None:
        """Such as an earlier confirmation. MLflow keeps them among its deleted runs."""
        for run in self._search(f"tags.`{PARENT_TAG}` = '{self.run_id}'"):
            key = run.data.tags.get(KEY_TAG)
            if key and key not in self._children:
                self._client.delete_run(run.info.run_id)

    def _end_abandoned_runs(self, own_folder: Path) -> None:
        """Those that a kill left RUNNING: their journals are not locked, unless by this run."""
        ours = None if self._is_local else f"name LIKE '{EXPERIMENT}%'"
        experiments = {x.experiment_id for x in self._client.search_experiments(filter_string=ours)}
        for run in self._client.search_runs(
            [*experiments | {self.experiment_id}],
            f"attributes.status = 'RUNNING' and tags.`{PLACE_TAG}` = '{self._tags[PLACE_TAG]}'",
        ):
            folder = own_folder.parent / Path(run.data.tags[FOLDER_TAG]).name
            if folder == own_folder or not is_in_use(folder):
                summary = PARENT_TAG not in run.data.tags and Summary.read(folder)
                Row(self._client, run).end("KILLED", summary.seconds if summary else 0)

    def _mark_replaced(self, folders: set[str]) -> None:
        """A folder holds one journal, so its other runs have been set aside."""
        place = f"tags.`{PLACE_TAG}` = '{self._tags[PLACE_TAG]}'"
        for folder in folders:
            for run in self._search(f"{place} and tags.`{FOLDER_TAG}` = '{folder}'"):
                run_id, tags = run.info.run_id, run.data.tags
                if not (tags[KEY_TAG].startswith(self._journal.id) or REPLACED_TAG in tags):
                    self._client.update_run(run_id, name=f"{run.info.run_name} (replaced)")
                    self._client.set_tag(run_id, REPLACED_TAG, self.run_id)

    def _find_or_create(self, key: str, name: str, tags: dict[str, str], started: float) -> Row:
        if found := self._search(f"tags.`{KEY_TAG}` = '{key}'"):
            return Row(self._client, found[0])
        tags = tags | self._tags | {KEY_TAG: key, "mlflow.source.name": "explore"}
        run = self._client.create_run(
            self.experiment_id, int(1000 * started), tags, printable(name)
        )
        return Row(self._client, run)


def _description(lines: Sequence[str], links: Sequence[str]) -> str:
    """The links come first, since the UI folds all but a few lines."""
    parts = [" · ".join(links), *(as_markdown(line[:MAX_LINE]) for line in lines)]
    return "\n\n".join(filter(None, parts))[:MAX_DESCRIPTION]
