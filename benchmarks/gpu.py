"""Every GPU test and measurement, within 10 minutes. It needs neither a network nor MLflow.

Each part is a process with a deadline, so that one which fails or hangs costs no other its turn.
"""

import argparse
import contextlib
import functools
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import torch
from forward import swish_resnet
from harness import empty_folder, play, show
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn import functional

from explore import api
from explore.arena.arena import Arena
from explore.commands import run
from explore.games.shogi.rules import Shogi
from explore.networks.device import DTYPES
from explore.networks.files import NetworkFile
from explore.networks.formats.onnx_writer import write_onnx
from explore.networks.graph import convolution
from explore.networks.graph.operators import bound
from explore.networks.graph.steps import OUTPUTS, fold_batch_norms, join_swishes, run_calls
from explore.networks.loading import load_network, read_graph
from explore.processes import kill_descendants

TESTS = Path(__file__).resolve().parents[1] / "tests"
# By when each part must end, in seconds from the start. What one leaves, the next may use.
DEADLINES = {"tests": 90, "eager": 130, "compiled": 220, "match": 400, "sweep": 490, "train": 570}
RATES = "rates.txt"  # of every way to run the network that has worked


class NoTracker:
    run_id = experiment_id = chosen_experiment = ""

    def __init__(self, warn, usual_experiment):
        pass

    def __getattr__(self, name):
        return lambda *arguments, **options: contextlib.nullcontext()


def tests(_):
    import pytest

    files = [str(x) for x in TESTS.glob("test_*.py") if "needs_gpu" in x.read_text("utf-8")]
    chosen = "(cuda or gpu) and not learns"  # that one reads MLflow, and `train` does its work
    sys.exit(pytest.main([*files, "-q", "-p", "no:cacheprovider", "-k", chosen]))


def plain_module(arguments, rows):
    """The network in torch's ordinary operators, and inputs for it that are on the device."""
    torch.backends.cudnn.benchmark = True
    graph = join_swishes(fold_batch_norms(read_graph(NetworkFile.find(arguments.network))))
    like = torch.empty(0, device=arguments.device, dtype=DTYPES[arguments.precision])

    def placed(x):
        layout = torch.channels_last if x.ndim == 4 else torch.preserve_format
        return x.to(like, memory_format=layout) if x.is_floating_point() else x

    def function(step):
        if step.operator != "Conv":
            return bound(step.operator, step.attributes, like)
        get = step.attributes.get
        geometry = get("strides", 1), get("pads", [0, 0])[:2], get("dilations", 1), get("group", 1)
        return lambda x, weight, bias=None: functional.conv2d(x, weight, bias, *geometry)

    constants = {"": None} | {name: placed(x) for name, x in graph.constants.items()}
    calls = [(function(step), step.inputs, step.outputs, []) for step in graph.steps]

    def forward(first, second):
        tensors = run_calls(calls, constants | {"input1": first, "input2": second})
        return [tensors[name] for name in OUTPUTS]

    counts = graph.planes[0], graph.scalars
    return forward, [placed((torch.rand(rows, count, 9, 9) < 0.05).float()) for count in counts]


def note_rate(case, arguments, rows, function, *inputs):
    """On a GPU it is replayed as a CUDA graph, so that Python costs nothing."""
    once, wait = functools.partial(function, *inputs), lambda: None
    for _ in range(3):  # cuDNN picks its kernels, and torch.compile compiles
        once()
    if arguments.device != "cpu":
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            once()
        once, wait = graph.replay, torch.cuda.synchronize
    wait()
    start, calls = time.perf_counter(), 2 if arguments.tiny else 30
    for _ in range(calls):
        once()
    wait()
    rate = calls * rows / (time.perf_counter() - start)
    show(f"{case}, {rows} rows", f"{rate:,.0f}/s")
    with Path(RATES).open("a", encoding="utf-8") as file:
        print(rate, file=file)


@torch.no_grad()
def eager(arguments):
    sizes = (16,) if arguments.tiny else (256, 1024, 4096)
    for rows in sizes:
        forward, inputs = plain_module(arguments, rows)
        note_rate("a plain module", arguments, rows, forward, *inputs)
    file = NetworkFile.find(arguments.network)
    network = load_network(file, Shogi(), arguments.device, arguments.precision)
    for rows in sizes:
        shapes = (rows, 9, 9, network.planes[0]), (rows, network.scalars)
        inputs = [(torch.rand(x, device=arguments.device) < 0.05).byte() for x in shapes]
        note_rate("our runner", arguments, rows, network.unordered, *inputs)
        layers = [x for x, *_ in network._calls if isinstance(x, convolution.Convolution)]
        verdicts = [x._sound for x in layers if hasattr(x, "_sound")]
        sound = [ok for x in verdicts for shape, ok in x.items() if shape[0] == rows]
        show("  convolutions that are fused", f"{sum(sound)} of {len(layers)}")
        for each in verdicts:
            each.update(dict.fromkeys(each, False))
        note_rate("our runner, with none fused", arguments, rows, network.unordered, *inputs)


