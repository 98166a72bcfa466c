"""Mirrors a journal into MLflow runs. Repeating a call adds nothing, so a rerun catches up."""

import contextlib
import functools
import hashlib
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from explore import __version__
from explore.errors import InputError
from explore.reporting.store import open_store, without_credentials

KEY_TAG = "explore.key"
SIZE_TAG = "explore.size"  # the games or trials that the published result covers


class Tracker:
    """One parent run and its children. Once the parent has begun, no failure here stops play."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self._client, self.experiment_id = open_store()
        self._warn = warn
        self._working = True
        self.run_id = ""

    @contextlib.contextmanager
    def run(self, key: str, name: str, params: Mapping[str, Any], size: int) -> Iterator[bool]:
        """Yields whether a result of this size is still to be published."""
        self._key, self._size = key, size
        try:
            run = self._find_or_create(key, name, {**params, **_code_version()}, {})
        except Exception as error:
            raise InputError(
                without_credentials(f"cannot write to the MLflow store: {error}")
            ) from error
        self.run_id, self._last_step = run.info.run_id, run.data.metrics.get("iteration", 0)
        if run.data.tags.get(SIZE_TAG) == str(size) and run.info.status == "FINISHED":
            yield False
            return
        with self._tolerant():
            self._client.update_run(self.run_id, status="RUNNING")
        try:
            yield True
        except BaseException as error:
            with self._tolerant():
                status = "KILLED" if isinstance(error, KeyboardInterrupt) else "FAILED"
                self._client.set_terminated(self.run_id, status)
            raise

    def publish(
        self,
        metrics: Mapping[str, Any],
        files: Sequence[Path],
        history: Sequence[Mapping[str, Any]] = (),
    ) -> None:
        """`history` holds earlier values of the metrics, each with its `games`."""
        if not self._working:
            return
        with self._tolerant():
            self._finish(self.run_id, [*history, metrics], files)
            self._client.set_tag(self.run_id, SIZE_TAG, self._size)

    def publish_step(self, iteration: int, metrics: Mapping[str, Any]) -> None:
        """One more point on the run's curves. `metrics` must hold the `iteration` too."""
        if self._working and iteration > self._last_step:
            with self._tolerant():
                self._log_metrics(self.run_id, {iteration: metrics})

    def publish_child(
        self,
        name: str,
        params: Mapping[str, Any],
        metrics: Mapping[str, Any],
        files: Callable[[], Sequence[Path]],
    ) -> None:
        if not self._working:
            return
        with self._tolerant():
            parent = {"mlflow.parentRunId": self.run_id}
            key = f"{self._key}/{self.run_id}/{name}"
            run = self._find_or_create(key, name, {**params, **_code_version()}, parent)
            if run.info.status != "FINISHED":
                self._finish(run.info.run_id, [metrics], files())

    @contextlib.contextmanager
    def _tolerant(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self._working:
                cause = without_credentials(error).partition("\n")[0]
                self._warn(
                    f"MLflow is behind ({cause}). Run the same command again to catch it up."
                )
            self._working = False

    def _find_or_create(
        self, key: str, name: str, params: Mapping[str, Any], tags: dict[str, str]
    ) -> Any:
        from mlflow.entities import Param

        found = self._client.search_runs(
            [self.experiment_id], f"tags.`{KEY_TAG}` = '{key}'", max_results=1
        )
        tags = tags | {KEY_TAG: key, "mlflow.source.name": "explore"}
        run = (
            found[0]
            if found
            else self._client.create_run(self.experiment_id, tags=tags, run_name=name)
        )
        if not run.data.params:
            pairs = [
                Param(key, "null" if value is None else str(value)) for key, value in _flat(params)
            ]
            self._client.log_batch(run.info.run_id, params=pairs)
        return run

    def _finish(
        self, run_id: str, steps: Sequence[Mapping[str, Any]], files: Sequence[Path]
    ) -> None:
        by_games: dict[int, dict[str, Any]] = {}
        for metrics in steps:
            by_games.setdefault(metrics["games"], {}).update(metrics)
        self._log_metrics(run_id, by_games)
        for path in files:
            self._client.log_artifact(run_id, str(path))
        self._client.set_terminated(run_id)

    def _log_metrics(self, run_id: str, by_step: Mapping[int, Mapping[str, Any]]) -> None:
        from mlflow.entities import Metric

        now = int(time.time() * 1000)
        numbers = [
            Metric(key, float(value), now, step)
            for step, metrics in by_step.items()
            for key, value in _flat(metrics)
            if isinstance(value, int | float)
        ]
        self._client.log_batch(run_id, metrics=numbers)


def _flat(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield (
                prefix + re.sub(r"[^\w .-]|\.(?=\.)", "_", key),
                value,
            )  # an engine's option may be anything


@functools.cache
def _code_version() -> dict[str, str]:
    """The digest tells apart checkouts that share a version number."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    return {"code.version": __version__, "code.sha256": digest}
