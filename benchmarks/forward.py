"""A forward pass in each precision, beside onnxruntime's in fp32. All use one thread."""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from harness import empty_folder, show

from explore.games.shogi.rules import Shogi
from explore.networks.device import resolve
from explore.networks.evaluator import make_evaluator
from explore.networks.files import NetworkFile
from explore.networks.formats.onnx_writer import write_onnx
from explore.networks.graph.resnet import new_resnet
from explore.networks.loading import load_network, read_graph
from explore.networks.rounding import rounding_errors

ROUNDS = 7


def swish_resnet(blocks, channels):
    graph = new_resnet(Shogi.shape, blocks, channels, 0)
    steps = [replace(x, operator="Swish") if x.operator == "Relu" else x for x in graph.steps]
    return replace(graph, steps=steps)


def onnxruntime_pass(path, rows):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    feed = {x.name: np.zeros((rows, *x.shape[1:]), np.float32) for x in session.get_inputs()}
    return lambda: session.run(None, feed)


def our_pass(network, rows):
    evaluator = make_evaluator(network, rows)
    return lambda: (evaluator.launch(rows), evaluator.collect())


def best_rates(passes):
    """In CPU time, and in turns, since a shared machine's speed drifts."""
    rates = dict.fromkeys(passes, 0)
    for _ in range(ROUNDS):
        for (name, rows), run in passes.items():
            start, calls = time.process_time(), 0
            while (seconds := time.process_time() - start) < 0.03:
                run()
                calls += 1
            rates[name, rows] = max(rates[name, rows], calls * rows / seconds)
    return rates


def measure(title, graph, sizes, bare_sizes):
    game, path = Shogi(), write_onnx(graph, 2187, Path(f"{title}.onnx"))
    passes = {("bare", rows): onnxruntime_pass(path, rows) for rows in bare_sizes}
    networks = {}
    for precision in dict.fromkeys(["fp32", resolve("cpu", "auto")[1], "int8"]):
        start = time.process_time()
        networks[precision] = network = load_network(
            NetworkFile.find(str(path)), game, "cpu", precision
        )
        seconds = time.process_time() - start
        divergence, gap = rounding_errors(game, networks["fp32"], network)
        show(
            f"{title}, {precision}", f"loads in {seconds:.2f} s; KL {divergence:.5f}, gap {gap:.4f}"
        )
        passes |= {(precision, rows): our_pass(network, rows) for rows in sizes}
    rates = best_rates(passes)
    bare = max(rates["bare", rows] for rows in bare_sizes)
    for precision in networks:
        figures = [f"{rates[precision, rows] / bare:.2f} at {rows} rows" for rows in sizes]
        show(f"{title}, {precision}, of the bare {bare:,.0f}/s", ", ".join(figures))


def forward(arguments):
    torch.set_num_threads(1)
    with empty_folder():
        for name in ("reference", "default"):
            measure(name, read_graph(NetworkFile.find(name)), (16, 64, 256), (8, 16, 32, 64, 128))
        if not getattr(arguments, "small", False):
            measure("10x192-swish", swish_resnet(10, 192), (4, 16), (8, 16))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="leave out the 10×192 network")
    forward(parser.parse_args())
