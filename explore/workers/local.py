"""Where workers come from: the seam between a pool and this machine, or a cluster."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Callable, Hashable
from typing import Any, Protocol

import psutil

from explore.processes import kill_group
from explore.usi.process import QUIT_SECONDS
from explore.workers import messages

WORKER = ("-m", "explore.workers.worker")
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
# Takes a worker's name and a message. Its first is Joined and its last Lost, and then the name
# may be used again.
Deliver = Callable[[Hashable, Any], object]


class Backend(Protocol):
    def resize(self, count: int) -> None:
        """Have this many workers, if that is for the backend to say."""

    def send(self, worker: Any, message: object) -> None:
        """Never fails: a worker that has gone is reported as Lost."""

    def replace(self, worker: Any) -> None:
        """Start another in place of one that was lost."""

    def close(self) -> None: ...


class WorkerProcess:
    """A fresh interpreter, which unlike multiprocessing never runs the caller's script again."""

    def __init__(self, deliver: Callable[[Any], object]) -> None:
        # MLflow's variables may hold passwords, and an engine is someone else's program.
        inherited = {name: x for name, x in os.environ.items() if not name.startswith("MLFLOW_")}
        self._process = process = subprocess.Popen(
            [sys.executable, "-P", *WORKER],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=inherited | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            start_new_session=True,  # so that Ctrl-C reaches neither it nor its engines
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # the same on Windows
        )
        assert process.stdout
        messages.listen(
            process.stdout,
            deliver,
            closed=lambda: deliver(messages.Lost(f"died, with exit status {process.wait()}")),
        )

    def send(self, message: object) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError, ValueError):  # its listener reports why it has gone
            messages.send(self._process.stdin, message)

    def hang_up(self) -> None:
        """The worker then sends `quit` to its engines, and exits."""
        assert self._process.stdin
        with contextlib.suppress(OSError):
            self._process.stdin.close()

    def kill(self) -> None:
        """With any engines that it leaves behind, once they have had time to quit."""
        self.hang_up()
        # One without engines may be busy with its imports, and is not waited for.
        with contextlib.suppress(psutil.Error, subprocess.TimeoutExpired):
            if psutil.Process(self._process.pid).children():
                self._process.wait(QUIT_SECONDS + 1)
        kill_group(self._process.pid)
        self._process.kill()
        self._process.wait()


class LocalBackend:
    def __init__(self, deliver: Deliver) -> None:
        self._deliver = deliver
        self._processes: dict[int, WorkerProcess] = {}

    def resize(self, count: int) -> None:
        for seat in range(len(self._processes), count):
            self._start(seat)
        spare = [self._processes.pop(seat) for seat in range(count, len(self._processes))]
        for process in spare:
            process.hang_up()
        for process in spare:
            process.kill()

    def send(self, worker: int, message: object) -> None:
        self._processes[worker].send(message)

    def replace(self, worker: int) -> None:
        self._processes[worker].kill()
        self._start(worker)

    def close(self) -> None:
        self.resize(0)

    def _start(self, seat: int) -> None:
        self._deliver(seat, messages.Joined(seat))
        self._processes[seat] = WorkerProcess(lambda message: self._deliver(seat, message))
