"""The speed ratio of matches, of the temperature sweep and of a peer engine.

It is moves a second × simulations ÷ the network's bare rate, with everything held to one core.
"""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from subprocess import DEVNULL

from harness import bare_rate, empty_folder, held_to, large_network, play, seconds_in, show

import explore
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


def large(games, simulations, plies, limit=""):
    with large_network(swish=True) as network:
        words = f"max_plies={plies}", "opening_network=reference"
        measure(games, simulations, *words, network=network, limit=limit)


def default_network():
    for simulations in (32, 16):
        with held_to(1):
            run = play("device=cpu", "games=128", f"all.search.simulations={simulations}")
        show(f"default, 128 games, {simulations} simulations", f"{run['moves']:,.0f} moves/s")


def held_to_avx2(release):
    """Through the command line, which the release shares. On such a CPU it played in fp32."""

    def moves_a_second(checkout, precision):
        words = "greedy", "alphazero", "all.network=reference", "games=128", "device=cpu"
        command = [sys.executable, "-m", "explore", "match", *words, f"precision={precision}"]
        variables = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2", "PYTHONPATH": str(checkout)}
        with held_to(1), empty_folder():
            output = subprocess.check_output([*command, "--json"], env=variables, stderr=DEVNULL)
        result = json.loads(output)
        return result["plies"] / result["play_seconds"]

    ours = moves_a_second(Path(explore.__file__).parents[1], "auto")
    figure = f"{ours:,.0f} moves/s"
    if release:
        figure += f", {ours / moves_a_second(release.absolute(), 'fp32'):.2f} times the release's"
    show("reference, 128 games, 32 simulations, AVX2 only", figure, "1.6 times or more")


def matches(arguments):
    cases = {
        "32": lambda: measure(400, 32, limit="2.8 or more"),
        "32-fp32": lambda: measure(400, 32, "precision=fp32", limit="1.75 or more"),
        "400": lambda: measure(32, 400, limit="2.5 or more"),
        "large": lambda: large(8, 32, 24, limit="4.0 or more"),
        "avx2": lambda: held_to_avx2(arguments.release),
        "two-workers": lambda: measure(400, 32, cores=2, limit="twice one worker's"),
        "8": lambda: measure(400, 8),
        "two-games": lambda: measure(2, 32),
        "400-fp32": lambda: measure(16, 400, "precision=fp32"),
        "800": lambda: measure(8, 800),
        "large-800": lambda: large(2, 800, 4),
        "default": default_network,
    }
    if not set(arguments.case) <= cases.keys():
        sys.exit(f"--case takes any of: {', '.join(cases)}")
    for name in arguments.case or cases:
        cases[name]()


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
