"""Results are dataclasses. Users get them as plain dicts."""

import dataclasses
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

Value = TypeVar("Value")
Inline = Annotated[Value, "inline"]  # a field whose own keys stand beside the others in the dict


def as_dict(record: Any) -> dict[str, Any]:
    """As JSON data. A field that defaults to None is left out until it is set."""
    data: dict[str, Any] = {}
    for field in dataclasses.fields(record):
        value = _plain(getattr(record, field.name))
        if "inline" in get_args(field.type):
            data |= value or {}
        elif value is not None or field.default is not None:
            data[field.name] = value
    return data


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return as_dict(value)
    if isinstance(value, Mapping):
        return {key: _plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(inner) for inner in value]
    if isinstance(value, float) and math.isnan(value):
        return None
    return str(value) if isinstance(value, Path) else value
