"""The options that an engine lists, and checks on the values that a user gives them."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from explore.errors import suggestion

THREAD_OPTIONS = ("Threads", "Thread", "ThreadNum", "USI_Threads")


class Option(NamedTuple):
    kind: str
    default: str | None
    limits: dict[str, list[str]]  # under `min`, `max` and `var`


def parse_option(line: str) -> tuple[str, Option] | None:
    """From `option name N type T [default D] [min A] [max B] [var V]...`; N may hold spaces."""
    found = re.fullmatch(r"option\s+name\s+(.+?)\s+type\s+(\w+)(.*)", line)
    if not found:
        return None
    name, kind, rest = found.groups()
    words = "default" if kind in ("string", "filename") else "default|min|max|var"
    parts = re.split(rf"\s({words})(?:\s+|$)", rest)
    limits: dict[str, list[str]] = {}
    for word, value in zip(parts[1::2], parts[2::2], strict=True):
        limits.setdefault(word, []).append(value.strip())
    return name, Option(kind, limits.pop("default", [None])[0], limits)


def check_option(name: str, value: Any, listed: Mapping[str, Option]) -> None:
    """Raises ValueError. Engines themselves ignore a bad name or value without a word."""
    if name not in listed:
        hint = suggestion(name, listed) if listed else "It lists none."
        raise ValueError(f"the engine has no option {name!r}. {hint}")
    kind, _, limits = listed[name]
    if kind == "spin":
        low, high = float(limits.get("min", ["-inf"])[0]), float(limits.get("max", ["inf"])[0])
        if not (isinstance(value, int) and low <= value <= high):
            raise ValueError(
                f"{name} takes a whole number from {low:.12g} to {high:.12g}, not {value}."
            )
    allowed = {"check": ["true", "false"], "combo": limits.get("var", [])}.get(kind)
    if allowed and str(value) not in allowed:
        raise ValueError(f"{name} cannot be {value}. {suggestion(str(value), allowed)}")


def thread_count(chosen: Mapping[str, Any], listed: Mapping[str, Option]) -> int:
    counts = (
        str(chosen.get(name, listed[name].default)) for name in THREAD_OPTIONS if name in listed
    )
    return max([1, *(int(count) for count in counts if re.fullmatch("[0-9]{1,9}", count))])
