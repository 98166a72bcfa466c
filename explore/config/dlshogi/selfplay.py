"""A command that starts dlshogi's self-play, read as its own option parser reads it."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import PureWindowsPath
from typing import Any

from explore.config.dlshogi import shell
from explore.config.dlshogi.flags import ARGUMENTS, DIGITS, FLAGS
from explore.errors import suggestion

USAGE = "selfplay [FLAGS] MODEL ROOTS OUTPUT POSITIONS PLAYOUTS GPU BATCH_SIZE"
_SWITCH_VALUES = dict.fromkeys(("t", "T", "true", "True"), True)
_SWITCH_VALUES |= dict.fromkeys(("f", "F", "false", "False", ""), False)


@dataclass(frozen=True)
class SelfplayCommand:
    program: tuple[str, ...]  # with what precedes it, such as `nohup`
    given: Mapping[str, str]  # flags and arguments by name, as they were written
    more_gpus: tuple[str, ...] = ()  # each one's number and batch size

    def value(self, name: str) -> Any:
        return _parsed(name, self.given[name]) if name in self.given else FLAGS[name].default

    def setting(self, name: str) -> Any:
        return FLAGS[name].to_setting(self.value(name))

    def with_values(self, values: Mapping[str, Any]) -> "SelfplayCommand":
        texts = {name: flag_text(value) for name, value in values.items()}
        return replace(self, given={**self.given, **texts})

    def words(self) -> list[str]:
        words = list(self.program)
        for name, text in self.given.items():
            if name not in FLAGS:
                words.append(f"--{name}={text}")
            elif FLAGS[name].kind is bool:
                words += [f"--{name}"] * self.value(name)
            elif name not in ARGUMENTS:
                words += [f"--{name}", text]
        return [*words, *(self.given[name] for name in ARGUMENTS), *self.more_gpus]


def flag_text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else f"{value:.{DIGITS}g}"


def read_command(text: str) -> SelfplayCommand:
    """Raises ValueError with a sentence for the user."""
    words, _ = shell.split(text)
    program = _program(words)
    given: dict[str, str] = {}
    more_gpus, rest = [], iter(words[len(program) :])
    for word in rest:
        if word.startswith(("-", "–", "—", "−")):
            name, value = _flag(word)
            given[name] = _required(name, next(rest, None)) if value is None else value
        elif word.lower() in ("true", "false"):
            raise ValueError(f"a switch takes no word after it. Remove {word!r}.")
        elif name := next((x for x in ARGUMENTS if x not in given), ""):
            given[name] = word
        else:
            more_gpus.append(word)
    if missing := [name for name in ARGUMENTS if name not in given]:
        count = len(ARGUMENTS) - len(missing)
        raise ValueError(f"it has {count} of the {len(ARGUMENTS)} arguments in: {USAGE}")
    for name, value in [*given.items(), *(("gpu_id", word) for word in more_gpus)]:
        _parsed(name, value)
    if len(more_gpus) % 2:
        raise ValueError(f"GPU {more_gpus[-1]} has no batch size after it.")
    return SelfplayCommand(tuple(program), given, tuple(more_gpus))


def _program(words: list[str]) -> list[str]:
    """Up to the program's usual name. Failing that, all that comes before the first argument."""
    for count, word in enumerate(words, 1):
        if word.lower().endswith(".onnx") or word.removeprefix("--").partition("=")[0] in FLAGS:
            return words[: count - 1]
        if re.match("self_?play", PureWindowsPath(word).name.lower()):
            return words[:count]
    return words[:1]


def _flag(word: str) -> tuple[str, str | None]:
    """Its name, and its value unless that is the next word."""
    if not (match := re.fullmatch(r"--(\w[\w-]+)(?:=(.*))?", word)):
        raise ValueError(f"{word} is not a flag, which starts with two plain hyphens.")
    name, value = match.groups()
    if name in FLAGS:
        return name, "true" if value is None and FLAGS[name].kind is bool else value
    hint = suggestion(name, FLAGS)
    if value is None:  # nothing says whether the next word belongs to it
        raise ValueError(
            f"--{name} is not a flag of dlshogi's self-play. "
            + f"{hint} " * hint.startswith("Did")
            + f"If your build has it, write it as --{name}=VALUE, and it is kept."
        )
    return name, value


def _required(name: str, value: str | None) -> str:
    if value is None or value.startswith("--"):
        raise ValueError(f"--{name} needs a value.")
    return value


def _parsed(name: str, text: str) -> Any:
    kind = FLAGS[name].kind if name in FLAGS else str
    if kind is str:
        return text
    if kind is bool and text in _SWITCH_VALUES:
        return _SWITCH_VALUES[text]
    if kind is int and re.fullmatch("-?[0-9]{1,18}", text):
        return int(text)
    is_decimal = re.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?", text)
    if kind is float and is_decimal and math.isfinite(float(text)):
        return float(text)
    wanted = {bool: "true or false", int: "a whole number", float: "a number"}[kind]
    where = f" The order is: {USAGE}" * (name in ARGUMENTS)
    raise ValueError(f"{label(name)} must be {wanted}, not {text!r}.{where}")


def label(name: str) -> str:
    return name if name in ARGUMENTS else f"--{name}"
