"""Reads YAML files and KEY=VALUE words as dotted keys with their text and where it was written.

A value stays text until its key's type is known. YAML's own guesses would turn a player named
`no` into False and `010` into 8.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from explore.errors import InputError

COMMAND_LINE = "command line"
MAX_FILE_BYTES = 1 << 20
MAX_DEPTH = 8
MAX_VALUES = 10_000  # after aliases are expanded
ODD_SPACES = ("\t", "\xa0", "\u3000")
PLAIN_SPACES = "YAML takes plain spaces, not tabs or no-break or full-width ones."


@dataclass(frozen=True)
class Entry:
    key: str
    text: str
    origin: str  # file and line, or COMMAND_LINE
    folder: Path  # what a relative path is relative to
    items: tuple["Entry", ...] | None = None  # for a list; an item's key is "" unless it has one
    written: str = ""  # the key as the user wrote it, if that differs

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.origin}: {self.written or self.key}: {problem}")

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


def read_words(words: Iterable[str]) -> list[Entry]:
    entries = []
    for word in words:
        key, equals, text = word.partition("=")
        if not (key and equals):
            raise InputError(f"{word!r} is not KEY=VALUE. Leave no spaces around the =.")
        # Hydra users write +key=value for a key that their file lacks.
        entries.append(Entry(key.strip().lstrip("+"), text.strip(), COMMAND_LINE, Path()))
    return entries


def read_file(path: Path) -> list[Entry]:
    with path.open("rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise InputError(
            f"{path} is over {MAX_FILE_BYTES >> 20} MB, too large to be a settings file."
        )
    try:
        root = yaml.compose(data, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = f" {PLAIN_SPACES}" if any(space.encode() in data for space in ODD_SPACES) else ""
        raise InputError(
            f"{path}:{line}: this is not valid YAML: {error.problem}.{hint}"
        ) from error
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
                if not isinstance(name, yaml.ScalarNode):
                    raise InputError(
                        f"{self._path}:{name.start_mark.line + 1}: a key must be a word."
                    )
                if name.value.startswith(ODD_SPACES):  # YAML would quietly put it a level too high
                    raise InputError(f"{self._path}:{name.start_mark.line + 1}: {PLAIN_SPACES}")
                inner = f"{key}.{name.value.strip()}" if key else name.value.strip()
                yield from self.entries(value, inner, name.start_mark.line, depth + 1)
        elif isinstance(node, yaml.SequenceNode):
            items = (self.entries(item, "", item.start_mark.line, depth + 1) for item in node.value)
            yield Entry(key, "", origin, folder, tuple(entry for item in items for entry in item))
        else:
            yield Entry(key, node.value.strip(), origin, folder)
