"""A swept key's values: read from Hydra's sweep grammar, and laid along the unit interval."""

import math
from dataclasses import dataclass
from typing import Any

from hydra.core.override_parser.types import ChoiceSweep, IntervalSweep, RangeSweep

from explore.config import schema
from explore.config.composition import SECTIONS
from explore.config.entries import Entry
from explore.config.overrides import choice_text, parse_sweep
from explore.config.players import SETTING_KEYS, keys_for
from explore.fields import Rule
from explore.learning.recipe import SWEEPABLE_KEYS

GRAMMAR = (
    "Use interval(LOW, HIGH), tag(log, interval(LOW, HIGH)), "
    "range(START, STOP, STEP) or choice(A, B)."
)
_PRESET_KEYS = dict.fromkeys(SECTIONS, schema.Key(str, False, None, Rule("A preset's name")))


@dataclass(frozen=True)
class Scale:
    """Numbers from `low` to `high`, inclusive."""

    low: float
    high: float
    log: bool = False
    step: float | None = None
    whole: bool = False

    def value_at(self, unit: float) -> float:
        low, high = self._ends()
        value = low + unit * (high - low)
        value = math.exp(value) if self.log else value
        if self.step:
            value = round(self.low + self.step * round((value - self.low) / self.step), 12)
        else:
            # A thousandth of the range, or three digits, is finer than games can tell apart.
            size = value if self.log else self.high - self.low
            value = round(value, 2 - math.floor(math.log10(min(size, self.high - self.low))))
        value = min(max(value, self.low), self.high)
        return round(value) if self.whole else float(value)

    def unit_of(self, value: float) -> float:
        low, high = self._ends()
        return ((math.log(value) if self.log else value) - low) / (high - low)

    def _ends(self) -> tuple[float, float]:
        if self.log:
            return math.log(self.low), math.log(self.high)
        margin = (self.step or 0) / 2  # so that the end values get as wide a share as the others
        return self.low - margin, self.high + margin


@dataclass(frozen=True)
class Choice:
    values: tuple[Any, ...]

    @property
    def ordered(self) -> bool:
        """Whether neighbours can be expected to play alike."""
        return all(isinstance(value, int | float) for value in self.values)

    def value_at(self, unit: float) -> Any:
        return self.values[min(max(int(unit * len(self.values)), 0), len(self.values) - 1)]

    def unit_of(self, value: Any) -> float:
        return (self.values.index(value) + 0.5) / len(self.values)


Parameter = Scale | Choice


def parse_parameter(entry: Entry) -> Parameter:
    keys = keys_for(entry, SETTING_KEYS | SWEEPABLE_KEYS | _PRESET_KEYS)
    if entry.key not in keys:
        schema.parse(entry, keys)  # raises, with the nearest key
    key = keys[entry.key]
    try:
        if entry.items is not None:
            return _choice(key, [item.text for item in entry.items])
        sweep = parse_sweep(entry, GRAMMAR)
        if isinstance(sweep, IntervalSweep | RangeSweep):
            if entry.key in SECTIONS:
                raise ValueError(f"use choice() among presets, or name a key: {entry.key}.KEY.")
            if key.kind is object:  # only the engine knows, so go by how the range is written
                key = key._replace(kind=float if "." in entry.text else int)
            return _scale(key, sweep)
        values = sweep.list if isinstance(sweep, ChoiceSweep) else sweep
        return _choice(key, [*map(choice_text, values if isinstance(values, list) else [values])])
    except ValueError as error:
        raise entry.error(str(error)) from None


def _choice(key: schema.Key, texts: list[str]) -> Choice:
    choice = Choice(tuple(dict.fromkeys(map(key.parse, texts))))
    if not choice.values:
        raise ValueError("it lists no values.")
    return Choice(tuple(sorted(choice.values))) if choice.ordered else choice


def _scale(key: schema.Key, sweep: Any) -> Parameter:
    """From an IntervalSweep or a RangeSweep."""
    if unknown := sweep.tags - {"log"}:
        raise ValueError(f"the only tag is log, not {', '.join(sorted(unknown))}.")
    log, whole = "log" in sweep.tags, key.kind is int
    if isinstance(sweep, IntervalSweep):
        low, high, step = sweep.start, sweep.end, 1.0 if whole else None
    else:
        span = (sweep.stop - sweep.start) / sweep.step if sweep.step > 0 else 0
        if not 0 < span < math.inf:
            raise ValueError(
                "the range is empty or endless. It must increase. STOP is not included."
            )
        count = max(1, math.ceil(span - 1e-9))
        low, high, step = sweep.start, round(sweep.start + (count - 1) * sweep.step, 12), sweep.step
        if count == 1 or (key.rule.choices and count <= len(key.rule.choices)):
            return _choice(key, [str(low + index * step) for index in range(count)])
    if key.rule.choices:
        raise ValueError(f"use choice() among {', '.join(map(str, key.rule.choices))}.")
    low, high = key.parse(f"{low:.12g}"), key.parse(f"{high:.12g}")
    if low >= high:
        raise ValueError("the low end must come first, and differ from the high end.")
    if log and low <= 0:
        raise ValueError("a log scale must start above 0.")
    if whole and step != int(step or 0):
        raise ValueError("it takes whole numbers, so the step must be one too.")
    return Scale(low, high, log, step, whole)
