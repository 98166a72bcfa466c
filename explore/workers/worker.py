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
from explore.processes import kill_descendants
from explore.search.factory import make_searcher
from explore.workers import messages
from explore.workers.jobs import Task
from explore.workers.lockstep import Lockstep

REPORT_SECONDS = 10.0  # the most play that a kill costs a game


def serve(inbox: "queue.SimpleQueue[Any]", pipe: IO[bytes]) -> None:
    while isinstance(message := inbox.get(), messages.HardwareQuery):
        messages.send(pipe, messages.Hardware(*resolve(*message)))
    game, players = message.game, message.players
    devices, precision = resolve(message.device, message.precision)
    device = devices[message.seat % len(devices)]
    searcher = make_searcher(game, players, device, precision, halvings=message.halvings)
    lockstep = Lockstep(game, searcher)
    threads = lockstep.engines.try_out(game, [player for player in players if player.is_engine])
    gc.freeze()  # or every full collection walks all of torch's and numba's objects
    messages.send(pipe, messages.Ready(searcher.slots, threads))

    reported = time.monotonic()
    while True:
        while not (lockstep.busy and inbox.empty()):
            for number, job in inbox.get():
                if isinstance(job, Task):
                    result = job.run(device, precision)
                    messages.send(pipe, messages.Finished([(number, result)], 0))
                else:
                    lockstep.submit([(number, job)])
        if results := lockstep.step():
            messages.send(pipe, messages.Finished(results, searcher.evaluations))
            searcher.evaluations = 0
        if time.monotonic() > reported + REPORT_SECONDS:
            messages.send(pipe, messages.Moves(lockstep.new_moves()))
            reported = time.monotonic()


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
        serve(inbox, pipe)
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
