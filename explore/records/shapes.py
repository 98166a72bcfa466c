"""Checks that JSON data from a file has the form that its readers count on."""

import math
from typing import Any


def has_shape(value: Any, shape: Any) -> bool:
    """A shape is a type, a tuple of choices, `[item]`, `{str: value}` or a dict of named fields."""
    if isinstance(shape, tuple):
        return any(has_shape(value, choice) for choice in shape)
    if isinstance(shape, list):
        return isinstance(value, list) and all(has_shape(item, shape[0]) for item in value)
    if isinstance(shape, dict):
        if not isinstance(value, dict):
            return False
        if str in shape:
            return all(has_shape(item, shape[str]) for item in value.values())
        return all(has_shape(value.get(key), field) for key, field in shape.items())
    if shape is float:
        return type(value) in (int, float) and math.isfinite(value)
    return value is None if shape is None else isinstance(value, shape)
