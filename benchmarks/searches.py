"""Simulations a second of each search on one core, and the memory of PGS with a large network.

Each search plays itself from a cold cache, and spends every simulation on every move.
"""

import argparse
import tempfile
from pathlib import Path

from speed import held_to, play

from explore.games.shogi import Shogi
from explore.networks.native import write_native
from explore.networks.resnet import new_resnet

# Nobody resigns at 0, but it keeps PUCT from stopping early.
EVERY_SIMULATION = ("device=cpu", "workers=1", "resign.threshold=0")


def speed(words):
    for game, plies in (("shogi", 8), ("hex", 10)):
        settings = f"game={game}", "games=128", f"max_plies={plies}", "all.search.simulations=200"
        rates = {
            name: play(*EVERY_SIMULATION, *settings, *words, players=(name, name))["simulations"]
            for name in ("puct", "mcs", "pgs")
        }
        shares = (f"{rates['pgs'] / rates[name]:.0%} of {name}" for name in ("mcs", "puct"))
        print(f"{game}:", *(f"{n} {r:.0f}/s," for n, r in rates.items()), "pgs is", *shares)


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
