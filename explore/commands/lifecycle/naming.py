"""Words that tell a run from the others: what was asked, and on which network."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from explore.records.summary import Request
from explore.storage import shortened

MAX_TITLE = 160
# They leave a run the same, or its title has them in other words.
_UNNAMED_KEYS = ("workers", "device", "cluster", "time_limit", "game", "board_size")


def title_of(start: str, request: Request, size_key: str, networks: list[str], game: str) -> str:
    """`start`, with what was typed and whatever else is not the default."""
    typed = dict(word.lstrip("+").partition("=")[::2] for word in request.key_words())
    typed = {key: _short(x) for key, x in typed.items() if key not in (*_UNNAMED_KEYS, size_key)}
    words = [game] * (game != "shogi") + [_short(path) for path in request.options.values()]
    words += [x for x in networks if x not in ("default", *typed.values())]
    words += [f"{key}={value}" if value else key for key, value in typed.items()]
    title = f"{start} ({', '.join(words)})" if words else start
    return title if len(title) <= MAX_TITLE else f"{title[: MAX_TITLE - 1]}…"


def networks_in(settings: Mapping[str, Any]) -> list[str]:
    """What a run's players evaluate with, or what it trains from. `settings` are MLflow's."""
    return list(dict.fromkeys(map(_short, _evaluators(settings))))


def _evaluators(settings: Mapping[str, Any]) -> Iterator[str]:
    if "engine_sha256" in settings:
        yield Path(settings["engine.command"][0]).name
    yield from (settings[x] for x in ("network", "weights") if f"{x}_sha256" in settings)
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from _evaluators(value)
        elif key.rpartition(".")[2] == "start" and "temperature" not in key and value:
            yield str(value)


def _short(text: str) -> str:
    """Of a path, its last folder and its name."""
    path = Path(text)
    return Path(*shortened(path).parts[-2:]).as_posix() if len(path.parts) > 1 else text
