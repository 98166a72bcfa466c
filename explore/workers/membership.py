"""Who is at work: workers are set up as they join, and replaced or left out when they fail."""

import contextlib
import math
import queue
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import joblib
import psutil

from explore.errors import InputError, RunError
from explore.search.player import Player
from explore.workers import messages
from explore.workers.engine_files import EngineFiles
from explore.workers.local import Backend, LocalBackend
from explore.workers.settings import RunSettings

FIRST_WORKERS = 4  # started before it is known how many the work needs
WORKER_BYTES, GPU_WORKER_BYTES = 1 << 30, 5 << 29  # of the host's memory; CUDA's libraries add much
# What a worker supplies to a GPU. A fast core does twice this, which is the margin.
POSITIONS_A_SECOND = 15_000
CALLS_A_ROUND = 2  # of a worker on a GPU, to advance all its games: one for each lane
LOSSES_IN_A_ROW = 4  # of one worker, with no job finished in between
MOST_HALVINGS = 8
WAKE_SECONDS = 0.5  # on Windows, Ctrl-C does not interrupt a wait


@dataclass
class Worker:
    """It outlives the processes that go by its name."""

    seat: int = 0
    present: bool = False
    slots: int = 0  # 0 until it is ready
    used: int = 0
    engine_games: int = 1  # between an engine and a network, that it plays at once
    playing: dict[int, int] = field(default_factory=dict)  # the slots that each job takes
    backlog: deque[int] = field(default_factory=deque)
    losses: int = 0
    halvings: int = 0  # of its batch, for lack of memory
    out_of_memory: bool = False
    left_out: bool = False


