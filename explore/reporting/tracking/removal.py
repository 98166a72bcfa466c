"""Takes one run out of MLflow, with its children, its networks and their files."""

import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from explore.reporting.store import ARTIFACTS_NAME, STORE_NAME, connected, every_page, shared_uri
from explore.reporting.tracking.artifacts import local_folder, models_of
from explore.reporting.tracking.tags import FOLDER_TAG, KEY_TAG
from explore.reporting.tracking.views import VIEW_TAG

if TYPE_CHECKING:
    from mlflow import MlflowClient

_OWN_FOLDER = re.compile(r"(m-)?[0-9a-f]{32}")


def remove_from_stores(folder: Path, journal_id: str) -> None:
    """From a team's store if one is set, and from the one beside its folder."""
    home = folder.parents[1]
    if uri := shared_uri():
        with connected(home, uri) as client:
            _remove(client, folder, journal_id, lambda address: _delete_files(address, uri))
    if (home / STORE_NAME).is_file():
        with connected(home, None) as client:
            _remove(client, folder, journal_id, lambda address: _delete_within(address, home))


def _remove(
    client: "MlflowClient", folder: Path, journal_id: str, delete_files: Callable[[str], None]
) -> None:
    from mlflow.entities import ViewType

    experiments = {x.experiment_id: x for x in every_page(client.search_experiments, ViewType.ALL)}
    query = f"tags.`{FOLDER_TAG}` = '{folder.stem}'"  # which a run that was set aside still has
    for run in [*every_page(client.search_runs, list(experiments), query, ViewType.ALL)]:
        owner = run.data.tags.get(KEY_TAG, "").partition("/")[0]
        if owner != journal_id:
            continue
        run_id, experiment = run.info.run_id, experiments[run.info.experiment_id]
        for model in models_of(client, run) if run.data.tags[KEY_TAG] == owner else ():
            if not client.search_model_versions(f"run_id = '{run_id}'"):  # unless it is registered
                delete_files(model.artifact_location)
                client.delete_logged_model(model.model_id)
        delete_files(run.info.artifact_uri)
        if VIEW_TAG + run_id in experiment.tags and experiment.lifecycle_stage == "active":
            client.delete_experiment_tag(experiment.experiment_id, VIEW_TAG + run_id)
        if run.info.lifecycle_stage == "active":
            client.delete_run(run_id)


def _delete_files(address: str, uri: str) -> None:
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    files = get_artifact_repository(address, tracking_uri=uri)
    for file in files.list_artifacts():
        files.delete_artifacts(file.path)


def _delete_within(address: str, home: Path) -> None:
    """A store that was copied may still name another folder's files."""
    files = local_folder(address)
    if files and files.is_dir():
        own = files.resolve().parent  # named by the id of the run or the model
        if (home / ARTIFACTS_NAME).resolve() in own.parents and _OWN_FOLDER.fullmatch(own.name):
            shutil.rmtree(own)
