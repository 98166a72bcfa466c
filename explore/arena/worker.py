"""A worker process: keeps its networks and cache, and plays the jobs that it is sent."""

import gc
import os
import queue
import signal
import sys
import traceback
from typing import IO, Any

import torch

from explore.arena import channel
from explore.arena.jobs import GameJob
from explore.arena.lockstep import Lockstep
from explore.errors import InputError, RunError
from explore.games.protocol import Line
from explore.games.registry import GAMES
from explore.networks import device
from explore.networks.cache import make_cache
from explore.networks.evaluator import make_evaluator
from explore.networks.loading import load_network
from explore.search.player import Player
from explore.search.searcher import Searcher
from explore.search.settings import SearchSettings

CPU_LANES, CPU_LANE_WIDTH = 1, 128
GPU_LANES, GPU_LANE_WIDTH = 2, 256
MAX_TREE_NODES = 1 << 19  # in all of a worker's trees; a node with its moves takes about 1 kB


def make_searcher(setup: channel.Setup) -> Searcher:
    game = GAMES[setup.game]
    networks = {
        file.sha256: load_network(file, game, setup.device, setup.precision)
        for file in setup.networks
    }
    lanes, width = (
        (CPU_LANES, CPU_LANE_WIDTH) if setup.device == "cpu" else (GPU_LANES, GPU_LANE_WIDTH)
    )
    width = max(1, min(width, MAX_TREE_NODES // (lanes * setup.simulations)))
    return Searcher(
        game,
        lambda file, rows: make_evaluator(networks[file.sha256], rows),
        make_cache(),
        lanes,
        width,
    )


def serve(inbox: "queue.SimpleQueue[Any]", pipe: IO[bytes]) -> None:
    while isinstance(message := inbox.get(), channel.HardwareQuery):
        channel.send(pipe, device.resolve(*message))
    searcher = make_searcher(message)
    lockstep = Lockstep(GAMES[message.game], searcher)
    _warm_up(lockstep, message)
    gc.freeze()  # or every full collection walks all of torch's and numba's objects
    channel.send(pipe, searcher.slots)

    while True:
        while not (lockstep.busy and inbox.empty()):
            lockstep.submit(inbox.get())
        if results := lockstep.step():
            channel.send(pipe, channel.Finished(results, searcher.evaluations))
            searcher.evaluations = 0


def _warm_up(lockstep: Lockstep, setup: channel.Setup) -> None:
    """Compile the kernels, and try each network before anything is recorded."""
    for file in setup.networks:
        player = Player("warm-up", file, SearchSettings(simulations=2))
        lockstep.submit([(0, GameJob(Line(GAMES[setup.game].start), (player, player), 0, 1, 0))])
        try:
            while lockstep.busy:
                lockstep.step()
        except RunError as error:
            raise InputError(f"{file.path}: {error}") from error


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the coordinator decides when to stop
    torch.set_num_threads(1)
    # Messages get the real stdout to themselves, whatever a library prints.
    pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
    channel.listen(sys.stdin.buffer, inbox.put, closed=lambda: os._exit(0))
    try:
        serve(inbox, pipe)
    except BrokenPipeError:
        pass  # the coordinator has gone
    except (InputError, RunError) as error:
        channel.send(pipe, error)
    except Exception:
        channel.send(pipe, RunError(f"a worker failed:\n{traceback.format_exc()}"))
    os._exit(1)  # a normal exit would wait for the thread that is reading stdin


if __name__ == "__main__":
    main()
