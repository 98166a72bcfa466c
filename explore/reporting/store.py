"""Where MLflow's store is, and opening it with nothing sent anywhere else."""

import logging
import os
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING
from urllib.parse import quote

import filelock

from explore.errors import InputError, is_disk_full
from explore.reporting.credentials import hide_credentials, without_credentials
from explore.storage import printable

if TYPE_CHECKING:
    from mlflow import MlflowClient

STORE_NAME = "mlflow.db"
EXPERIMENT = "explore"
# MLflow reads these on import. Left alone, it reports usage and fetches a model catalogue.
PRIVATE_MLFLOW = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_DISABLE_AGENT_HINT": "true",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}
# Left alone, it spends four minutes on each call to a server that is down.
IMPATIENT_MLFLOW = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1", "MLFLOW_HTTP_REQUEST_TIMEOUT": "20"}


def shared_uri() -> str | None:
    uri = os.environ.get("MLFLOW_TRACKING_URI", "")
    if "://" not in uri and ("@" in uri or "?" in uri):  # MLflow would take it for a folder's name
        raise InputError("MLFLOW_TRACKING_URI must start with its scheme, such as https://.")
    return uri or None


def local_uri(path: Path) -> str:
    if printable(str(path.absolute())) != str(path.absolute()):
        raise InputError(f"MLflow needs a folder whose name is UTF-8. Rename {path.parent}.")
    return f"sqlite:///{quote(path.absolute().as_posix(), safe='/:')}"


def import_mlflow() -> ModuleType:
    os.environ.update(IMPATIENT_MLFLOW | dict(os.environ) | PRIVATE_MLFLOW)
    import mlflow

    logging.getLogger("mlflow").setLevel(logging.CRITICAL)  # we report its failures ourselves
    logging.getLogger("urllib3.connectionpool").addFilter(hide_credentials)
    return mlflow


def open_store() -> tuple["MlflowClient", str]:
    """A client, and the id of the experiment that runs go in."""
    connect = import_mlflow().MlflowClient
    path, uri = Path.cwd() / STORE_NAME, shared_uri()
    try:
        if uri:
            client = connect(uri)
            return client, _experiment(client, None)
        with filelock.FileLock(f"{path}.lock"):
            if not path.exists():
                _create(path)
            client = connect(local_uri(path))
            return client, _experiment(client, (path.parent / "mlruns").as_uri())
    except Exception as error:  # MLflow passes on whatever its driver or HTTP client raises
        if isinstance(error, InputError) or (is_disk_full(error) and not uri):
            raise
        cause = str(error).partition("\n")[0]
        message = without_credentials(f"cannot open the MLflow store {uri or path}: {cause}")
        raise InputError(message) from None  # a traceback would show the cause, password and all


def _create(path: Path) -> None:
    """Under another name first: a store whose creation was cut short never opens again."""
    from mlflow.store.db.utils import _initialize_tables
    from sqlalchemy import create_engine

    unfinished = path.with_name(f"{path.name}.new")
    for leftover in path.parent.glob(f"{unfinished.name}*"):
        leftover.unlink()
    engine = create_engine(local_uri(unfinished))
    _initialize_tables(engine)
    engine.dispose()
    unfinished.replace(path)


def _experiment(client: "MlflowClient", artifacts: str | None) -> str:
    name, number = EXPERIMENT, 1
    while experiment := client.get_experiment_by_name(name):
        # A deleted experiment keeps its name, and one in a moved folder still writes to the old.
        writes_here = artifacts in (None, experiment.artifact_location)
        if experiment.lifecycle_stage == "active" and writes_here:
            return experiment.experiment_id
        number += 1
        name = f"{EXPERIMENT}-{number}"
    # Without this tag, the UI opens on its pages for language models.
    tags = {"mlflow.experimentKind": "custom_model_development"}
    return client.create_experiment(name, artifacts, tags)
