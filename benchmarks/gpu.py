"""How full a GPU is kept, with a 10×192 network. It runs without MLflow."""

import time
from pathlib import Path

import torch
from harness import large_network, play, show

from explore.games.shogi.rules import Shogi
from explore.networks.evaluator import make_evaluator
from explore.networks.files import NetworkFile
from explore.networks.loading import load_network


def bare_fp16_rate(path):
    network, rates = load_network(NetworkFile.find(str(path)), Shogi(), "cuda:0", "fp16"), []
    for rows in (256, 1024, 4096):
        evaluator = make_evaluator(network, rows)
        for calls in (3, 50):  # the first are to warm up
            start = time.perf_counter()
            for _ in range(calls):
                evaluator.launch(rows)
            evaluator.collect()
        rates.append(calls * rows / (time.perf_counter() - start))
    return max(rates)


def gpu(arguments):
    if not torch.cuda.is_available():
        show("no GPU", "not measured")
        return
    with large_network() as random_weights:
        path = Path(arguments.network or random_weights).absolute()
        bare = bare_fp16_rate(path)
        for simulations, games in ((32, 4096), (400, 2048)):
            words = f"games={games}", f"all.search.simulations={simulations}", "max_plies=60"
            run = play("device=cuda:0", f"all.network={path}", *words)
            case = f"{games} games, {simulations} simulations"
            show(case, f"{run['evaluations'] / bare:.0%} of the bare {bare:,.0f}/s", "85% or more")
            show(case, f"{run['simulations'] / bare:.2f} simulations for each", "2 or more")
