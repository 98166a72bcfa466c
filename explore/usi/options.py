"""The options that an engine lists, and checks on the values that a user gives them."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from explore.errors import suggestion

THREAD_OPTIONS = ("Threads", "Thread", "ThreadNum", "USI_Threads")
HASH_OPTIONS = ("USI_Hash", "Hash")  # in MB
UNREADABLE = "\N{REPLACEMENT CHARACTER}"


class Option(NamedTuple):
    kind: str
    default: str | None
    limits: dict[str, list[str]]  # under `min`, `max` and `var`


# GUIs send these to every engine, so many engines read them and do not list them.
STANDARD_OPTIONS = {
    "USI_Hash": Option("spin", None, {"min": ["0"]}),
    "USI_Ponder": Option("check", None, {}),
}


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
        hint = "" if name.isascii() else " If it does have it, check engine.encoding."
        raise ValueError(f"the engine has no option {name!r}. {suggestion(name, listed)}{hint}")
    kind, _, limits = listed[name]
    if kind == "spin":
        low, high = float(limits.get("min", ["-inf"])[0]), float(limits.get("max", ["inf"])[0])
        if not (isinstance(value, int) and low <= value <= high):
            raise ValueError(
                f"{name} takes a whole number from {low:.12g} to {high:.12g}, not {value!r}."
            )
    allowed = {"check": ["true", "false"], "combo": limits.get("var", [])}.get(kind)
    if allowed and str(value) not in allowed:
        raise ValueError(f"{name} cannot be {value!r}. {suggestion(str(value), allowed)}")


def check_encoding(name: str, value: Any, listed: Mapping[str, Option], encoding: str) -> None:
    """Raises ValueError unless the engine would read this option as it was written."""
    text = f"{name}={value}"
    if not text.isascii() and UNREADABLE in str(listed):
        other = "cp932" if encoding == "utf-8" else "utf-8"
        raise ValueError(
            f"{text} cannot be sent, because the engine does not write {encoding}. "
            f"Set engine.encoding: {other}."
        )
    try:
        text.encode(encoding)
    except UnicodeEncodeError as error:
        raise ValueError(
            f"{text} cannot be sent: engine.encoding is {encoding}, which has no "
            f"{text[error.start]!r}."
        ) from None


def suggest_a_gpu(names: Iterable[str]) -> bool:
    """As dlshogi's `DNN_Model` and others' `gpu_id` do."""
    return any(re.search("dnn|gpu", name.lower()) for name in names)


def largest_of(
    names: Iterable[str], chosen: Mapping[str, Any], listed: Mapping[str, Option]
) -> int:
    """The value of an option that engines know by several names, or 1."""
    values = (str(chosen.get(name, listed[name].default)) for name in names if name in listed)
    return max([1, *(int(value) for value in values if re.fullmatch("[0-9]{1,9}", value))])
