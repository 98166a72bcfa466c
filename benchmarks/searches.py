"""Simulations a second of each search on one core, and the memory of PGS with a large network.

Each search plays itself from a cold cache, and spends every simulation on every move.
"""

import argparse
import tempfile
from pathlib import Path
from statistics import median

from speed import held_to, play

from explore.games.shogi import Shogi
from explore.networks.native import write_native
from explore.networks.resnet import new_resnet

ROUNDS = 3
# Nobody resigns at 0, but it keeps PUCT from stopping early.
EVERY_SIMULATION = ("device=cpu", "workers=1", "resign.threshold=0")
# Without these, PUCT would play each pair's game twice, the second time from its cache.
EXPLORING = ("all.noise=alphazero", "all.temperature=alphazero")


def speed(words):
    for game, plies in (("shogi", 12), ("hex", 81)):
        settings = f"game={game}", "games=64", f"max_plies={plies}", "all.search.simulations=200"
        runs = {"puct": [], "mcs": [], "pgs": []}
        for _ in range(ROUNDS):  # in turns, since a shared machine's speed drifts
            for name, own in runs.items():
                every = (*EVERY_SIMULATION, *EXPLORING, *settings, *words)
                own.append(play(*every, players=(name, name)))
        rates = {name: median(run["simulations"] for run in own) for name, own in runs.items()}
        for name, (run, *_) in runs.items():
            cost = run["evaluations"] / run["simulations"]
            print(f"{game}, {name}: {rates[name]:.0f} simulations/s, {cost:.2f} evaluations each")
        shares = (f"{rates['pgs'] / rates[name]:.0%} of {name}" for name in ("mcs", "puct"))
        print(f"{game}: pgs runs at", " and ".join(shares), flush=True)


def memory():
    with tempfile.TemporaryDirectory() as folder:
        path = write_native(new_resnet(Shogi.shape, 10, 192, 0), Path(folder) / "10x192")
        settings = f"all.network={path}", "all.search.simulations=800", "openings=first_moves"
        run = play(*EVERY_SIMULATION, *settings, "games=44", "max_plies=1", players=("pgs", "pgs"))
        print(f"pgs with 10×192 at 800 simulations: {run['memory'] / 1e9:.2f} GB a worker")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", metavar="KEY=VALUE")
    with held_to(1):
        speed(parser.parse_args().words)
        memory()
