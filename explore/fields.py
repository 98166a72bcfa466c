"""Declares a setting once: its default, range and meaning, for validation and for the manual."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Need(NamedTuple):
    """What must hold of a player for a setting to have an effect."""

    holds: Callable[[Any], Any]
    otherwise: str  # the reason to give, in which `{0}` is the player
    # Whoever turns a feature off with one of these may leave its other keys standing beside it.
    switches: tuple[str, ...] = ()


@dataclass(frozen=True)
class Rule:
    meaning: str
    low: float | None = None
    high: float | None = None
    choices: tuple[Any, ...] = ()
    # Added to an out-of-range error, where the likely cause is another program's units.
    hint: str = ""
    # A player's key has an effect if its algorithm reads this group, which is by default the key's
    # section, and if all its needs hold.
    group: str = ""
    needs: tuple[Need, ...] = ()


def setting(default: Any, meaning: str, *bounds: float, **details: Any) -> Any:
    """A dataclass field that users may set. `bounds` are inclusive."""
    return field(default=default, metadata={"rule": Rule(meaning, *bounds, **details)})  # type: ignore[arg-type]
