"""The tags that our MLflow runs carry, and those that users may add."""

import re
from collections.abc import Mapping

from explore.errors import InputError

KEY_TAG = "explore.key"  # its journal's id; a child's goes on with its parent and its label
SIZE_TAG = "explore.size"  # the edition that is published: its games or trials, and any extras
FOLDER_TAG = "explore.folder"  # the name of the run's own, which is its ID
REPLACED_TAG = "explore.replaced_by"  # the run that started over in its place
PLACE_TAG = "explore.place"  # a hash of where that lies, if the store is shared
WORDS_TAG = "explore.words"  # hashes of the name and the description that we last wrote
NAME_TAG, NOTE_TAG, PARENT_TAG = "mlflow.runName", "mlflow.note.content", "mlflow.parentRunId"
RESULT_TAGS = {"verdict", "finding"}  # which no longer hold once a run is extended

MAX_TEXT = 200
_OURS = re.compile(
    r"(mlflow|explore|recommended|best_found)\..*|verdict|finding|network|advice_for|conditions"
)


def check_labels(name: str, tags: Mapping[str, str]) -> None:
    for what, text in {"the run's name": name, **{f"tag {k}": x for k, x in tags.items()}}.items():
        if len(text) > MAX_TEXT or re.search(r"[\x00-\x1f\x7f]", text):
            raise InputError(f"{what}: it must be one line of at most {MAX_TEXT} characters.")
    for key in tags:
        if not re.fullmatch(r"[\w-]+([ .][\w-]+)*", key) or len(key) > MAX_TEXT:
            raise InputError(f"tag {key!r}: MLflow takes only letters, digits, _, - and dots here.")
        if _OURS.fullmatch(key):
            raise InputError(f"tag {key}: explore or MLflow sets that one. Choose another key.")
