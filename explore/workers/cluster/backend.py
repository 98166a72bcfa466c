"""A backend of Dask workers. Each hosts one of ours, which keeps its cache for the whole run."""

import asyncio
import contextlib
import copyreg
import io
import itertools
import logging
import pickle
import uuid
from collections.abc import Callable
from threading import Thread
from typing import Any

from distributed import Client
from distributed.comm import get_address_host

from explore.errors import InputError, RunError
from explore.networks.files import NetworkFile
from explore.version import code_version
from explore.workers import messages
from explore.workers.cluster import host
from explore.workers.local import Deliver

CONNECT_SECONDS = 15
SILENT_SECONDS = 30.0  # a worker that takes longer to answer counts as cut off
SLOWEST_BYTES_A_SECOND = 200_000
LOOK_SECONDS = 1.0


class DaskBackend:
    """Dask is spoken to from one thread, whose event loop has a task for each worker."""

    def __init__(self, address: str, deliver: Deliver, say: Callable[[str], None]) -> None:
        self._address, self._deliver, self._say = address, deliver, say
        self._outboxes: dict[str, asyncio.Queue[object]] = {}
        self._seats: dict[str, int] = {}  # each worker's number among those on its host
        self._links: dict[str, asyncio.Task[None]] = {}
        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # we say what matters
        self._loop = asyncio.new_event_loop()
        self._main = self._loop.create_task(self._serve())
        self._thread = Thread(target=self._loop.run_until_complete, args=[self._main], daemon=True)
        self._thread.start()

    def resize(self, count: int) -> None:
        """Every worker of the cluster is used."""

    def send(self, worker: str, message: object) -> None:
        self._loop.call_soon_threadsafe(self._outboxes[worker].put_nowait, message)

    def replace(self, worker: str) -> None:
        """It joins again when the scheduler next lists it."""
        self._loop.call_soon_threadsafe(self._links.pop, worker)

    def close(self) -> None:
        if not self._main.cancelling():
            self._loop.call_soon_threadsafe(self._main.cancel)
        self._thread.join(2 * LOOK_SECONDS + 3)

    async def _serve(self) -> None:
        connected = False
        try:
            async with Client(
                self._address, asynchronous=True, set_as_default=False, timeout=CONNECT_SECONDS
            ) as self._client:
                connected = True
                await self._look_for_workers()
        except asyncio.CancelledError:
            pass
        except Exception as error:  # Dask passes on whatever its transport raises
            cause = str(error).partition("\n")[0] or type(error).__name__
            self._deliver(
                self._address,
                RunError(f"the scheduler at {self._address} was lost: {cause}")
                if connected
                else InputError(f"cluster: cannot connect to {self._address}: {cause}"),
            )

    async def _look_for_workers(self) -> None:
        was_empty = False
        try:
            while True:
                workers = await asyncio.wait_for(self._client.nthreads(), SILENT_SECONDS)
                if not workers and not was_empty:
                    self._say("The cluster has no workers. Waiting for one to join.")
                was_empty = not workers
                self._seats = {name: x for name, x in self._seats.items() if name in workers}
                for name in sorted(workers.keys() - self._links.keys()):
                    self._links[name] = asyncio.create_task(self._link(name))
                await asyncio.sleep(LOOK_SECONDS)
        finally:
            for link in self._links.values():
                link.cancel()
            await asyncio.gather(*self._links.values(), return_exceptions=True)

    async def _link(self, name: str) -> None:
        """One stay of one worker in the run. Nothing is heard from it after it counts as lost."""
        session, cause = uuid.uuid4().hex, "was cut off"
        self._outboxes[name] = outbox = asyncio.Queue[object]()
        try:
            await self._check_version(name)
            present = set(await self._call(name, host.start, session))
            self._deliver(name, messages.Joined(self._seat(name)))
            async with asyncio.TaskGroup() as tasks:
                sender = tasks.create_task(self._send_on(name, session, outbox, present))
                cause = await self._listen(name, session)
                sender.cancel()
        except* InputError as errors:
            self._deliver(name, errors.exceptions[0])
        except* Exception:
            pass  # whatever Dask raised, the worker is out of reach
        finally:
            self._deliver(name, messages.Lost(cause))
            with contextlib.suppress(Exception):
                await self._call(name, host.stop, session, seconds=2 * LOOK_SECONDS)

    async def _check_version(self, name: str) -> None:
        def version_there() -> dict[str, str] | None:  # sent whole, since it cannot be imported
            try:
                from explore.version import code_version
            except ImportError:
                return None
            return code_version()

        theirs, ours = await self._call(name, version_there), code_version()
        if theirs != ours:
            mine, found = (
                f"explore {x['version']} (code {x['sha256'][:8]})" if x else "no explore"
                for x in (ours, theirs)
            )
            raise InputError(f"{name} has {found}. Install the same as here: {mine}.")

    def _seat(self, name: str) -> int:
        machine = get_address_host(name)
        taken = {seat for other, seat in self._seats.items() if get_address_host(other) == machine}
        return self._seats.setdefault(name, next(x for x in itertools.count() if x not in taken))

    async def _listen(self, name: str, session: str) -> str:
        while True:
            for message in pickle.loads(await self._call(name, host.collect, session)):
                if isinstance(message, messages.Lost):
                    return message.cause
                self._deliver(name, message)

    async def _send_on(
        self, name: str, session: str, outbox: "asyncio.Queue[object]", present: set[str]
    ) -> None:
        while True:
            packed, networks = _pack(await outbox.get())
            for network in networks:
                if network.sha256 not in present:
                    await self._upload(name, host.store, network.sha256, network.content())
                    present.add(network.sha256)
            await self._upload(name, host.post, session, packed)

    async def _upload(self, name: str, function: Any, key: str, content: bytes) -> None:
        seconds = SILENT_SECONDS + len(content) / SLOWEST_BYTES_A_SECOND
        await self._call(name, function, key, content, seconds=seconds)

    async def _call(self, name: str, function: Any, *arguments: Any, seconds: float = 0) -> Any:
        answers = self._client.run(function, *arguments, workers=[name])
        return (await asyncio.wait_for(answers, seconds or SILENT_SECONDS))[name]


def _pack(message: object) -> tuple[bytes, list[NetworkFile]]:
    """With its networks named by their contents, and those networks."""
    networks: list[NetworkFile] = []

    def by_hash(file: NetworkFile) -> tuple[Any, ...]:
        networks.append(file)
        return host.network_here, (file.sha256, file.form, file.activation)

    pickler = pickle.Pickler(buffer := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
    pickler.dispatch_table = copyreg.dispatch_table | {NetworkFile: by_hash}
    pickler.dump(message)
    return buffer.getvalue(), networks
