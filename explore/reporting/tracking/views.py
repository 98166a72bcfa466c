"""Addresses in MLflow's UI, and the saved views that choose its columns and rows."""

import contextlib
import json
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from explore.reporting.tracking.tags import FOLDER_TAG, PARENT_TAG

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Experiment

VIEW_TAG = "mlflow.sharedViewState."  # an experiment's tag, as the UI saves a view
OVERVIEW = "explore"
_ORDINARY = "workflowType=machine_learning"  # not the pages for language models
EXPERIMENTS = f"#/experiments?{_ORDINARY}"
_NAME = "attributes.`Run Name`"
_RATING = {f"metrics.`{key}`": 90 for key in ("elo", "elo_low", "elo_high", "games")}
Columns = dict[str, int]  # each with its width in pixels


def address(experiment_id: str, view: str = "") -> str:
    saved = f"&viewStateShareKey={view}" * bool(view)
    return f"#/experiments/{experiment_id}/runs?{_ORDINARY}{saved}"


def report_address(experiment_id: str, run_id: str) -> str:
    return f"#/experiments/{experiment_id}/runs/{run_id}/artifacts/report.html?{_ORDINARY}"


def save_overview(client: "MlflowClient", experiment: "Experiment") -> bool:
    """One that the user has changed is left alone. Returns whether there is one."""
    if VIEW_TAG + OVERVIEW in experiment.tags:
        return True
    columns = {_NAME: 400, "tags.`finding`": 150, **_RATING}
    columns |= {"tags.`network`": 150, f"tags.`{FOLDER_TAG}`": 200}
    # The UI fetches 100 rows at a time, which the trials of two sweeps would fill.
    rows = {"searchFilter": f"tags.`{PARENT_TAG}` IS NULL"}
    return _save(client, experiment.experiment_id, OVERVIEW, "What each run found", columns, rows)


def save_children(
    client: "MlflowClient", experiment_id: str, run_id: str, name: str, own: Sequence[str]
) -> bool:
    """The view of one run's children, under that run's id, with the strongest first."""
    rows = {"searchFilter": f"tags.`{PARENT_TAG}` = '{run_id}'", "orderByKey": "metrics.`elo`"}
    columns = {_NAME: 190 if own else 400, "metrics.`elo`": 90}
    columns |= {column: 7 * len(column) - 25 for column in own} | _RATING
    return _save(client, experiment_id, run_id, name, columns, rows)


def _save(
    client: "MlflowClient",
    experiment_id: str,
    key: str,
    name: str,
    columns: Columns,
    rows: dict[str, Any],
) -> bool:
    from mlflow.exceptions import MlflowException

    state = rows | {"selectedColumns": [*columns], "columnOrder": [*columns]}
    state |= {"columnWidths": columns, "runsHiddenMode": "SHOW_ALL"}
    view = {"name": name, "createdAt": int(1000 * time.time()), "state": json.dumps(state)}
    with contextlib.suppress(MlflowException):  # a team's server may not let this user do it
        client.set_experiment_tag(experiment_id, VIEW_TAG + key, json.dumps(view))
        return True
    return False
