"""Worker processes that serve one run after another, so that torch is loaded only a few times.

Each run gets a new server and new engines. Tests that look at the process itself do without.
"""

import contextlib
import gc
import os
import threading
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from explore.processes import kill_descendants
from explore.workers import local, messages

REAL_PROCESS, REAL_WORDS = local.WorkerProcess, local.WORKER
END = "end of the run"  # sent to the worker, which answers with the same
END_SECONDS = 60

_idle = []


class ReusedProcess:
    def __init__(self, deliver):
        self._ended, self._alive, self._deliver = threading.Event(), True, deliver
        with mock.patch.object(local, "WORKER", (__file__,)):
            self.real = REAL_PROCESS(self._receive)

    def begin(self, deliver):
        self._deliver, self._ending = deliver, False
        self._ended.clear()
        self.send(Path.cwd())

    def send(self, message):
        self.real.send(message)

    def hang_up(self):
        if not self._ending:
            self._ending = True
            self.send(END)

    def kill(self):
        self.hang_up()
        if not (self._ended.wait(END_SECONDS) and self._alive):
            self.real.kill()
        elif self not in _idle:
            _idle.append(self)

    def _receive(self, message):
        self._alive = not isinstance(message, messages.Lost)
        self._deliver(messages.Lost("was ended") if message == END else message)
        if message == END or not self._alive:
            self._ended.set()


def start_worker(deliver):
    """In place of `WorkerProcess`. A test that sets `local.WORKER` gets a real one."""
    if local.WORKER != REAL_WORDS:
        return REAL_PROCESS(deliver)
    process = _idle.pop() if _idle else ReusedProcess(deliver)
    process.begin(deliver)
    return process


def end_all():
    while _idle:
        _idle.pop().real.kill()


class RunInbox:
    """At the run's end, the server finds that its coordinator has gone."""

    def __init__(self, inbox):
        self._inbox, self.empty, self._ended = inbox, inbox.empty, False

    def get(self):
        if self._ended or (message := self._inbox.get()) == END:
            self._ended = True
            raise BrokenPipeError
        return message


def main():
    from explore.workers import worker

    def serve_runs(send, inbox, serve_run=worker.serve_run):
        while True:
            os.chdir(inbox.get())
            serve_run(send, run_inbox := RunInbox(inbox))
            worker._engines.close()
            kill_descendants(os.getpid())
            with contextlib.suppress(BrokenPipeError):
                while True:  # what was sent after a failure
                    run_inbox.get()
            worker._engines = worker.Engines()
            os.chdir(Path(__file__).parent)  # Windows cannot move a process's current folder
            send(END)
            gc.collect()

    gc.freeze()
    # A frozen server could never be freed.
    worker.gc = SimpleNamespace(freeze=lambda: None, unfreeze=lambda: None, collect=gc.collect)
    worker.serve_run = serve_runs
    worker.main()


if __name__ == "__main__":
    main()
