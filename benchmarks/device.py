"""How busy the shipped commands keep a stand-in for a GPU.

The coordinator and the workers are the real ones, but they take turns in this process. Each has
a clock of its own, which advances by the CPU time that it uses and by its waits. So the figures
are those of a machine with a core for each, whatever else runs here.

The stand-in evaluates one padded batch at a time, at a fixed rate, and answers after a latency.
It loses no time between processes, as a GPU does. Its outputs are random, so each game is stopped
at a length like those of real games. Positions that the searches guess count as real ones.
"""

import contextlib
import heapq
import itertools
import time
from collections import defaultdict, deque
from dataclasses import replace
from unittest import mock

import numpy as np
from harness import empty_folder, show

from explore import api
from explore.networks.evaluator import CudaEvaluator, Evaluator
from explore.search import searcher
from explore.workers import membership, messages
from explore.workers.jobs import GameJob
from explore.workers.pool import Pool
from explore.workers.worker import Server

POSITIONS_A_SECOND = 50_000
LATENCY = 0.002  # seconds from a batch's launch to its answer, beyond its turn on the device
CORES = 16
MEDIAN_PLIES, PLIES_SPREAD = 110, 0.35  # of a log-normal distribution

_rng = np.random.default_rng(0)
# About as peaked as a trained policy, so that trees take a realistic shape.
LOGITS = _rng.normal(0, 2.5, (2048, 2187)).astype(np.float32)
VALUES = _rng.beta(20, 20, 2048).astype(np.float32)


class Clock:
    """It runs while its owner has the CPU."""

    def __init__(self):
        self._seconds, self._since = 0.0, None

    @property
    def now(self):
        return self._seconds + (time.thread_time() - self._since if self._since else 0)

    def start(self):
        self._since = time.thread_time()

    def stop(self):
        self._seconds, self._since = self.now, None

    def wait_until(self, moment):
        self._seconds += max(0, moment - self.now)


class Worker:
    def __init__(self, send):
        self.clock, self.answers_due = Clock(), deque()
        self.server = Server(lambda message: send(self.clock.now, message))

    def next_turn(self):
        return max([self.clock.now, *itertools.islice(self.answers_due, 1)])


class Machine:
    """The pool's backend, and the device."""

    def __init__(self):
        self.clock, self.workers, self._post, self._order = Clock(), [], [], itertools.count()
        self.positions = self.rows = self._free_at = 0
        self.running = None
        self.clock.start()

    def launch(self, count, rows):
        start = max(self.running.clock.now, self._free_at)
        self._free_at = start + rows / POSITIONS_A_SECOND
        self.positions, self.rows = self.positions + count, self.rows + rows
        self.running.answers_due.append(self._free_at + LATENCY)

    def resize(self, count):
        for seat in range(len(self.workers), count):
            self.workers.append(Worker(lambda now, x, seat=seat: self._deliver(now, seat, x)))
            self._deliver(self.clock.now, seat, messages.Joined(seat))

    def send(self, seat, message):
        while self._step(before=self.clock.now):
            pass
        if isinstance(message, list):
            message = [(number, of_real_length(job)) for number, job in message]
        self.workers[seat].clock.wait_until(self.clock.now)
        with self._turn_of(self.workers[seat]):
            self.running.server.take(message)

    def receive(self):
        while self._step(before=self._post[0][0] if self._post else float("inf")):
            pass
        moment, _, seat, message = heapq.heappop(self._post)
        self.clock.wait_until(moment)
        return seat, message

    def close(self):
        pass

    def _deliver(self, moment, seat, message):
        heapq.heappush(self._post, (moment, next(self._order), seat, message))

    def _step(self, before):
        worker = min((x for x in self.workers if x.server.busy), key=Worker.next_turn, default=None)
        if not worker or worker.next_turn() >= before:
            return False
        with self._turn_of(worker):
            worker.server.step()
        return True

    @contextlib.contextmanager
    def _turn_of(self, worker):
        self.clock.stop()
        self.running = worker
        worker.clock.start()
        yield
        worker.clock.stop()
        self.clock.start()


def of_real_length(job):
    if not isinstance(job, GameJob):
        return job
    plies = np.random.default_rng(job.seed).lognormal(np.log(MEDIAN_PLIES), PLIES_SPREAD)
    return replace(job, stop_after=min(job.stop_after, int(plies)))


def stand_in_on(machine):
    class StandIn(Evaluator):
        batch_size = CudaEvaluator.batch_size

        def launch(self, count):
            machine.launch(count, self.batch_size(count))

        def collect(self):
            machine.running.clock.wait_until(machine.running.answers_due.popleft())
            first = _rng.integers(1024)
            return LOGITS[first:], VALUES[first:]

    return StandIn


def measure(case, command, limit=""):
    """From the first job to the last."""
    machine, stages, run, ends = Machine(), defaultdict(lambda: np.zeros(3)), Pool.run, []

    def reading():
        on_device = np.array([machine.positions, machine.rows]) / POSITIONS_A_SECOND
        return np.array([machine.clock.now, *on_device])

    def timed_run(pool, jobs, *arguments, **options):
        start = reading()
        if ends:
            stages["the coordinator alone"] += start - ends[-1]
        yield from run(pool, jobs, *arguments, **options)
        ends.append(reading())
        if jobs:
            stages[f"{len(jobs)} of {type(jobs[0]).__name__}"] += ends[-1] - start

    with mock.patch("joblib.cpu_count", lambda: CORES):
        workers = membership.workers_for(
            (), 256, 1, messages.GpuCapacity(POSITIONS_A_SECOND, 99, LATENCY)
        )
    lanes = {"CPU_LANES": searcher.GPU_LANES, "CPU_LANE_WIDTH": searcher.GPU_LANE_WIDTH}
    with (
        empty_folder(),
        mock.patch.multiple(searcher, make_evaluator=stand_in_on(machine), **lanes),
        mock.patch.multiple(
            Pool, run=timed_run, _make_backend=lambda _: machine, _receive=machine.receive
        ),
    ):
        command(device="cpu", precision="fp32", workers=workers)
    for name, (seconds, real, padded), goal in [
        (f"{case}, {workers} workers", sum(stages.values()), limit),
        *((f"  {name}", times, "") for name, times in stages.items()),
    ]:
        busy = f"{padded / seconds:.0%} busy, {real / seconds:.0%} without padding"
        show(name, f"{seconds:.1f} s, {busy}", goal)


def device(arguments):
    def match(**keys):
        api.match("greedy", "alphazero", **keys)

    def sweep(**keys):
        api.sweep("temperature", trials=arguments.trials, **keys)

    show("the stand-in", f"{POSITIONS_A_SECOND:,} positions/s, {LATENCY * 1000:g} ms of latency")
    measure("the default match", match)
    measure(f"sweep temperature, {arguments.trials} trials", sweep, "90% or more")
