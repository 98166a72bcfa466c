"""Words that tell a run from the others: what was asked, and on which network."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from explore.records.summary import Request
from explore.storage import shortened

MAX_TITLE = 160
# They leave a run the same, or its title has them in other words.
_UNNAMED_KEYS = ("workers", "device", "cluster", "time_limit", "game", "board_size")


def title_of(start: str, request: Request, size_key: str, networks: list[str], game: str) -> str:
    """`start`, with what was typed and whatever else is not the default."""
    typed = {
        key: _short(value)
        for key, _, value in (word.lstrip("+").partition("=") for word in request.key_words())
        if key not in (*_UNNAMED_KEYS, size_key) and not key.endswith(".name")
    }
    words = [game] * (game != "shogi") + [_short(path) for path in request.options.values()]
    words += [x for x in networks if x not in ("default", "random", "zero", *typed.values())]
    # What most often tells runs apart comes first, since a long title is cut.
    for key in sorted(typed, key=lambda key: not key.startswith(("a.", "b.", "seed"))):
        words.append(f"{key}={typed[key]}" if typed[key] else key)
    title = f"{start} ({', '.join(words)})" if words else start
    return title if len(title) <= MAX_TITLE else f"{title[: MAX_TITLE - 1]}…"


def networks_in(params: Mapping[str, Any]) -> list[str]:
    """What a run trains from, or else what its players evaluate with. `params` are MLflow's."""
    sections = [params, *(x for x in params.values() if isinstance(x, Mapping))]
    starts = [str(x["start"]) for x in sections if x.get("start")]
    return list(dict.fromkeys(map(_short, starts or _evaluators(sections))))


def _evaluators(sections: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    for section in sections:
        if "engine_sha256" in section:
            yield Path(section["engine.command"][0]).name
        yield from (section[x] for x in ("network", "weights") if f"{x}_sha256" in section)


def _short(text: str) -> str:
    """Of a path, its last folder and its name."""
    if not (os.path.isabs(text) or os.path.exists(text)):  # noqa: PTH110, PTH117 (any text)
        return text
    return Path(*shortened(Path(text)).parts[-2:]).as_posix()
