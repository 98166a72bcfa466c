"""Where MLflow's store is, and opening it with nothing sent anywhere else."""

import contextlib
import logging
import os
import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import filelock

from explore.errors import InputError, is_disk_full
from explore.reporting.credentials import hide_credentials, without_credentials
from explore.storage import move_over, printable, sqlite_uri

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Experiment

STORE_NAME = "mlflow.db"
ARTIFACTS_NAME = "mlruns"
EXPERIMENT = "explore"
NAME_VARIABLE, ID_VARIABLE = "MLFLOW_EXPERIMENT_NAME", "MLFLOW_EXPERIMENT_ID"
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
# Without this tag, the UI takes an experiment for one about language models.
_KIND = ("mlflow.experimentKind", "custom_model_development")
_ADDRESSES = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
}


def shared_uri() -> str | None:
    uri = os.environ.get("MLFLOW_TRACKING_URI", "")
    if "://" not in uri and ("@" in uri or "?" in uri):  # MLflow would take it for a folder's name
        raise InputError("MLFLOW_TRACKING_URI must start with its scheme, such as https://.")
    return uri or None


def local_uri(path: Path) -> str:
    if printable(str(path.absolute())) != str(path.absolute()):
        raise InputError(f"MLflow needs a folder whose name is UTF-8. Rename {path.parent}.")
    return sqlite_uri(path)


def import_mlflow() -> ModuleType:
    os.environ.update(IMPATIENT_MLFLOW | dict(os.environ) | PRIVATE_MLFLOW)
    import mlflow

    logging.getLogger("mlflow").setLevel(logging.CRITICAL)  # we report its failures ourselves
    logging.getLogger("urllib3.connectionpool").addFilter(hide_credentials)
    return mlflow


def open_store(usual: str = "") -> tuple["MlflowClient", "Experiment"]:
    """A client, and the experiment that runs go in: the environment's choice, or else `usual`."""
    uri = shared_uri()
    with connected(Path.cwd(), uri) as client:
        experiment, name = find_experiment(client, usual)
        if not experiment:
            artifacts = None if uri else (Path.cwd() / ARTIFACTS_NAME).as_uri()
            number = client.create_experiment(name, artifacts, dict([_KIND]))
            experiment = client.get_experiment(number)
        return client, experiment


def is_chosen() -> bool:
    """Whether the environment names an experiment."""
    return bool(os.environ.get(NAME_VARIABLE) or os.environ.get(ID_VARIABLE))


@contextlib.contextmanager
def connected(home: Path, uri: str | None) -> Iterator["MlflowClient"]:
    """To the store at `uri`, or else to the one in `home`. Any failure becomes an InputError."""
    connect, path = import_mlflow().MlflowClient, home / STORE_NAME
    try:
        if uri:
            yield connect(uri)
            return
        with filelock.FileLock(f"{path}.lock"):
            if not path.exists():
                _create(path)
            client = connect(local_uri(path))
            _follow_move(path)
            yield client
    except Exception as error:  # MLflow passes on whatever its driver or HTTP client raises
        if isinstance(error, InputError) or (is_disk_full(error) and not uri):
            raise
        cause = str(error).partition("\n")[0]
        message = without_credentials(f"cannot open the MLflow store {uri or path}: {cause}")
        raise InputError(message) from None  # a traceback would show the cause, password and all


def every_page(search: Callable[..., Any], *arguments: Any) -> Iterator[Any]:
    page = search(*arguments)
    yield from page
    while page.token:
        yield from (page := search(*arguments, page_token=page.token))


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
    move_over(unfinished, path)


def _follow_move(path: Path) -> None:
    """MLflow keeps absolute addresses of its files, and has no call that changes them."""
    here = (path.parent / ARTIFACTS_NAME).as_uri()
    with contextlib.closing(sqlite3.connect(path, timeout=20)) as store, store:
        ours = (
            "SELECT experiment_id, artifact_location FROM experiments "
            "JOIN experiment_tags USING (experiment_id) WHERE key = ? AND value = ?"
        )
        for number, old in store.execute(ours, _KIND).fetchall():
            if old == here or not (old.startswith("file:") and old.endswith(f"/{ARTIFACTS_NAME}")):
                continue
            for table, column in _ADDRESSES.items():
                store.execute(
                    f"UPDATE {table} SET {column} = :here || substr({column}, length(:old) + 1) "
                    f"WHERE experiment_id = :number AND instr({column}, :old) = 1",
                    {"here": here, "old": old, "number": number},
                )


def find_experiment(client: "MlflowClient", usual: str = "") -> tuple["Experiment | None", str]:
    """The one that runs go in, if it exists yet, and its name."""
    name, number = os.environ.get(NAME_VARIABLE), os.environ.get(ID_VARIABLE)
    found: Experiment | None
    if number:
        found = _numbered(client, number)
        if name and name != found.name:
            raise InputError(f"{ID_VARIABLE} and {NAME_VARIABLE} name different experiments.")
    elif name := name or usual:
        if not (found := client.get_experiment_by_name(name)):
            return None, name
    else:
        return _our_own(client)
    if found.lifecycle_stage != "active":
        raise InputError(
            f"the MLflow experiment {found.name!r} has been deleted. "
            f"Restore it, or choose another with {NAME_VARIABLE}."
        )
    return found, found.name


def _numbered(client: "MlflowClient", number: str) -> "Experiment":
    from mlflow.exceptions import MlflowException

    try:
        return client.get_experiment(number)
    except MlflowException as error:
        if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
            raise
        raise InputError(f"{ID_VARIABLE}: there is no experiment {number!r}.") from None


def _our_own(client: "MlflowClient") -> tuple["Experiment | None", str]:
    """A deleted experiment keeps its name, so ours are numbered, and the last is in use."""
    last, name, number = None, EXPERIMENT, 1
    while experiment := client.get_experiment_by_name(name):
        last = experiment if experiment.lifecycle_stage == "active" else last
        number += 1
        name = f"{EXPERIMENT}-{number}"
    return last, last.name if last else name
