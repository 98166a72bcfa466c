"""What int8 costs in strength: a network in int8 against itself in fp32."""

import argparse
from pathlib import Path
from unittest import mock

from harness import empty_folder, show

from explore import api
from explore.games.shogi.rules import Shogi
from explore.networks import loading, rounding
from explore.networks.files import NetworkFile
from explore.networks.formats.onnx_writer import write_onnx
from explore.workers import local

ROUNDED = "int8.onnx"
# A run has one precision, so this worker goes by the name of a network's file.
WORKER = f"""
from explore.networks import loading
load = loading.load_network
loading.load_network = lambda file, game, device, precision: load(
    file, game, device, "int8" if file.path.name == "{ROUNDED}" else precision
)
from explore.workers import worker
worker.main()
"""


def wider_network(channels, workers):
    """Briefly distilled from the bundled network's self-play."""
    run = {"device": "cpu", "workers": workers}
    api.selfplay("alphazero", "search.simulations=8", out="teacher.hcpe3", games=500, **run)
    words = f"model.channels={channels}", "train.epochs=2", "rating.final_games=2"
    api.train(
        "bundled-shogi-1", *words, data="teacher.hcpe3", iterations=1, precision="fp32", **run
    )
    return next(Path.cwd().glob("explore-runs/train-*/network.safetensors"))


def measure(title, name, arguments):
    file, game = NetworkFile.find(str(name)), Shogi()
    copy = write_onnx(loading.read_graph(file), 2187, Path(ROUNDED).absolute())
    loading.choose_hardware([NetworkFile.find(str(copy))], game, "cpu", "int8")  # or it is refused
    networks = (loading.load_network(file, game, "cpu", x) for x in ("fp32", "int8"))
    divergence, gap = rounding.rounding_errors(game, *networks)
    show(title, f"KL {divergence:.5f}, gap in win rate {gap:.4f}")
    words = (
        f"a.network={copy}",
        f"b.network={name}",
        f"all.search.simulations={arguments.simulations}",
    )
    run = {"games": arguments.games, "workers": arguments.workers, "max_plies": 200}
    with mock.patch.object(local, "WORKER", ("-c", WORKER)):
        result = api.match(
            "greedy",
            "greedy",
            *words,
            "resign.threshold=0.1",
            "opening_network=default",
            device="cpu",
            precision="fp32",
            **run,
        )
    show(
        f"{title}, {result['games']} games, {arguments.simulations} simulations",
        f"{result['elo']:+.1f} Elo ({result['elo_low']:+.1f} to {result['elo_high']:+.1f}), "
        f"pairs by score {result['pentanomial']}",
        "above -10",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", default=["default", "wider"], help="or files")
    parser.add_argument("--games", type=int, default=4000)
    parser.add_argument("--simulations", type=int, default=4)
    parser.add_argument("--channels", type=int, default=64, help="of `wider`, which is trained")
    parser.add_argument("--workers", type=int, default=1)
    arguments = parser.parse_args()
    for title in arguments.networks:
        name = Path(title).absolute() if Path(title).is_file() else title
        with empty_folder():
            if name == "wider":
                name = wider_network(arguments.channels, arguments.workers)
            measure(title, name, arguments)


if __name__ == "__main__":
    main()
