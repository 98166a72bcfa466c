"""Speed of play against the bare network, scaling to two workers, memory and start-up time.

The speed ratio is moves a second × simulations ÷ the bare rate: the positions a second that
onnxruntime gets from the network alone, in fp32, on one thread, at its best batch size.
KEY=VALUE arguments go to every match, as in `all.network=model.onnx`; on a CPU the default is
the reference network.
"""

import argparse
import contextlib
import subprocess
import sys
import tempfile
import time

import numpy as np
import psutil

from explore.arena.arena import Arena, Pairing
from explore.arena.match import play_match
from explore.arena.observer import Observer
from explore.config.matches import plan_match


def bare_rate(path):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    rates = []
    for batch in (8, 16, 32, 64, 128):
        feed = {x.name: np.zeros((batch, *x.shape[1:]), np.float32) for x in session.get_inputs()}
        session.run(None, feed)
        start, calls = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - start) < 0.6:
            session.run(None, feed)
            calls += 1
        rates.append(calls * batch / elapsed)
    return max(rates)


def engine_seconds():
    workers = psutil.Process().children()
    return sum(sum(engine.cpu_times()[:2]) for worker in workers for engine in worker.children())


def play(*words, players=("greedy", "alphazero")):
    """A match, timed as its `play_seconds` is, without MLflow."""
    plan = plan_match(*players, words)
    pairs = plan.match.games // 2
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        arena = Arena(plan.run, [plan.a, plan.b], plan.openings, pairs, Observer())
        with contextlib.closing(arena):
            arena.prepare()
            engines_before = engine_seconds()
            journal = arena.open_journal("match", {}, fresh=True)
            standing = play_match(
                arena, Pairing("match", plan.a, plan.b), pairs, plan.match.sprt, ""
            )
            moves, simulations = standing.tally.plies, plan.a.search.simulations
            return {
                "precision": arena.pool.precision,
                "moves": moves / journal.seconds,
                "simulations": moves * simulations / journal.seconds,
                "evaluations": arena.pool.evaluations / journal.seconds,
                "engines": (engine_seconds() - engines_before)
                / arena.pool.workers
                / journal.seconds,
                "memory": max(child.memory_info().rss for child in psutil.Process().children()),
            }


@contextlib.contextmanager
def held_to(cores):
    process = psutil.Process()
    allowed = process.cpu_affinity()
    process.cpu_affinity(allowed[:cores])  # workers inherit it
    try:
        yield
    finally:
        process.cpu_affinity(allowed)


def command_seconds(*words):
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "explore", *words], cwd=folder, capture_output=True, check=True
        )
        return time.perf_counter() - start


def measure(label, *words):
    """The bare rate is taken on both sides of each match, since a shared machine's speed drifts."""
    network = plan_match("greedy", "alphazero", words).a.network.path
    before, run, after = bare_rate(network), play(*words), bare_rate(network)
    bare = (before + after) / 2
    print(
        f"{label:36} {run['precision']}  {run['moves']:5.0f} moves/s  bare {bare:5.0f}/s  "
        f"ratio {run['simulations'] / bare:4.2f}  "
        f"{run['evaluations'] / run['simulations']:.2f} evaluations a simulation  "
        f"{run['memory'] / 1e9:.2f} GB a worker",
        flush=True,
    )
    return run["simulations"] / bare


def on_cpu(words):
    words = ["device=cpu", "games=256", "all.network=reference", *words]
    with held_to(1):
        one = measure("256 games, 32 simulations", *words)
        measure("256 games, 32 simulations", *words, "precision=fp32")
        measure("256 games, 8 simulations", *words, "all.search.simulations=8")
        measure("32 games, 400 simulations", *words, "games=32", "all.search.simulations=400")
        for simulations in (32, 16):
            run = play(*words, "all.network=default", f"all.search.simulations={simulations}")
            print(
                f"The default network at {simulations} simulations: {run['moves']:.0f} moves/s, "
                f"{run['evaluations'] / run['simulations']:.2f} evaluations a simulation"
            )
    with held_to(2):
        two = measure("256 games, 32 simulations, 2 workers", *words)
        print(f"Two workers against one: {two / one:.2f}×")
        print(f"explore --help: {command_seconds('--help'):.2f} s")
        seconds = command_seconds("match", "greedy", "alphazero", "games=2", "device=cpu")
        print(f"A 2-game match in an empty folder: {seconds:.1f} s")


def on_gpu(words):
    for simulations, games in ((32, 4096), (400, 1024)):
        run = play("device=cuda", f"games={games}", f"all.search.simulations={simulations}", *words)
        rates = (f"{run[name]:.0f} {name}/s" for name in ("moves", "simulations", "evaluations"))
        print(f"{games} games, {simulations} simulations, {run['precision']}:", *rates, flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", action="store_true", help="measure the GPUs instead")
    parser.add_argument("words", nargs="*", metavar="KEY=VALUE")
    arguments = parser.parse_args()
    (on_gpu if arguments.gpu else on_cpu)(arguments.words)
