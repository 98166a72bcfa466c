"""Simulations a second of each search on one core, and the memory of PGS with a large network.

Each search plays itself from a cold cache, and spends every simulation on every move.
"""

from statistics import median

from harness import held_to, large_network, play, show

ROUNDS = 3
# Nobody resigns at 0, but it keeps PUCT from stopping early.
EVERY_SIMULATION = ("device=cpu", "workers=1", "resign.threshold=0")
# Without these, PUCT would play each pair's game twice, the second time from its cache.
EXPLORING = ("all.noise=alphazero", "all.temperature=alphazero")


def searches(_):
    for game, plies in (("shogi", 8), ("hex", 81)):
        words = *EVERY_SIMULATION, f"game={game}", f"max_plies={plies}"
        words += ("all.search.simulations=200",)
        runs = {"puct": [], "mcs": [], "pgs": []}
        with held_to(1):
            for _ in range(ROUNDS):  # in turns, since a shared machine's speed drifts
                for name, own in runs.items():
                    own.append(play(*words, *EXPLORING, "games=48", players=(name, name)))
            gumbel = play(*words, "games=48", "all.search=gumbel", players=("puct", "puct"))
            unfrozen = play(*words, "games=4", "max_plies=8", players=["pgs_unfrozen"] * 2)
        runs |= {"gumbel": [gumbel], "pgs_unfrozen": [unfrozen]}
        rates = {name: median(run["simulations"] for run in own) for name, own in runs.items()}
        for name, (run, *_) in runs.items():
            cost = run["evaluations"] / run["simulations"]
            show(
                f"{game}, {name}", f"{rates[name]:,.0f} simulations/s, {cost:.2f} evaluations each"
            )
        for name, limit in (("mcs", "70% or more"), ("puct", "50% or more")):
            show(f"{game}, pgs against {name}", f"{rates['pgs'] / rates[name]:.0%}", limit)


def pgs_memory(_):
    with large_network() as path:
        words = f"all.network={path}", "all.search.simulations=800", "openings=first_moves"
        run = play(*EVERY_SIMULATION, *words, "games=44", "max_plies=1", players=("pgs", "pgs"))
    show("pgs with 10×192 at 800 simulations", f"{run['memory'] / 1e9:.2f} GB a worker")
