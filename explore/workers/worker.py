"""A worker process: keeps its networks and cache, and plays the jobs that it is sent."""

import gc
import os
import queue
import signal
import sys
import time
import traceback
from typing import IO, Any

import torch

from explore.errors import InputError, RunError
from explore.networks.device import is_out_of_memory, resolve
from explore.networks.loading import choose_hardware
from explore.processes import kill_descendants
from explore.search.searcher import Searcher, make_searcher
from explore.workers import messages
from explore.workers.engines import Engines
from explore.workers.jobs import Task
from explore.workers.play import Lockstep

REPORT_SECONDS = 10.0  # the most play that a kill costs a game


class Server:
    """It is sent a Setup before any job."""

    def __init__(self, pipe: IO[bytes]) -> None:
        self._pipe, self._engines = pipe, Engines()
        self._lockstep: Lockstep | None = None

    def serve(self, inbox: "queue.SimpleQueue[Any]") -> None:
        reported = time.monotonic()
        while True:
            while not (self._lockstep and self._lockstep.busy and inbox.empty()):
                self._take(inbox.get())
            if results := self._lockstep.step():
                self._send(messages.Finished(results, self._searcher.evaluations))
                self._searcher.evaluations = 0
            if time.monotonic() > reported + REPORT_SECONDS:
                self._send(messages.Moves(self._lockstep.new_moves()))
                reported = time.monotonic()

    def _take(self, message: Any) -> None:
        if isinstance(message, messages.Survey):
            self._send(self._survey(message))
        elif isinstance(message, messages.Setup):
            self._send(self._set_up(message))
        else:
            assert self._lockstep
            for number, job in message:
                if isinstance(job, Task):
                    result = job.run(self._device, self._precision)
                    self._send(messages.Finished([(number, result)], 0))
                else:
                    self._lockstep.submit([(number, job)])

    def _survey(self, survey: messages.Survey) -> messages.Findings:
        game, device, precision, players, seat, home = survey
        networks = [player.network for player in players if not player.is_engine]
        hardware = choose_hardware(networks, game, device, precision, seat)
        if not self._engines.files:
            self._engines.try_out_first(game, players, home)
        return messages.Findings(*hardware, self._engines.files)

    def _set_up(self, setup: messages.Setup) -> messages.Ready:
        game, players = setup.game, setup.players
        if self._lockstep:  # its memory is needed for the new one
            self._lockstep = None
            del self._searcher
            gc.unfreeze()
            gc.collect()
        devices, self._precision = resolve(setup.device, setup.precision)
        self._device = devices[setup.seat % len(devices)]
        self._searcher: Searcher = make_searcher(
            game, players, self._device, self._precision, halvings=setup.halvings
        )
        self._lockstep = Lockstep(game, self._searcher, self._engines)
        if setup.engine_files and not self._engines.files:
            self._engines.try_out_again(game, players, setup.engine_files)
        gc.freeze()  # or every full collection walks all of torch's and numba's objects
        return messages.Ready(self._searcher.slots, self._engines.threads)

    def _send(self, message: object) -> None:
        messages.send(self._pipe, message)


def _leave() -> None:
    """At once, and with every engine. A normal exit would wait for the thread that reads stdin."""
    kill_descendants(os.getpid())
    os._exit(1)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the coordinator decides when to stop
    torch.set_num_threads(1)
    # Messages get the real stdout to themselves, whatever a library prints.
    pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
    messages.listen(sys.stdin.buffer, inbox.put, closed=_leave)
    try:
        Server(pipe).serve(inbox)
    except BrokenPipeError:
        pass  # the coordinator has gone
    except (InputError, RunError) as error:
        messages.send(pipe, error)
    except Exception as error:
        failure = RunError(f"a worker failed:\n{traceback.format_exc()}")
        messages.send(pipe, messages.OutOfMemory() if is_out_of_memory(error) else failure)
    _leave()


if __name__ == "__main__":
    main()