@torch.no_grad()
def compiled(arguments):
    rows = 16 if arguments.tiny else 1024
    forward, inputs = plain_module(arguments, rows)
    backend = "aot_eager" if arguments.tiny else "inductor"
    traced = make_fx(forward, _error_on_data_dependent_ops=False)(*inputs)  # it reads only shapes
    traced.graph.eliminate_dead_code()
    traced.recompile()
    module = torch.compile(traced, backend=backend, fullgraph=True)
    note_rate("a plain module under torch.compile", arguments, rows, module, *inputs)


def show_share(case, evaluations):
    if not Path(RATES).exists():
        return show(case, f"{evaluations:,.0f} evaluations/s; the limit is not known")
    limit = max(map(float, Path(RATES).read_text("utf-8").split()))
    return show(
        case, f"{evaluations:,.0f}/s, {evaluations / limit:.0%} of the limit", "85% or more"
    )


def run_words(arguments):
    """Games are cut short, since random weights never end one."""
    size = ["max_plies=4", "workers=1"] if arguments.tiny else ["max_plies=40"]
    return f"device={arguments.device}", "opening_network=default", *size


def match(arguments):
    for games, simulations in [(4, 4)] if arguments.tiny else [(400, 32), (4096, 32), (400, 400)]:
        words = f"games={games}", f"all.search.simulations={simulations}", *run_words(arguments)
        short = ["max_plies=8"] * (simulations > 32)
        rates = play(f"all.network={arguments.network}", *words, *short)
        case = f"{games} games, {simulations} simulations, {rates['workers']} workers"
        show_share(case, rates["evaluations"])


def sweep(arguments):
    size = ["trials=4", "games=4", "confirm_games=4"] if arguments.tiny else []
    words = f"all.network={arguments.network}", *size, *run_words(arguments)
    with mock.patch.object(Arena, "close", autospec=True, side_effect=Arena.close) as close:
        seconds = api.sweep("temperature", *words)["play_seconds"]
    (arena,) = close.call_args.args
    show_share(f"sweep temperature, {seconds:.0f} s of play", arena.pool.evaluations / seconds)


def train(arguments):
    tiny = ["selfplay.games=16", "board_size=5", "workers=1", "rating.final_games=4"]
    words = [*tiny, "rating.games=0", "iterations=1"] if arguments.tiny else ["iterations=3"]
    start = time.perf_counter()
    result = api.train("hex", *words, device=arguments.device)
    figure = f"{result['elo']:+.0f} Elo in {time.perf_counter() - start:.0f} s"
    show(f"train hex {words[-1]}", figure, "above 0")
    sys.exit(not arguments.tiny and result["elo_low"] <= 0)


def gpu(arguments):
    """Returns the parts that failed."""
    tiny = getattr(arguments, "tiny", False)
    if not (tiny or torch.cuda.is_available()):
        show("no GPU", "not measured")
        return set(DEADLINES)
    start, failed = time.monotonic(), []
    network = arguments.network and Path(arguments.network).absolute()
    with empty_folder() as folder:
        size = (1, 16) if tiny else (10, 192)
        network = network or write_onnx(swish_resnet(*size), 2187, folder / "random.onnx")
        for part, deadline in DEADLINES.items():
            print(f"{part}, at {time.monotonic() - start:.0f} s", flush=True)
            words = [f"--part={part}", f"--network={network}", *["--tiny"] * tiny]
            with subprocess.Popen([sys.executable, Path(__file__).resolve(), *words]) as process:
                try:
                    process.wait(start + deadline - time.monotonic())
                except subprocess.TimeoutExpired:
                    kill_descendants(process.pid)
                    process.kill()
                    show(part, "ran out of time")
            if process.returncode:
                failed.append(part)
    print(f"{time.monotonic() - start:.0f} s. Failed: {', '.join(failed) or 'none'}.")
    return set(failed) - {"compiled"}  # which needs a C compiler and Triton


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--network", help="in place of a 10×192 swish one with random weights")
    parser.add_argument("--tiny", action="store_true", help="only try this script, on any machine")
    parser.add_argument("--part", choices=DEADLINES, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if not arguments.part:
        sys.exit(bool(gpu(arguments)))
    on_gpu = torch.cuda.is_available()
    arguments.device, arguments.precision = ("cuda:0", "fp16") if on_gpu else ("cpu", "fp32")
    sys.modules["mlflow"] = None  # so that a machine which has it shows that it is not needed
    run.Tracker, run.import_mlflow = NoTracker, lambda: None
    globals()[arguments.part](arguments)


if __name__ == "__main__":
    main()
