"""The speed ratio of matches, of the temperature sweep and of a peer engine.

It is moves a second × simulations ÷ the network's bare rate, with everything held to one core.
"""

import json
import shlex
from pathlib import Path

from harness import bare_rate, empty_folder, held_to, large_network, play, seconds_in, show

from explore import api
from explore.arena.arena import Arena
from explore.networks.files import NetworkFile

REFERENCE = NetworkFile.find("reference").path


def with_bare_rate(network, run):
    """Taken on both sides, since a shared machine's speed drifts."""
    before, result, after = bare_rate(network), run(), bare_rate(network)
    return result, (before + after) / 2


def measure(games, simulations, *words, network=REFERENCE, cores=1, limit=""):
    words = f"games={games}", f"all.search.simulations={simulations}", *words
    with held_to(cores):
        run, bare = with_bare_rate(
            network, lambda: play("device=cpu", f"all.network={network}", *words)
        )
    show(
        f"{network.stem}, {games} games, {simulations} simulations, {run['precision']}"
        + f", {cores} workers" * (cores > 1),
        f"ratio {run['simulations'] / bare:.2f}: {run['moves']:,.1f} moves/s, bare {bare:,.0f}/s, "
        f"{run['evaluations'] / run['simulations']:.2f} evaluations a simulation, "
        f"{run['memory'] / 1e9:.2f} GB a worker",
        limit,
    )


def matches(_):
    measure(400, 32, limit="2.1 or more")
    measure(400, 32, "precision=fp32")
    measure(400, 32, cores=2, limit="twice one worker's")
    measure(400, 8)
    measure(2, 32)
    measure(32, 400, limit="1.75 or more")
    measure(16, 400, "precision=fp32")
    measure(8, 800)
    with large_network() as network:
        measure(8, 32, "max_plies=24", "opening_network=reference", network=network)
        measure(2, 800, "max_plies=4", "opening_network=reference", network=network)
    for simulations in (32, 16):
        with held_to(1):
            run = play("device=cpu", "games=128", f"all.search.simulations={simulations}")
        show(f"default, 128 games, {simulations} simulations", f"{run['moves']:,.0f} moves/s")


def sweep(_):
    with held_to(1), empty_folder(), seconds_in(Arena, "gather") as on_variety:
        result, bare = with_bare_rate(
            REFERENCE, lambda: api.sweep("temperature", "all.network=reference", device="cpu")
        )
    moves = result["plies"] / result["play_seconds"]
    figure = f"ratio {moves * 32 / bare:.2f}: {moves:,.0f} moves/s, bare {bare:,.0f}/s"
    share = sum(on_variety) / result["play_seconds"]
    show("temperature, with reference", f"{figure}, {share:.0%} on variety", "2.8 or more")


def peer(arguments):
    """An engine against itself. The ratio means something if it plays with the same network."""
    for nodes in arguments.peer_nodes:
        options = dict(option.split("=", 1) for option in arguments.peer_option)
        options = {name: value.replace("NODES", str(nodes)) for name, value in options.items()}
        engine = {"command": shlex.split(arguments.peer), "nodes": nodes, "options": options}
        with held_to(1), empty_folder() as folder:
            (player := folder / "peer.yaml").write_text(json.dumps({"engine": engine}), "utf-8")
            words = f"games={max(16, 400 // nodes * 2)}", "opening_network=reference"
            run, bare = with_bare_rate(REFERENCE, lambda: play(*words, players=[str(player)] * 2))  # noqa: B023
        thinking = run["moves"] / run["engines"]  # our own share of the core is not its fault
        show(
            f"{Path(engine['command'][-1]).name}, {nodes} nodes",
            f"ratio {thinking * nodes / bare:.2f}: {thinking:,.0f} moves a CPU second, "
            f"busy {run['engines']:.0%} of the time",
        )
