"""What limits a large run: the coordinator, memory and the tuner."""

import subprocess
import sys
import time
from unittest import mock

import psutil
import stand_ins
from harness import empty_folder, play, seconds_in, show

from explore import api
from explore.workers import local
from explore.workers.pool import Pool

STAND_INS = stand_ins.__file__


def coordinator(_):
    from distributed import Client, LocalCluster

    def measure(case, *words):
        run = play("games=40000", "openings=first_moves", *words)
        alone = run["games"] / run["coordinator"]
        show(case, f"{run['games']:,.0f} games/s; {alone:,.0f} a CPU second", "2,000 or more")

    def stand_in():

        local.WORKER = (program,)

    program = STAND_INS
    with mock.patch.object(local, "WORKER", (program,)):
        measure("2 local stand-in workers", "workers=2")
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=4, threads_per_worker=1, **loopback) as cluster,
        Client(cluster) as client,
    ):
        client.run(stand_in)
        measure("4 stand-in workers through Dask", f"cluster={cluster.scheduler_address}")


def memory(_):
    """Of the whole command, with its report."""
    for games in (10_000, 100_000):
        words = "raw", "raw", "a.temperature=alphazero", "all.network=reference", "max_plies=8"
        command = [sys.executable, "-m", "explore", "match", *words, f"games={games}"]
        own = workers = 0
        with (
            empty_folder(),
            psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process,
        ):
            start = time.perf_counter()
            while process.poll() is None:
                try:
                    own = max(own, process.memory_info().rss)
                    workers = max([workers, *(x.memory_info().rss for x in process.children())])
                except psutil.Error:
                    pass  # one has just ended
                time.sleep(0.1)
        show(
            f"{games:,} games of 8 plies without search",
            f"coordinator {own / 1e9:.2f} GB, worker {workers / 1e9:.2f} GB, "
            f"{time.perf_counter() - start:.0f} s",
            "flat",
        )


def long_sweep(_):
    with empty_folder(), seconds_in(Pool, "run") as in_play:
        start = time.perf_counter()
        api.sweep("temperature", "all.network=reference", trials=400)
        total = time.perf_counter() - start
    figure = f"{1 - sum(in_play) / total:.1%} of {total:.0f} s outside play"
    show("temperature, 400 trials, with reference", figure, "under 10%")
