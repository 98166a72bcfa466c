"""A worker process: keeps its networks and cache, and plays the jobs that it is sent."""

import functools
import gc
import os
import queue
import signal
import sys
import threading
import time
import timeit
import traceback
from collections.abc import Callable
from typing import Any

import scipy.linalg  # noqa: F401  numba loads it later, which hangs Windows while stdin is read
import torch

from explore.errors import InputError, RunError
from explore.games.protocol import Game
from explore.networks.device import is_out_of_memory, keep_freed_memory, resolve
from explore.networks.evaluator import make_evaluator
from explore.networks.files import NetworkFile
from explore.networks.loading import choose_hardware, load_network
from explore.processes import kill_descendants
from explore.search.searcher import GPU_LANE_WIDTH, Searcher, make_searcher
from explore.usi.process import QUIT_SECONDS
from explore.workers import messages
from explore.workers.engines import Engines
from explore.workers.jobs import Task, Workbench
from explore.workers.play import Lockstep

REPORT_SECONDS = 10.0  # the most play that a kill costs a game
CUDA_CONTEXT_BYTES = 600 << 20  # that a process takes on a GPU, before any tensor
FULL_BATCHES = 5  # the graphs of all batch sizes in both lanes, counted in the largest

_engines = Engines()  # of this process


class Server:
    """It is sent a Setup before any job."""

    def __init__(self, send: Callable[[object], None]) -> None:
        self._send, self._reported = send, time.monotonic()
        self._lockstep: Lockstep | None = None

    @property
    def busy(self) -> bool:
        return bool(self._lockstep and self._lockstep.busy)

    def serve(self, inbox: "queue.SimpleQueue[Any]") -> None:
        while True:
            while not (self.busy and inbox.empty()):
                self.take(inbox.get())
            self.step()

    def step(self) -> None:
        assert self._lockstep
        if results := self._lockstep.step():
            self._send(messages.Finished(results, self._searcher.evaluations))
            self._searcher.evaluations = 0
        if time.monotonic() > self._reported + REPORT_SECONDS:
            self._send(messages.Moves(self._lockstep.new_moves()))
            self._reported = time.monotonic()

    def take(self, message: Any) -> None:
        if isinstance(message, messages.Survey):
            self._send(self._survey(message))
        elif isinstance(message, messages.Setup):
            self._send(self._set_up(message))
        else:
            assert self._lockstep
            for number, job in message:
                if isinstance(job, Task):
                    result = job.run(
                        Workbench(self._device, self._precision, self._lockstep.gather)
                    )
                    self._send(messages.Finished([(number, result)], 0))
                else:
                    self._lockstep.submit([(number, job)])

    def _survey(self, survey: messages.Survey) -> messages.Findings:
        game, device, precision, players, seat, home = survey
        networks = [player.network for player in players if not player.is_engine]
        devices, precision, note = choose_hardware(networks, game, device, precision, seat)
        device, gpu = devices[seat % len(devices)], None
        if networks and device != "cpu":
            gpu = _measure_gpu(set(networks), game, device, precision)
        if not _engines.files:
            _engines.try_out_first(game, players, home)
        return messages.Findings(devices, precision, note, _engines.files, gpu)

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
        self._lockstep = Lockstep(game, self._searcher, _engines)
        if setup.engine_files and not _engines.files:
            _engines.try_out_again(game, players, setup.engine_files)
        gc.freeze()  # or every full collection walks all of torch's and numba's objects
        return messages.Ready(self._searcher.slots, _engines.threads, _engines.games_at_once)


def _measure_gpu(
    files: set[NetworkFile], game: Game, device: str, precision: str
) -> messages.GpuCapacity:
    """With the largest network. It decides how many workers start, and so changes no game."""
    networks = (load_network(file, game, device, precision) for file in files)
    evaluator = make_evaluator(max(networks, key=lambda x: x.weight_count), GPU_LANE_WIDTH)

    def evaluate(rows: int) -> None:
        evaluator.launch(rows)
        evaluator.collect()

    full, least = (
        min(timeit.repeat(functools.partial(evaluate, rows), number=1, repeat=10))
        for rows in (GPU_LANE_WIDTH, 1)
    )
    each = CUDA_CONTEXT_BYTES + FULL_BATCHES * len(files) * torch.cuda.memory_reserved(device)
    free, _ = torch.cuda.mem_get_info(device)
    return messages.GpuCapacity(GPU_LANE_WIDTH / full, max(1, free // each), least)


def _leave() -> None:
    """With every engine. A normal exit would wait for the thread that reads stdin."""
    # On a thread, since writing to an engine that has hung may block.
    (closing := threading.Thread(target=_engines.close)).start()
    closing.join(QUIT_SECONDS)
    kill_descendants(os.getpid())
    os._exit(1)


def serve_run(send: Callable[[object], None], inbox: "queue.SimpleQueue[Any]") -> None:
    """Returns after a failure, which it reports, or when the coordinator has gone."""
    try:
        Server(send).serve(inbox)
    except BrokenPipeError:
        pass
    except (InputError, RunError) as error:
        send(error)
    except Exception as error:
        failure = RunError(f"a worker failed:\n{traceback.format_exc()}")
        send(messages.OutOfMemory() if is_out_of_memory(error) else failure)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the coordinator decides when to stop
    torch.set_num_threads(1)
    keep_freed_memory()
    # Messages get the real stdout to themselves, whatever a library prints.
    pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)

    def send(message: object) -> None:
        if not _engines.closed:  # or an engine that was told to quit would forfeit its game
            messages.send(pipe, message)

    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
    messages.listen(sys.stdin.buffer, inbox.put, closed=_leave)
    serve_run(send, inbox)
    _leave()


if __name__ == "__main__":
    main()
