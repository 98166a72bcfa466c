"""One run in MLflow's store: its parameters, metrics, name and description."""

import math
import re
import time
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from explore.reporting.tracking.tags import NAME_TAG, NOTE_TAG, WORDS_TAG
from explore.seeds import derive_seed
from explore.storage import printable
from explore.version import code_version

if TYPE_CHECKING:
    from mlflow import MlflowClient

SWEPT = "swept"  # the section of a child's parameters that tells it from the others


class Row:
    def __init__(self, client: "MlflowClient", run: Any) -> None:
        self._client, self.run, self.id = client, run, run.info.run_id
        self._logged = set(run.data.metrics)

    def log_params(self, params: Mapping[str, Any], swept: Mapping[str, Any]) -> None:
        """MLflow's parameters cannot change, so those that a run has are left alone."""
        from mlflow.entities import Param

        stored = self.run.data.params
        wanted = ({} if stored else {**params, "code": code_version()}) | {SWEPT: swept}
        pairs = [
            Param(key, "null" if x is None else printable(str(x)))
            for key, x in flattened(wanted)
            if key not in stored
        ]
        self._client.log_batch(self.id, params=pairs)

    def log_tags(self, tags: Mapping[str, Any]) -> None:
        from mlflow.entities import RunTag

        pairs = [RunTag(key, printable(str(x))) for key, x in flattened(tags)]
        self._client.log_batch(self.id, tags=pairs)

    def log_metrics(self, by_step: Mapping[int, Mapping[str, Any]]) -> None:
        from mlflow.entities import Metric

        now, numbers = int(time.time() * 1000), []
        for step, metrics in by_step.items():
            for key, value in flattened(metrics):
                if isinstance(value, int | float):
                    self._logged.add(key)
                    numbers.append(Metric(key, float(value), now, step))
                elif key in self._logged:  # or MLflow would go on showing the earlier value
                    numbers.append(Metric(key, math.nan, now, step))
        self._client.log_batch(self.id, metrics=numbers)

    def log_result(self, *steps: Mapping[str, Any]) -> None:
        """Earlier values of the metrics, then the final ones, each with its `games`."""
        by_games: dict[int, dict[str, Any]] = {}
        for metrics in steps:
            by_games.setdefault(metrics["games"], {}).update(metrics)
        # MLflow shows the highest step's values, and an earlier result may have had more games.
        earlier = self._client.get_metric_history(self.id, "games") if self._logged else []
        by_games[max([*by_games, *(x.step for x in earlier)])] = by_games[steps[-1]["games"]]
        self.log_metrics(by_games)

    def describe(self, name: str, description: str, first_name: str, insist: bool = False) -> None:
        """What a user has typed in the UI stays, unless we `insist` on the name.

        `first_name` is the one that it was created with, in this release or in the first.
        """
        tags = self._client.get_run(self.id).data.tags
        words = {NAME_TAG: printable(name), NOTE_TAG: printable(description)}
        ours = {*tags.get(WORDS_TAG, "").split(), mark_of(printable(first_name)), mark_of("")}
        for tag, text in words.items():
            now = tags.get(tag, "")
            if now != text and (mark_of(now) in ours or (insist and tag == NAME_TAG)):
                self._client.set_tag(self.id, tag, text)
        self._client.set_tag(self.id, WORDS_TAG, " ".join(map(mark_of, words.values())))

    def end(self, status: str, seconds: float) -> None:
        """MLflow's duration is the end less the start, so a pause must be left out of the end."""
        end = self.run.info.start_time + max(1, round(1000 * seconds))
        self._client.set_terminated(self.id, status, end)


def mark_of(text: str) -> str:
    """A hash, which can stand in a query where a user's text cannot."""
    return f"{derive_seed(text) % 16**8:08x}"


def flattened(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            # An engine's option may be named anything.
            yield prefix + re.sub(r"[^\w .-]|\.(?=\.)", "_", key), value


def as_markdown(text: str) -> str:
    """So that a description shows it as it is, with no link, picture or emphasis."""
    special = r"[\\`*\[\]<>&~|$]|(?<![^\W_])_|_(?![^\W_])|^[#+-]|:(?=//|\w+:)|(?<=www)\."
    return re.sub(special, lambda found: f"&#{ord(found[0])};", text)
