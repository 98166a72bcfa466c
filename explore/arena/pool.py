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
from explore.errors import InputError, RunError
from explore.processes import kill_group
from explore.search.player import Player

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
        """Those that are given jobs."""
        return len(self._slots)

    @property
    def slots(self) -> int:
        return sum(self._slots)

    def prepare(self, players: Sequence[Player]) -> None:
        """Raises InputError if the device is missing or a network or an engine cannot play."""
        settings = self._settings
        self._send(0, channel.HardwareQuery(settings.device, settings.precision))
        _, (self.devices, self.precision) = self._receive()
        if self.devices != ["cpu"] and settings.workers is None:
            self._wanted = min(self._wanted, WORKERS_PER_GPU * len(self.devices))
        self._grow(self._wanted)
        for worker in range(len(self._processes)):
            device = self.devices[worker % len(self.devices)]
            self._send(
                worker, channel.Setup(settings.rules, device, self.precision, tuple(players))
            )
        ready = [answer for _, answer in sorted(self._receive() for _ in self._processes)]
        if any(player.engine.timed for player in players):
            # An engine on a clock is weaker when it has to share its cores.
            threads, cores = max(answer.engine_threads for answer in ready), joblib.cpu_count()
            if threads > cores:
                raise InputError(
                    f"an engine on a clock would run {threads} threads on {cores} cores. "
                    "Lower its thread count in engine.options."
                )
            ready = ready[: cores // threads]
        self._slots = [answer.slots for answer in ready]

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[int, Any]]:
        """Yield each job's index and result as it ends. A caller that stops early must close."""
        backlogs: list[deque[int]] = [deque() for _ in self._slots]
        for index, job in enumerate(jobs):
            backlogs[job.affinity % self.workers].append(index)
        free = self._slots.copy()

        def cost(worker: int, index: int) -> int:
            return self._slots[worker] if jobs[index].takes_worker else 1

        def fill(worker: int, may_steal: bool) -> None:
            taken: list[int] = []
            while free[worker] > 0:
                if backlogs[worker]:
                    taken.append(backlogs[worker].popleft())
                elif may_steal and (longest := max(backlogs, key=len)):
                    taken.append(longest.pop())
                else:
                    break
                free[worker] -= cost(worker, taken[-1])
            if taken:
                self._send(worker, [(index, jobs[index]) for index in taken])

        for may_steal in (False, True):
            for worker in range(self.workers):
                fill(worker, may_steal)
        while free != self._slots:
            worker, finished = self._receive()
            self.evaluations += finished.evaluations
            free[worker] += sum(cost(worker, index) for index, _ in finished.results)
            fill(worker, may_steal=True)
            yield from finished.results

    def gather(self, jobs: Sequence[Job]) -> list[Any]:
        """The jobs' results, in the jobs' order."""
        results = dict(self.run(jobs))
        return [results[index] for index in range(len(jobs))]

    def close(self) -> None:
        while self._processes:
            process = self._processes.pop()
            kill_group(process.pid)
            process.kill()
            process.wait()
            assert process.stdin
            with contextlib.suppress(OSError):
                process.stdin.close()

    def _grow(self, count: int) -> None:
        for worker in range(len(self._processes), count):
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
