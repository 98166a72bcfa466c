"""Runs inside a Dask worker: hosts one of our workers for a run, and passes its messages on."""

import asyncio
import logging
import pickle
import time
from pathlib import Path
from typing import Any

from distributed import Worker

from explore.networks.files import NetworkFile
from explore.storage import write_whole
from explore.workers.local import WorkerProcess

POLL_SECONDS = 1.0
GATHER_SECONDS = 0.02  # results that end so close together travel together
ABANDONED_SECONDS = 60.0

_sessions: dict[str, "_Session"] = {}
_networks = Path()
# Dask would log every message that passes.
logging.getLogger("distributed.worker").addFilter(
    lambda record: not str(record.msg).startswith("Run out-of-band function")
)


class _Session:
    def __init__(self, name: str) -> None:
        loop = asyncio.get_running_loop()
        self.outbox: asyncio.Queue[Any] = asyncio.Queue()
        self.process = WorkerProcess(lambda x: loop.call_soon_threadsafe(self.outbox.put_nowait, x))
        self.heard = time.monotonic()
        self._watch = asyncio.create_task(_stop_if_abandoned(name))


async def start(session: str, dask_worker: Worker) -> list[str]:
    """Returns the hashes of the networks that are here already."""
    global _networks
    _networks = Path(dask_worker.local_directory) / "explore-networks"
    _networks.mkdir(exist_ok=True)
    _sessions[session] = _Session(session)
    return [path.name for path in _networks.iterdir()]


async def store(sha256: str, content: bytes) -> None:
    write_whole(_networks / sha256, content)


def network_here(sha256: str, form: str, activation: str | None) -> NetworkFile:
    return NetworkFile(_networks / sha256, sha256, form, activation)


async def post(session: str, message: bytes) -> None:
    await asyncio.to_thread(_sessions[session].process.send, pickle.loads(message))


async def collect(session: str) -> bytes:
    """The worker's messages since the last call, once there is one or the wait is up."""
    own = _sessions[session]
    own.heard = time.monotonic()
    while own.outbox.empty() and time.monotonic() < own.heard + POLL_SECONDS:
        await asyncio.sleep(GATHER_SECONDS)
    return pickle.dumps([own.outbox.get_nowait() for _ in range(own.outbox.qsize())])


async def stop(session: str) -> None:
    if own := _sessions.pop(session, None):
        await asyncio.to_thread(own.process.kill)


async def _stop_if_abandoned(session: str) -> None:
    while (own := _sessions.get(session)) and time.monotonic() < own.heard + ABANDONED_SECONDS:
        await asyncio.sleep(POLL_SECONDS)
    await stop(session)
