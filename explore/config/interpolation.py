"""`${key}`, in OmegaConf's grammar. Its resolvers are never looked up, so none can run."""

import functools
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from omegaconf import grammar_parser
from omegaconf.errors import OmegaConfBaseException
from omegaconf.grammar_visitor import GrammarVisitor

from explore.config.entries import Entry, text_of

Find = Callable[[str, Entry], Entry]  # a key, and the entry that asks for it
MAX_CHARACTERS = 10_000  # that the interpolations of one scope may read and copy
LITERAL = r"Write \${ for a plain ${."
_parse = functools.lru_cache(grammar_parser.parse)


def escaped(value: Any) -> Any:
    if isinstance(value, list):
        return [escaped(word) for word in value]
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", value) if isinstance(value, str) else value


class Scope:
    """The keys of a player or of a command: those that are set, the defaults, then `elsewhere`."""

    def __init__(
        self,
        entries: Mapping[str, Entry],
        defaults: Mapping[str, Any],
        elsewhere: Find,
        prefix: str = "",
    ) -> None:
        self.entries, self._defaults = entries, defaults
        self._elsewhere, self._prefix = elsewhere, prefix
        self.asked: dict[str, Entry] = {}
        self._open: set[Entry] = set()
        self._characters = 0
        # Each counts once toward the limit, however many trials ask for it.
        self.resolved = functools.cache(self._resolved)

    def find(self, key: str, asker: Entry) -> Entry:
        key = key.removeprefix(self._prefix)
        self.asked.setdefault(key, asker)
        if key in self.entries:
            return self.resolved(self.entries[key])
        if key in self._defaults:
            return replace(asker, text=text_of(self._defaults[key]))
        return self._elsewhere(key, asker)

    def _resolved(self, entry: Entry) -> Entry:
        if entry.items:
            items = (replace(x, key=f"{entry.key}.{n}") for n, x in enumerate(entry.items))
            return replace(entry, items=tuple(map(self.resolved, items)))
        if entry.literal or "${" not in entry.text:
            return entry
        if entry in self._open:
            raise entry.error(f"{entry.text} refers to itself.")
        self._count(entry, entry)
        self._open.add(entry)
        try:
            return self._interpolated(entry)
        except (OmegaConfBaseException, RecursionError):
            raise entry.error(f"its ${{...}} is malformed or nests too deep. {LITERAL}") from None
        finally:
            self._open.remove(entry)

    def _interpolated(self, entry: Entry) -> Entry:
        targets = []

        def text_at(path: str, _: object) -> Any:
            dots = len(path) - len(path.lstrip("."))
            parents = entry.key.split(".")[:-dots] if dots else []
            targets.append(self.find(".".join([*parents, *re.findall(r"[^.\[\]]+", path)]), entry))
            self._count(entry, targets[-1])
            return targets[-1].text

        def refuse(name: str, **_: object) -> None:
            raise entry.error(f"{name} is a resolver, and ${{...}} can only name a key. {LITERAL}")

        text = GrammarVisitor(text_at, refuse, None).visit(_parse(entry.text))
        if targets and text == targets[-1].text:  # a copy keeps a path's folder and a list's items
            return replace(entry, text=text, folder=targets[-1].folder, items=targets[-1].items)
        if any(target.items is not None for target in targets):
            raise entry.error("a list cannot be a part of a text.")
        return replace(entry, text=text)

    def _count(self, entry: Entry, read: Entry) -> None:
        self._characters += len(read.text) + len(read.items or ())
        if self._characters > MAX_CHARACTERS:
            raise entry.error(f"the interpolations give more than {MAX_CHARACTERS:,} characters.")
