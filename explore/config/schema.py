"""Checks entries against the settings records, and builds the records from them."""

import contextlib
import dataclasses
import math
import operator
import typing
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from explore.config.entries import Entry
from explore.errors import suggestion
from explore.fields import Rule

UNSET_WORDS = ("null", "none", "off", "~", "")


class Key(NamedTuple):
    kind: type  # int, float, str; object if only an engine knows; list if its reader checks it
    optional: bool
    default: Any
    rule: Rule

    def parse(self, text: str) -> Any:
        """Raises ValueError with a sentence for the user."""
        if self.optional and text.lower() in UNSET_WORDS:
            return None
        if self.kind is object:
            return _untyped(text)
        if not text:
            raise ValueError("it needs a value.")
        rule = self.rule
        word = text.lower() if rule.choices else text
        value: Any = word if self.kind is str else self._number(text)
        if rule.choices and value not in rule.choices:
            raise ValueError(f"{text!r} is not allowed. {suggestion(text, map(str, rule.choices))}")
        if rule.low is not None and rule.high is not None and not rule.low <= value <= rule.high:
            allowed = f"{rule.low:,g} to {rule.high:,.12g}"
            raise ValueError(f"{text} is outside {allowed}. {rule.hint}".strip())
        return value

    def _number(self, text: str) -> float:
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            hint = " Use a point for decimals, and no thousands separator." if "," in text else ""
            raise ValueError(f"{text!r} is not a number.{hint}")
        if self.kind is float:
            return value
        if not value.is_integer():
            raise ValueError(f"{text} is not a whole number.")
        return int(text) if text.isdecimal() else int(value)  # a float would round a large seed


def _untyped(text: str) -> Any:
    """A number if it is plainly one, so that sweeps can order it."""
    if not text.isprintable():
        raise ValueError("it must be one line of text.")
    for kind in (int, float):
        with contextlib.suppress(ValueError):
            if str(number := kind(text)) == text and math.isfinite(number):
                return number
    return text.lower() if text in ("True", "False", "TRUE", "FALSE") else text


def keys_of(record: type, prefix: str = "") -> dict[str, Key]:
    """Every dotted key that sets a field of this dataclass, or of one inside it."""
    keys = {}
    for field in dataclasses.fields(record):
        if "rule" in field.metadata:
            kinds, rule = typing.get_args(field.type) or (field.type,), field.metadata["rule"]
            keys[prefix + field.name] = Key(kinds[0], len(kinds) > 1, field.default, rule)
        elif isinstance(field.type, type) and dataclasses.is_dataclass(field.type):
            keys |= keys_of(field.type, f"{prefix}{field.name}.")
    return keys


def parse(entry: Entry, keys: Mapping[str, Key], also_known: Iterable[str] = ()) -> Any:
    if entry.key not in keys:
        raise entry.error(f"there is no such key. {nearest(entry.key, [*keys, *also_known])}")
    if keys[entry.key].kind is list:
        return ()
    if entry.items is not None:
        raise entry.error("it takes one value, not a list.")
    try:
        return keys[entry.key].parse(entry.text)
    except ValueError as error:
        raise entry.error(str(error)) from None


def build[Settings](
    record: type[Settings], values: Mapping[str, Any], prefix: str = "", **given: Any
) -> Settings:
    for field in dataclasses.fields(record):  # type: ignore[arg-type]
        if field.name in given:
            continue
        if prefix + field.name in values:
            given[field.name] = values[prefix + field.name]
        elif isinstance(field.type, type) and dataclasses.is_dataclass(field.type):
            given[field.name] = build(field.type, values, f"{prefix}{field.name}.")
    return record(**given)


def values_of(settings: Any) -> dict[str, Any]:
    """A record's settings by dotted key."""
    return {key: operator.attrgetter(key)(settings) for key in keys_of(type(settings))}


def nearest(key: str, known: list[str]) -> str:
    same_ending = [name for name in known if name.endswith(f".{key.rpartition('.')[2]}")]
    if 0 < len(same_ending) <= 3:
        return f"Did you mean {' or '.join(same_ending)}?"
    hint, sections = suggestion(key, known), {name.partition(".")[0] for name in known}
    if hint.startswith("Did"):
        return hint
    section = key.rpartition(".")[0]
    return suggestion(key, [name for name in known if name.startswith(f"{section}.")] or sections)
