"""Mirrors a journal into MLflow runs. Repeating a call adds nothing, so a rerun catches up."""

import contextlib
import functools
import math
import re
import socket
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from explore.errors import InputError, is_disk_full
from explore.records.journal import Journal, is_in_use
from explore.reporting.credentials import without_credentials
from explore.reporting.store import EXPERIMENT, open_store, shared_uri
from explore.seeds import derive_seed
from explore.storage import printable
from explore.version import code_version

KEY_TAG = "explore.key"
SIZE_TAG = "explore.size"  # the edition that is published: its games or trials, and any extras
FOLDER_TAG = "explore.folder"  # the name of the run's own
REPLACED_TAG = "explore.replaced_by"  # the run that started over in its place
PLACE_TAG = "explore.place"  # a hash of where that lies, if the store is shared


class Tracker:
    """One parent run and its children. Once the parent has begun, nothing here holds up play."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self._client, self.experiment_id = open_store()
        self._warn = warn
        self._pending: deque[Callable[[], object]] = deque()
        self._background = ThreadPoolExecutor(1)
        self._paused = False
        self.run_id = ""

    @contextlib.contextmanager
    def run(
        self,
        journal: Journal,
        name: str,
        params: Mapping[str, Any],
        edition: str,
        replaced: Sequence[str],
    ) -> Iterator[None]:
        """`replaced` names the folders whose runs this one takes the place of."""
        self._key, self.edition, folder = journal.id, edition, journal.folder
        place = derive_seed(socket.gethostname(), str(folder.parent)) if shared_uri() else "here"
        self._tags = {FOLDER_TAG: folder.name, PLACE_TAG: str(place)}
        try:
            self._end_abandoned_runs(folder)
            run = self._find_or_create(self._key, name, params, {})
            self.run_id, self._last_step = run.info.run_id, run.data.metrics.get("iteration", 0)
            self._logged = set(run.data.metrics)
            self._mark_replaced({folder.name, *replaced})
            published = run.data.tags.get(SIZE_TAG) == edition and run.info.status == "FINISHED"
            if not published:
                self._client.update_run(self.run_id, status="RUNNING")
        except Exception as error:
            if is_disk_full(error) and not shared_uri():
                raise
            raise InputError(
                without_credentials(f"cannot write to the MLflow store: {error}")
            ) from None
        self._published = published  # a result of this size, so nothing more is sent
        try:
            yield
        except BaseException as error:
            self._stop_background()
            if not published:
                with contextlib.suppress(Exception):  # the next start sees to it
                    status = "KILLED" if isinstance(error, KeyboardInterrupt) else "FAILED"
                    self._client.set_terminated(self.run_id, status)
            raise
        self._stop_background()

    def publish(
        self,
        metrics: Mapping[str, Any],
        files: Sequence[Path],
        history: Sequence[Mapping[str, Any]] = (),
        tags: Mapping[str, Any] | None = None,
    ) -> None:
        """Ends the run, after whatever is still to be sent, even if that has failed before.

        `history` holds earlier values of the metrics, each with its `games`.
        """
        if self._published:
            return
        self._stop_background()
        for key, value in _flat(tags or {}):
            text = printable(str(value))
            self._pending.append(functools.partial(self._client.set_tag, self.run_id, key, text))
        self._pending.append(lambda: self._finish(self.run_id, [*history, metrics], files))
        self._pending.append(lambda: self._client.set_tag(self.run_id, SIZE_TAG, self.edition))
        self._paused = False
        self._send_pending("Run the same command again to catch it up.")

    def publish_step(self, iteration: int, metrics: Mapping[str, Any]) -> None:
        """One more point on the run's curves. `metrics` must hold the `iteration` too."""
        if iteration > self._last_step:
            self._later(lambda: self._log_metrics(self.run_id, {iteration: metrics}))

    def publish_child(
        self,
        name: str,
        params: Mapping[str, Any],
        metrics: Mapping[str, Any],
        write_files: Callable[[Path], Sequence[Path]],
    ) -> None:
        def send() -> None:
            key, parent = f"{self._key}/{self.run_id}/{name}", {"mlflow.parentRunId": self.run_id}
            run = self._find_or_create(key, name, params, parent)
            if run.info.status != "FINISHED":
                with tempfile.TemporaryDirectory() as folder:
                    self._finish(run.info.run_id, [metrics], write_files(Path(folder)))
            elif run.data.metrics.get("elo") != metrics["elo"]:  # later games have changed it
                self._log_metrics(run.info.run_id, {metrics["games"]: metrics})

        self._later(send)

    def _later(self, send: Callable[[], None]) -> None:
        if not self._published:
            self._pending.append(send)
            self._background.submit(self._send_pending, "Play goes on.")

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
            self._warn(f"MLflow is behind ({cause}). {advice}")

    def _end_abandoned_runs(self, own_folder: Path) -> None:
        """Those that a kill left RUNNING: their journals are not locked, unless by this run."""
        experiments = self._client.search_experiments(filter_string=f"name LIKE '{EXPERIMENT}%'")
        for run in self._client.search_runs(
            [experiment.experiment_id for experiment in experiments],
            f"attributes.status = 'RUNNING' and tags.`{PLACE_TAG}` = '{self._tags[PLACE_TAG]}'",
        ):
            folder = own_folder.parent / Path(run.data.tags[FOLDER_TAG]).name
            if folder == own_folder or not is_in_use(folder):
                self._client.set_terminated(run.info.run_id, "KILLED")

    def _mark_replaced(self, folders: set[str]) -> None:
        """A folder holds one journal, so its other runs have been set aside."""
        place = f"tags.`{PLACE_TAG}` = '{self._tags[PLACE_TAG]}'"
        for folder in folders:
            query = f"{place} and tags.`{FOLDER_TAG}` = '{folder}'"
            for run in self._client.search_runs([self.experiment_id], query):
                run_id, tags = run.info.run_id, run.data.tags
                if not (tags[KEY_TAG].startswith(self._key) or REPLACED_TAG in tags):
                    self._client.update_run(run_id, name=f"{run.info.run_name} (replaced)")
                    self._client.set_tag(run_id, REPLACED_TAG, self.run_id)

    def _find_or_create(
        self, key: str, name: str, params: Mapping[str, Any], tags: dict[str, str]
    ) -> Any:
        from mlflow.entities import Param

        found = self._client.search_runs(
            [self.experiment_id], f"tags.`{KEY_TAG}` = '{key}'", max_results=1
        )
        tags = tags | self._tags | {KEY_TAG: key, "mlflow.source.name": "explore"}
        run = (
            found[0]
            if found
            else self._client.create_run(self.experiment_id, tags=tags, run_name=printable(name))
        )
        if not run.data.params:
            flat = _flat({**params, "code": code_version()})
            pairs = [Param(key, "null" if x is None else printable(str(x))) for key, x in flat]
            self._client.log_batch(run.info.run_id, params=pairs)
        return run

    def _finish(
        self, run_id: str, steps: Sequence[Mapping[str, Any]], files: Sequence[Path]
    ) -> None:
        by_games: dict[int, dict[str, Any]] = {}
        for metrics in steps:
            by_games.setdefault(metrics["games"], {}).update(metrics)
        # MLflow shows the highest step's values, and an earlier result may have had more games.
        highest = max((x.step for x in self._client.get_metric_history(run_id, "games")), default=0)
        by_games[max(highest, *by_games)] = by_games[max(by_games)]
        self._log_metrics(run_id, by_games)
        for path in files:
            self._client.log_artifact(run_id, str(path))
        self._client.set_terminated(run_id)

    def _log_metrics(self, run_id: str, by_step: Mapping[int, Mapping[str, Any]]) -> None:
        from mlflow.entities import Metric

        now = int(time.time() * 1000)
        logged, numbers = self._logged if run_id == self.run_id else set(), []
        for step, metrics in by_step.items():
            for key, value in _flat(metrics):
                if isinstance(value, int | float):
                    logged.add(key)
                    numbers.append(Metric(key, float(value), now, step))
                elif key in logged:  # or MLflow would go on showing the earlier value
                    numbers.append(Metric(key, math.nan, now, step))
        self._client.log_batch(run_id, metrics=numbers)


def _flat(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            # An engine's option may be named anything.
            yield prefix + re.sub(r"[^\w .-]|\.(?=\.)", "_", key), value
