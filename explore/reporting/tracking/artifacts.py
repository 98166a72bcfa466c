"""A run's files in MLflow. A store on this machine gets links, which take no room."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from explore.storage import digest_of, link_or_copy

if TYPE_CHECKING:
    from mlflow import MlflowClient

DIGEST_TAG = "explore.sha256"


def local_folder(uri: str) -> Path | None:
    from mlflow.utils.file_utils import local_file_uri_to_path
    from mlflow.utils.uri import is_local_uri

    is_local = is_local_uri(uri, is_tracking_or_registry_uri=False)
    return Path(local_file_uri_to_path(uri)) if is_local else None


def log_files(client: "MlflowClient", run: Any, files: Sequence[Path], links: bool) -> None:
    folder = local_folder(run.info.artifact_uri) if links else None
    for path in files:
        if folder and path.suffix != ".yaml":  # which a user may edit in place
            link_or_copy(path, folder / path.name)
        else:
            client.log_artifact(run.info.run_id, str(path))


def models_of(client: "MlflowClient", run: Any) -> list[Any]:
    query = f"source_run_id = '{run.info.run_id}'"
    models = client.search_logged_models([run.info.experiment_id], query)
    return [model for model in models if DIGEST_TAG in model.tags]


def log_model(client: "MlflowClient", run: Any, onnx: Path, name: str, links: bool) -> None:
    """For the UI's Models page, the registry and `mlflow.onnx.load_model`."""
    from mlflow.entities import LoggedModelOutput
    from mlflow.models import Model

    run_id, tags = run.info.run_id, {DIGEST_TAG: digest_of(onnx)}
    model = next((x for x in models_of(client, run) if tags.items() <= x.tags.items()), None)
    if not model:
        model = client.create_logged_model(run.info.experiment_id, name, run_id, tags)
        client.log_outputs(run_id, [LoggedModelOutput(model.model_id, 0)])
    if links and (folder := local_folder(model.artifact_location)):
        link_or_copy(onnx, folder / onnx.name)
    elif model.status != "READY":
        client.log_model_artifact(model.model_id, str(onnx))
    if model.status != "READY":
        # `mlflow.onnx.log_model` would need onnxruntime, and start a process to list its needs.
        flavours = {
            "onnx": {"data": onnx.name, "providers": ["CPUExecutionProvider"]},
            "python_function": {"data": onnx.name, "loader_module": "mlflow.onnx"},
        }
        with tempfile.TemporaryDirectory() as scratch:
            path = str(Path(scratch, "MLmodel"))
            Model(run_id=run_id, flavors=flavours, model_id=model.model_id).save(path)
            client.log_model_artifact(model.model_id, path)
        client.finalize_logged_model(model.model_id, "READY")
