"""Worker programs for the scale benchmarks: `device FOLDER` and `instant`."""

import pickle
import sys
import time
from pathlib import Path

from explore.workers import messages

LATENCY = 0.002  # seconds from a batch's launch to its answer, beyond its turn on the device
POSITIONS_A_SECOND = 50_000
SLOTS = 512


def with_stand_in_device(folder):
    """The real worker, laid out as for a GPU. All workers queue on one clock, kept in a file."""
    import filelock
    import numpy as np

    from explore.networks.evaluator import Evaluator
    from explore.search import searcher
    from explore.workers import worker

    rng, lock = np.random.default_rng(0), filelock.FileLock(folder / "lock")
    free_at = np.memmap(folder / "clock", np.float64)
    # About as peaked as a trained policy, so that trees take a realistic shape.
    logits = rng.normal(0, 2.5, (2048, 2187)).astype(np.float32)
    values = rng.beta(20, 20, 2048).astype(np.float32)

    class StandIn(Evaluator):
        def batch_size(self, count):
            return -(-count // 64) * 64

        def launch(self, count):
            with lock.acquire(poll_interval=0):
                start = max(time.monotonic(), free_at[0])
                free_at[0] = start + self.batch_size(count) / POSITIONS_A_SECOND
                self._ready, self._first = free_at[0] + LATENCY, rng.integers(1024)

        def collect(self):
            time.sleep(max(0, self._ready - time.monotonic()))
            return logits[self._first :], values[self._first :]

    searcher.make_evaluator = StandIn
    searcher.CPU_LANES, searcher.CPU_LANE_WIDTH = searcher.GPU_LANES, searcher.GPU_LANE_WIDTH
    worker.main()


def answer_instantly():
    """Every game is the same 120 moves, but for a number that keeps pairs distinct."""
    from explore.games.protocol import Outcome
    from explore.workers.jobs import PlayedGame

    def played(job):
        moves = [str(job.seed), *(f"{n % 9 + 1}g{n % 7 + 1}f" for n in range(119))]
        values = [round(0.3 + n / 317, 4) for n in range(120)]
        outcome = Outcome(job.seed % 2, "checkmate")
        return PlayedGame(outcome, moves, values, [17] * 120, [True] * 120, None)

    while True:
        message = pickle.load(sys.stdin.buffer)
        if isinstance(message, messages.Survey):
            messages.send(sys.stdout.buffer, messages.Findings(["cpu"], "fp32"))
        elif isinstance(message, messages.Setup):
            messages.send(sys.stdout.buffer, messages.Ready(SLOTS, 1))
        else:
            for first in range(0, len(message), 4):  # real games end a few at a time
                results = [(number, played(job)) for number, job in message[first : first + 4]]
                messages.send(sys.stdout.buffer, messages.Finished(results, 0))


if __name__ == "__main__":
    if sys.argv[1] == "device":
        with_stand_in_device(Path(sys.argv[2]))
    else:
        answer_instantly()
