"""Messages between the coordinator and its workers, and the pipes that carry them."""

import pickle
import threading
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, NamedTuple

from explore.games.protocol import Game
from explore.search.player import Player
from explore.workers.engine_files import EngineFiles
from explore.workers.jobs import Turn


class Joined(NamedTuple):
    seat: int  # its number among the workers on its machine


class Survey(NamedTuple):
    """Asks one worker to settle what all must share. Answered by Findings."""

    game: Game
    device: str
    precision: str  # perhaps `auto`
    players: tuple[Player, ...]
    seat: int
    home: Path  # the coordinator's current folder


class GpuCapacity(NamedTuple):
    """What one GPU can do with a run's networks."""

    positions_a_second: float
    workers_that_fit: int  # in its memory
    call_seconds: float  # of the smallest batch


class Findings(NamedTuple):
    devices: list[str]
    precision: str
    note: str = ""  # why `auto` had to step up
    engine_files: EngineFiles | None = None
    gpu: GpuCapacity | None = None


class Setup(NamedTuple):
    """Answered by Ready. It may come again while the worker has no jobs."""

    game: Game
    device: str
    precision: str
    players: tuple[Player, ...]  # all that it will meet, or a sample that has their extremes
    seat: int  # which picks its GPU
    halvings: int  # of its batch
    engine_files: EngineFiles | None


class Ready(NamedTuple):
    slots: int  # jobs that it can play at once
    engine_threads: int  # the most that an engine uses
    engine_games: int = 1  # between an engine and a network, that it should play at once


class Finished(NamedTuple):
    results: list[tuple[int, Any]]
    evaluations: int  # by the network, since the last such message


class Moves(NamedTuple):
    games: list[tuple[int, int, list[Turn]]]  # each one's job, first new ply and new turns


class OutOfMemory(NamedTuple):
    """Its last words."""


class Lost(NamedTuple):
    cause: str


def send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def listen(pipe: IO[bytes], deliver: Callable[[Any], object], closed: Callable[[], object]) -> None:
    """Read on a thread, so that neither end can block the other by writing."""

    def read() -> None:
        try:
            while True:
                deliver(pickle.load(pipe))
        except (EOFError, OSError, pickle.UnpicklingError):
            closed()
            pipe.close()

    threading.Thread(target=read, daemon=True).start()
