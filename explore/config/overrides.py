"""Reads what is given beside the files: KEY=VALUE words, the API's dicts, and Hydra's sweeps."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from hydra.core.override_parser import types
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException

from explore.config.entries import Entry, text_of
from explore.errors import InputError

Overrides = Iterable[str | Mapping[str, Any] | Entry]
MAX_RUNS = 1000
MAX_SWEEP_TEXT = 500
_GRAMMAR = "Use A,B,C, choice(A, B) or range(START, STOP, STEP). Put quotes around any other text."


def read_overrides(overrides: Overrides) -> list[Entry]:
    """Words, and dicts with nested or dotted keys. A dict's text is never interpolated."""
    read = (_word(x) if isinstance(x, str) else x for x in overrides)
    return [entry for x in read for entry in ([x] if isinstance(x, Entry) else _dict(x, ""))]


def _word(word: str) -> Entry:
    key, equals, text = (part.strip() for part in word.partition("="))
    if key.startswith("~"):
        if equals:
            raise InputError(f"{word!r}: to delete a key, give no value: {key}")
        return Entry(key[1:], "", written=key, deletes=True)
    if not (key and equals):
        raise InputError(f"{word!r} is not KEY=VALUE. Leave no spaces around the =.")
    # Hydra users write +key=value for a key that their file lacks.
    return Entry(key.lstrip("+"), text)


def _dict(values: Mapping[str, Any], prefix: str) -> Iterator[Entry]:
    for name, value in values.items():
        key = f"{prefix}{name}".lstrip("+")
        if isinstance(value, Mapping):
            yield from _dict(value, f"{key}.")
        elif isinstance(value, list | tuple):
            yield Entry(key, "", items=tuple(Entry("", text_of(x), literal=True) for x in value))
        else:
            yield Entry(key, text_of(value), literal=True)


def parse_sweep(entry: Entry, grammar: str) -> Any:
    """What Hydra's grammar makes of the text: one of its sweeps, a list or a single value."""
    if len(entry.text) > MAX_SWEEP_TEXT:
        raise entry.error(f"it is over {MAX_SWEEP_TEXT} characters long.")
    text = re.sub(r"(?<![^(\[, ])null(?![^)\], ])", "off", entry.text)  # choice() refuses null
    try:
        return OverridesParser.create().parse_override(f"key={text}").value()
    except (HydraException, RecursionError) as error:
        raise entry.error(f"cannot read {entry.text!r}. {grammar}") from error


def choice_text(value: Any) -> str:
    if isinstance(value, types.QuotedString):
        return value.text
    return types.Transformer.str(value) if isinstance(value, list) else str(value)


def multirun(words: Sequence[str]) -> list[list[str]]:
    """The words of each run. As in Hydra, the last key changes fastest."""
    choices = [_choices(word) for word in words]
    if math.prod(map(len, choices)) > MAX_RUNS:
        raise InputError(f"--multirun: these values make more than {MAX_RUNS:,} runs.")
    return [list(run) for run in itertools.product(*choices)]


def _choices(word: str) -> list[str]:
    key, _, text = word.partition("=")
    if not Entry(key.lstrip("+"), text.strip()).is_sweep:
        return [word]
    entry = Entry(key, text.strip(), literal=True)  # so that its errors do not advise --multirun
    if not re.search(r"""['"()\[\]{}]|\\,""", text):
        # Hydra reads only ASCII without quotes, and would turn a name such as 1.10 into 1.1.
        return [f"{key}={value.strip()}" for value in text.split(",")]
    sweep = parse_sweep(entry, _GRAMMAR)
    if isinstance(sweep, types.RangeSweep) and sweep.step:
        steps = (round(x, 12) for x in itertools.islice(sweep.range(), MAX_RUNS + 1))
        values = [step for step in steps if step != sweep.stop]
    elif isinstance(sweep, types.ChoiceSweep):
        values = sweep.list
    else:
        values = [] if isinstance(sweep, types.Sweep | types.Glob) else [sweep]
    if not values:
        raise entry.error(f"{text} lists no values. {_GRAMMAR}")
    return [f"{key}={choice_text(value)}" for value in values]
