"""Declares a setting once: its default, range and meaning, for validation and for the manual."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Rule:
    meaning: str
    low: float | None = None
    high: float | None = None
    choices: tuple[Any, ...] = ()
    # Added to an out-of-range error, where the likely cause is another program's units.
    hint: str = ""


def setting(default: Any, meaning: str, *bounds: float, **details: Any) -> Any:
    """A dataclass field that users may set. `bounds` are inclusive."""
    return field(default=default, metadata={"rule": Rule(meaning, *bounds, **details)})  # type: ignore[arg-type]
