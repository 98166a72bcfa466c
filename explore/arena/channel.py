"""Messages between the coordinator and its own worker processes, over their pipes."""

import pickle
import threading
from collections.abc import Callable
from typing import IO, Any, NamedTuple

from explore.networks.files import NetworkFile


class HardwareQuery(NamedTuple):
    """Answered by the devices and the precision that these keys come to."""

    device: str
    precision: str


class Setup(NamedTuple):
    """Answered by the number of jobs that the worker can play at once."""

    game: str
    device: str
    precision: str
    networks: tuple[NetworkFile, ...]
    simulations: int  # the most that any player uses


class Finished(NamedTuple):
    results: list[tuple[int, Any]]
    evaluations: int  # by the network, since the last such message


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
