"""Worker processes on this machine, and the sharing of jobs among them."""

import contextlib
import os
import queue
import subprocess
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

import joblib

from explore.arena import channel
from explore.arena.jobs import Job
from explore.arena.settings import RunSettings
from explore.errors import RunError
from explore.networks.files import NetworkFile

WORKERS_PER_GPU = 4
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


class Pool:
    """Processes start at once and load in the background; `prepare` waits for them."""

    def __init__(self, settings: RunSettings, most_workers: int) -> None:
        self._settings = settings
        self._wanted = min(settings.workers or joblib.cpu_count(), most_workers)
        self._inbox: queue.SimpleQueue[tuple[int, Any]] = queue.SimpleQueue()
        self._processes: list[subprocess.Popen[bytes]] = []
        self._slots: list[int] = []
        self.devices: list[str] = []
        self.precision = ""
        self.evaluations = 0
        # The right number depends on the GPUs, and only a worker imports torch to count them.
        self._grow(min(self._wanted, WORKERS_PER_GPU))

    @property
    def workers(self) -> int:
        return len(self._processes)

    @property
    def slots(self) -> int:
        return sum(self._slots)

    def prepare(self, networks: Sequence[NetworkFile], simulations: int) -> None:
        """Raises InputError if the device is missing or a network cannot play."""
        settings = self._settings
        self._send(0, channel.HardwareQuery(settings.device, settings.precision))
        _, (self.devices, self.precision) = self._receive()
        if self.devices != ["cpu"] and settings.workers is None:
            self._wanted = min(self._wanted, WORKERS_PER_GPU * len(self.devices))
        self._grow(self._wanted)
        for worker in range(self.workers):
            device = self.devices[worker % len(self.devices)]
            setup = channel.Setup(
                settings.game, device, self.precision, tuple(networks), simulations
            )
            self._send(worker, setup)
        self._slots = [slots for _, slots in sorted(self._receive() for _ in self._processes)]

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[int, Any]]:
        """Yield each job's index and result as it ends. A caller that stops early must close."""
        backlogs: list[deque[int]] = [deque() for _ in self._processes]
        for index, job in enumerate(jobs):
            backlogs[job.affinity % self.workers].append(index)
        free = self._slots.copy()

        def fill(worker: int, may_steal: bool) -> None:
            taken: list[int] = []
            while len(taken) < free[worker]:
                if backlogs[worker]:
                    taken.append(backlogs[worker].popleft())
                elif may_steal and (longest := max(backlogs, key=len)):
                    taken.append(longest.pop())
                else:
                    break
            if taken:
                free[worker] -= len(taken)
                self._send(worker, [(index, jobs[index]) for index in taken])

        for may_steal in (False, True):
            for worker in range(self.workers):
                fill(worker, may_steal)
        while free != self._slots:
            worker, finished = self._receive()
            self.evaluations += finished.evaluations
            free[worker] += len(finished.results)
            fill(worker, may_steal=True)
            yield from finished.results

    def gather(self, jobs: Sequence[Job]) -> list[Any]:
        """The jobs' results, in the jobs' order."""
        results = dict(self.run(jobs))
        return [results[index] for index in range(len(jobs))]

    def close(self) -> None:
        for process in self._processes:
            process.kill()
        for process in self._processes:
            process.wait()
            assert process.stdin
            with contextlib.suppress(OSError):
                process.stdin.close()

    def _grow(self, count: int) -> None:
        for worker in range(self.workers, count):
            self._start(worker)

    def _start(self, worker: int) -> None:
        # A fresh interpreter, unlike multiprocessing, never runs the caller's script again.
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "explore.arena.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            start_new_session=True,
        )
        self._processes.append(process)
        assert process.stdout
        channel.listen(
            process.stdout,
            deliver=lambda message: self._inbox.put((worker, message)),
            closed=lambda: self._inbox.put(
                (worker, RunError(f"a worker died, with exit status {process.wait()}"))
            ),
        )

    def _send(self, worker: int, message: object) -> None:
        pipe = self._processes[worker].stdin
        assert pipe
        with contextlib.suppress(OSError):  # its listener reports why a worker has gone
            channel.send(pipe, message)

    def _receive(self) -> tuple[int, Any]:
        worker, message = self._inbox.get()
        if isinstance(message, Exception):
            raise message
        return worker, message
