"""The settings of a player that is an outside USI engine."""

from dataclasses import dataclass
from typing import Any

from explore.fields import Need, setting
from explore.search.settings import MAX_PLIES

DAY_MS = 86_400_000
ENGINE_LIMITS = ("nodes", "depth", "byoyomi", "time", "increment")
_TIMED = (Need(lambda p: p.engine.timed, "the engine has no clock"),)


@dataclass(frozen=True)
class EngineSettings:
    command: tuple[str, ...] = ()
    folder: str = ""
    sha256: str = ""  # of its program and its folder's place
    options: tuple[tuple[str, Any], ...] = ()
    nodes: int | None = setting(None, "Nodes per move", 1, 10**15)
    depth: int | None = setting(None, "Depth of each search, in plies", 1, 1000)
    byoyomi: int | None = setting(None, "Milliseconds per move, after `time` is used", 1, DAY_MS)
    time: int | None = setting(None, "Milliseconds on its clock at the start", 0, DAY_MS)
    increment: int | None = setting(None, "Milliseconds added for each move", 0, DAY_MS)
    history: int | None = setting(
        None,
        "Send only this many recent moves; unset, all. The engine cannot see older repetitions",
        0,
        MAX_PLIES,
    )
    margin: int = setting(
        500, "Milliseconds by which it may exceed its time", 0, DAY_MS, needs=_TIMED
    )
    timeout: float = setting(
        60.0, "Seconds to wait for an answer when there is no clock", 0.01, 86_400
    )
    encoding: str = setting(
        "utf-8", "The encoding of the text that it reads and writes", choices=("utf-8", "cp932")
    )

    @property
    def limits(self) -> tuple[str, ...]:
        """The names of those that are set."""
        return tuple(name for name in ENGINE_LIMITS if getattr(self, name))

    @property
    def timed(self) -> bool:
        return bool(self.byoyomi or self.time or self.increment)

    @property
    def program(self) -> tuple[str, ...]:
        return (self.folder, self.encoding, *self.command)

    @property
    def process_key(self) -> tuple[str, ...]:
        """Equal where one process can serve for both. Engines read some options only once."""
        return (*self.program, *(f"{name}\0{value}" for name, value in self.options))
