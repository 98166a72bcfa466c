"""Reads YAML files as dotted keys with their text and where it was written.

A value stays text until its key's type is known. YAML's own guesses would turn a player named
`no` into False and `010` into 8.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from explore.errors import InputError

COMMAND_LINE = "command line"
PARAMS = "params"  # the section whose values are ranges
MAX_FILE_MB = 1
MAX_DEPTH = 8
MAX_VALUES = 10_000  # after aliases are expanded
ODD_SPACES = ("\t", "\xa0", "\u3000")
PLAIN_SPACES = "YAML takes plain spaces, not tabs or no-break or full-width ones."
_SEVERAL_VALUES = re.compile(r"(choice|range|interval|sort|shuffle|glob)\(|[^\[]*,|.*\], *\[")


@dataclass(frozen=True)
class Entry:
    key: str
    text: str
    origin: str = COMMAND_LINE  # or a file and line
    folder: Path = Path()  # what a relative path is relative to
    items: tuple["Entry", ...] | None = None  # for a list; an item's key is "" unless it has one
    written: str = ""  # the key as the user wrote it, if that differs
    layer: int = 1  # 1 on the command line, 0 in a file, -1 in a file that it extends, and so on
    literal: bool = False  # given from Python, so ${ is plain text
    deletes: bool = False  # ~key

    @property
    def is_sweep(self) -> bool:
        """Whether it looks like several values, such as 1,2,3 or range(4), for --multirun."""
        typed = self.origin == COMMAND_LINE and not self.literal
        is_range = (self.written or self.key).startswith(f"{PARAMS}.")
        return typed and not is_range and bool(_SEVERAL_VALUES.match(self.text))

    def error(self, problem: str) -> InputError:
        hint = " To run each of several values, add --multirun." if self.is_sweep else ""
        return InputError(f"{self.origin}: {self.written or self.key}: {problem}{hint}")

    def renamed(self, key: str) -> "Entry":
        return replace(self, key=key, written=self.written or self.key)

    def as_list(self) -> list[str]:
        """For a list that was typed on the command line, as [a, b]."""
        try:
            return [str(word) for word in yaml.load(self.text, yaml.BaseLoader)]
        except yaml.YAMLError:
            raise self.error("cannot read it as a list, such as [first, second].") from None

    def path(self) -> Path:
        path = Path(self.text)
        return (self.folder / (path.expanduser() if path.parts[:1] == ("~",) else path)).absolute()


def text_of(value: object) -> str:
    return "null" if value is None else str(value).strip()


def without(entries: Mapping[str, Entry], key: str) -> dict[str, Entry]:
    """All but that key, and the keys under it."""
    return {name: entry for name, entry in entries.items() if not f"{name}.".startswith(f"{key}.")}


def read_file(path: Path) -> list[Entry]:
    with path.open("rb") as file:
        data = file.read(MAX_FILE_MB << 20)
        if file.read(1):
            raise InputError(f"{path} is over {MAX_FILE_MB} MB, too large to be a settings file.")
    try:
        root = yaml.compose(data, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = f" {PLAIN_SPACES}" if any(space.encode() in data for space in ODD_SPACES) else ""
        raise InputError(f"{path}:{line}: this is not valid YAML: {error.problem}.{hint}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except RecursionError:
        raise InputError(f"{path} nests more than {MAX_DEPTH} deep.") from None
    if root is None or root.tag.endswith(":null"):
        return []
    if not isinstance(root, yaml.MappingNode):
        raise InputError(f"{path}:{root.start_mark.line + 1}: expected lines of `key: value`.")

    entries: dict[str, Entry] = {}
    for entry in _Flattener(path).entries(root, "", 0, 0):
        if entry.key in entries:
            raise entry.error(f"it is already set at {entries[entry.key].origin}.")
        entries[entry.key] = entry
    return list(entries.values())


class _Flattener:
    def __init__(self, path: Path) -> None:
        self._path, self._count = path, 0

    def entries(self, node: yaml.Node, key: str, line: int, depth: int) -> Iterator[Entry]:
        self._count += 1
        origin, folder = f"{self._path}:{line + 1}", self._path.parent
        if depth > MAX_DEPTH or self._count > MAX_VALUES:
            raise InputError(f"{origin}: more than {MAX_DEPTH} levels or {MAX_VALUES} values.")
        if isinstance(node, yaml.MappingNode):
            for name, value in node.value:
                where = f"{self._path}:{name.start_mark.line + 1}"
                if not isinstance(name, yaml.ScalarNode):
                    raise InputError(f"{where}: a key must be a word.")
                if name.value.startswith(ODD_SPACES):  # YAML would quietly put it a level too high
                    raise InputError(f"{where}: {PLAIN_SPACES}")
                inner = f"{key}.{name.value.strip()}" if key else name.value.strip()
                yield from self.entries(value, inner, name.start_mark.line, depth + 1)
        elif isinstance(node, yaml.SequenceNode):
            items = (self.entries(item, "", item.start_mark.line, depth + 1) for item in node.value)
            yield Entry(key, "", origin, folder, tuple(entry for item in items for entry in item))
        else:
            yield Entry(key, node.value.strip(), origin, folder)
