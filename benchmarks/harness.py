"""What the benchmarks share: matches without MLflow, the bare rate, and lines of results."""

import contextlib
import inspect
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
import psutil

from explore.arena.arena import Arena
from explore.arena.match import play_match
from explore.arena.observer import Observer
from explore.commands.match import Match
from explore.games.shogi.rules import Shogi


def show(case, figure, limit=""):
    print(f"  {case:54} {figure}{f'  [{limit}]' if limit else ''}", flush=True)


@contextlib.contextmanager
def empty_folder():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        yield Path(folder)


@contextlib.contextmanager
def held_to(cores):
    process = psutil.Process()
    allowed = process.cpu_affinity()
    process.cpu_affinity(allowed[:cores])  # workers inherit it
    try:
        yield
    finally:
        process.cpu_affinity(allowed)


@contextlib.contextmanager
def large_network(swish=False):
    """10×192 with random weights, as ONNX."""
    from forward import swish_resnet

    from explore.networks.formats.onnx_writer import write_onnx
    from explore.networks.graph.resnet import new_resnet

    with tempfile.TemporaryDirectory() as folder:
        graph = swish_resnet(10, 192) if swish else new_resnet(Shogi.shape, 10, 192, 0)
        yield write_onnx(graph, 2187, Path(folder) / "10x192.onnx")


@contextlib.contextmanager
def seconds_in(owner, method):
    """Yields a list that gets the time of each call, or of each generator from start to end."""
    original, seconds = getattr(owner, method), []

    @contextlib.contextmanager
    def timed():
        start = time.perf_counter()
        yield
        seconds.append(time.perf_counter() - start)

    def generator(*arguments, **options):
        with timed():
            yield from original(*arguments, **options)

    wrapper = generator if inspect.isgeneratorfunction(original) else timed()(original)
    with mock.patch.object(owner, method, wrapper):
        yield seconds


def bare_rate(path):
    """Positions a second in onnxruntime, in fp32, on one thread, at the best batch size."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    rates = []
    for batch in (8, 16, 32, 64, 128):
        feed = {x.name: np.zeros((batch, *x.shape[1:]), np.float32) for x in session.get_inputs()}
        session.run(None, feed)
        start, calls = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - start) < 0.3:
            session.run(None, feed)
            calls += 1
        rates.append(calls * batch / elapsed)
    return max(rates)


def play(*words, players=("greedy", "alphazero")):
    """A match, timed as its `play_seconds` is."""
    plan = Match(*players, words)
    pairs = plan.match.games // 2
    with empty_folder():
        arena = Arena(plan.run, plan.players, plan.openings, pairs, Observer())
        with contextlib.closing(arena):
            arena.prepare()
            engines_before, own_before = _engine_seconds(), time.process_time()
            journal = arena.open_journal("match", {}, fresh=True)
            moves = play_match(arena, plan.pairing, pairs, "").plies
            seconds, workers = journal.seconds, psutil.Process().children()
            return {
                "precision": arena.pool.precision,
                "workers": arena.pool.workers,
                "games": 2 * pairs / seconds,
                "moves": moves / seconds,
                "simulations": moves * plan.a.search.simulations / seconds,
                "evaluations": arena.pool.evaluations / seconds,
                "coordinator": (time.process_time() - own_before) / seconds,
                "engines": (_engine_seconds() - engines_before) / arena.pool.workers / seconds,
                "memory": max((child.memory_info().rss for child in workers), default=0),
            }


def _engine_seconds():
    workers = psutil.Process().children()
    return sum(sum(engine.cpu_times()[:2]) for worker in workers for engine in worker.children())