def workers_for(
    players: Sequence[Player],
    pairs: int,
    gpus: int,
    gpu: messages.GpuCapacity | None,
    games_in_tasks: int = 0,
) -> int:
    """As many as the work can use, and as the cores and the memory allow."""
    free = psutil.virtual_memory().available
    limits = [joblib.cpu_count(), pairs, free // (GPU_WORKER_BYTES if gpu else WORKER_BYTES)]
    if gpu:
        limits.append(gpus * gpu.workers_that_fit)
        if all(player.has_network for player in players):  # any other player thinks on a core
            feeding = gpu.positions_a_second / POSITIONS_A_SECOND
            # More workers share the search, but add calls, which take turns on the GPU. With this
            # many, a round of all the games takes the cores as long as it takes the GPU.
            searching = max(2 * pairs, games_in_tasks) / gpus / POSITIONS_A_SECOND
            even = math.sqrt(searching / (CALLS_A_ROUND * gpu.call_seconds))
            limits.append(gpus * max(2, math.ceil(min(feeding, even))))
    return max(1, min(limits))


class Membership:
    """Nothing runs before `start`. Workers then load in the background, and `prepare` waits."""

    _backend: Backend

    def __init__(
        self,
        settings: RunSettings,
        most_pairs: int,
        say: Callable[[str], None],
        games_in_tasks: int = 0,
    ) -> None:
        self._settings, self._most_pairs, self._say = settings, most_pairs, say
        self._games_in_tasks = games_in_tasks
        self._wanted = min(settings.workers or workers_for((), most_pairs, 0, None), most_pairs)
        self._inbox: queue.SimpleQueue[tuple[Any, Any]] = queue.SimpleQueue()
        self._workers: dict[Any, Worker] = {}
        self._players: tuple[Player, ...] = ()
        self._threads = 1  # the most that an engine uses
        self._prepared = False
        self.devices: list[str] = []
        self.precision = ""
        self._started = False
        self._surveyor: Any = None  # the worker that settles what all must share
        self._engine_files: EngineFiles | None = None

    @property
    def engine_identity(self) -> str | None:
        """A digest of the engines' folders and of the files that they read, once prepared."""
        return self._engine_files.identity if self._engine_files else None

    @property
    def workers(self) -> int:
        """Those that are given jobs."""
        return len(self._ready())

    @property
    def slots(self) -> int:
        return sum(worker.slots for worker in self._ready().values())

    def start(self) -> None:
        if not self._started:
            self._backend, self._started = self._make_backend(), True
            # The right number depends on the GPUs, and only a worker imports torch to try them.
            self._backend.resize(min(self._wanted, FIRST_WORKERS))

    def prepare(self, players: Sequence[Player]) -> None:
        """Raises InputError if the device is missing or a network or an engine cannot play."""
        self._players = tuple(players)
        self.start()
        self._wait_until_ready()
        self._prepared = True
        if self._shares_cores and self._threads > (cores := joblib.cpu_count()):
            raise InputError(
                f"an engine on a clock would run {self._threads} threads on {cores} cores. "
                "Lower its thread count in engine.options."
            )

    def use_precision(self, precision: str) -> bool:
        """Change to fp32, or to one that `auto` allows, before any job. Says if it is in use."""
        if precision == self.precision:
            return True
        if precision != "fp32" and not self._auto_allows(precision):
            return False
        self.precision = precision
        self._set_up_all()
        self._wait_until_ready()
        return True

    def close(self) -> None:
        if self._started:
            self._backend.close()

    def _wait_until_ready(self) -> None:
        while not (
            self._inbox.empty()
            and self._ready()
            and all(worker.slots for worker in self._workers.values() if worker.present)
        ):
            self._attend()

    def _auto_allows(self, precision: str) -> bool:
        while True:
            self._wait_until_ready()
            self._send_survey(name := next(iter(self._ready())), f"auto:{precision}")
            while self._workers[name].slots:  # or it is lost, and another is asked
                if isinstance(message := self._attend()[1], messages.Findings):
                    return message.precision == precision

    def _make_backend(self) -> Backend:
        def deliver(name: Any, message: Any) -> None:
            self._inbox.put((name, message))

        if not self._settings.cluster:
            return LocalBackend(deliver)
        try:
            from explore.workers.cluster.backend import DaskBackend
        except ModuleNotFoundError as error:
            raise InputError("cluster: it needs Dask. Run: pip install distributed") from error
        return DaskBackend(self._settings.cluster, deliver, self._say)

    @property
    def _device(self) -> str:
        return self._settings.device_for(self._players)

    @property
    def _shares_cores(self) -> bool:
        """An engine on a clock is weaker when it has to."""
        return not self._settings.cluster and any(p.engine.timed for p in self._players)

    def _ready(self) -> dict[Any, Worker]:
        seats = max(1, joblib.cpu_count() // self._threads) if self._shares_cores else float("inf")
        return {name: x for name, x in self._workers.items() if x.slots and x.seat < seats}

    def _attend(self) -> tuple[Any, Any]:
        """Bring the workers' states up to the next message. Returns its sender, and it."""
        name, message = self._receive()
        worker = self._workers.setdefault(name, Worker())
        match message:
            case messages.Finished():
                worker.losses = 0
            case messages.Joined(seat):
                worker.seat, worker.present = seat, True
                self._set_up(name)
            case messages.Findings() if not self.precision:
                self._settle_on(message)
            case messages.Ready(slots, threads, engine_games):
                worker.engine_games = self._settings.engine_processes or engine_games
                worker.slots, self._threads = slots, max(self._threads, threads)
            case messages.OutOfMemory():
                worker.out_of_memory = True
            case messages.Lost(cause):
                self._lose(name, cause)
            case InputError() if self._prepared:
                self._give_up_on(name, str(message))
            case Exception():
                raise message
        return name, message

    def _set_up(self, name: Any) -> None:
        settings, worker = self._settings, self._workers[name]
        if self.precision:
            facts = settings.rules, self._device, self.precision, self._players
            setup = messages.Setup(*facts, worker.seat, worker.halvings, self._engine_files)
            worker.slots = 0
            self._backend.send(name, setup)
        elif self._surveyor is None:  # only one, so that it alone sees what its engines write
            self._surveyor = name
            self._send_survey(name, settings.precision)

    def _set_up_all(self) -> None:
        for name, worker in self._workers.items():
            if worker.present:
                self._set_up(name)

    def _send_survey(self, name: Any, precision: str) -> None:
        facts = self._settings.rules, self._device, precision, self._players
        self._backend.send(name, messages.Survey(*facts, self._workers[name].seat, Path.cwd()))

    def _settle_on(self, findings: messages.Findings) -> None:
        """Every worker follows the first one, so that any may play any game."""
        self.devices, self.precision, note, self._engine_files, gpu = findings
        if note:
            self._say(note)
        if gpu and not (self._settings.workers or self._settings.cluster):
            self._wanted = workers_for(
                self._players, self._most_pairs, len(self.devices), gpu, self._games_in_tasks
            )
            for worker in self._workers.values():
                if worker.seat >= self._wanted:
                    worker.present, worker.left_out = False, True
        self._set_up_all()
        self._backend.resize(self._wanted)

    def _lose(self, name: Any, cause: str) -> None:
        worker = self._workers[name]
        worker.backlog.extendleft(sorted(worker.playing, reverse=True))
        worker.playing.clear()
        had_joined, worker.present, worker.slots, worker.used = worker.present, False, 0, 0
        if had_joined and not worker.left_out:
            self._count_loss(name, cause)
        if not worker.left_out:
            self._backend.replace(name)
        if name == self._surveyor and not self.precision:
            self._surveyor = None
            self._set_up_all()

    def _count_loss(self, name: Any, cause: str) -> None:
        worker = self._workers[name]
        worker.losses += 1
        if worker.out_of_memory:
            cause, worker.losses = "ran out of memory, and gets a smaller batch", 0
        # The system gives no warning before it kills for memory, so a second death may be that.
        worker.halvings += worker.out_of_memory or worker.losses > 1
        worker.out_of_memory = False
        if worker.halvings > MOST_HALVINGS:
            self._give_up_on(name, "it runs out of memory with the smallest batch.")
        elif worker.losses == LOSSES_IN_A_ROW:
            self._give_up_on(name, f"it {cause}, {LOSSES_IN_A_ROW} times in a row.")
        else:
            self._say(f"Worker {name} {cause}. Its games go to another.")

    def _give_up_on(self, name: Any, why: str) -> None:
        """One bad machine should not stop a cluster."""
        self._workers[name].left_out = True
        if not (self._settings.cluster and self._ready().keys() - {name}):
            raise RunError(f"worker {name} cannot go on: {why}")
        self._say(f"Worker {name} is left out: {why}")

    def _receive(self) -> tuple[Any, Any]:
        while True:
            with contextlib.suppress(queue.Empty):
                return self._inbox.get(timeout=WAKE_SECONDS)
