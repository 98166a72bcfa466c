"""Which keys a player reads, given its other settings."""

from typing import NamedTuple

from explore.search.player import Player
from explore.search.settings import SAMPLED_SEARCHES

TREE = ("puct", "gumbel")
PUCT_ROOT = ("puct", *SAMPLED_SEARCHES)
SEARCHING = ("gumbel", *PUCT_ROOT)
SAMPLING = ("raw", *PUCT_ROOT)
# By key, else by section: the algorithms that read it.
ALGORITHMS = {
    "search": SEARCHING,
    "search.fpu_reduction": TREE,
    "search.learning_rate": ("pgs", "pgs_unfrozen"),
    "search.update_interval": ("pgs_unfrozen",),
    "search.algorithm": ("raw", *SEARCHING, "alphabeta", "usi"),
    "search.depth": ("alphabeta",),
    "search.quiescence": ("alphabeta",),
    "weights": ("alphabeta",),
    "network": ("raw", *SEARCHING),
    "activation": ("raw", *SEARCHING),
    "engine": ("usi",),
    "search.policy_temperature": ("raw", *SEARCHING),
    "search.root_policy_temperature": ("raw", *SEARCHING),
    "search.root_policy_temperature_early": ("raw", *SEARCHING),
    "search.root_policy_halflife": ("raw", *SEARCHING),
    "search.c_init_root": PUCT_ROOT,
    "search.c_base_root": PUCT_ROOT,
    "search.fpu_reduction_root": PUCT_ROOT,
    "search.considered_moves": ("gumbel",),
    "search.gumbel_scale": ("gumbel",),
    "search.c_visit": ("gumbel",),
    "search.c_scale": ("gumbel",),
    "noise": SAMPLING,
    "noise.probability": PUCT_ROOT,
    "temperature": (*SAMPLING, "alphabeta"),
    "temperature.value_cutoff": PUCT_ROOT,
    "temperature.cutoff_drop": PUCT_ROOT,
}
NOISE_KINDS = {
    "noise.epsilon": ("dirichlet", "shaped"),
    "noise.alpha": ("dirichlet",),
    "noise.concentration": ("dirichlet", "shaped"),
    "noise.probability": ("dlshogi",),
}
PHASE_TEMPERATURES = ("temperature.opening", "temperature.middlegame", "temperature.endgame")
SCHEDULES = {
    "temperature.start": ("step", "linear", "halflife", "dlshogi"),
    "temperature.plies": ("step", "linear", "halflife", "dlshogi"),
    "temperature.end": ("step", "linear", "halflife"),
    "temperature.drop": ("dlshogi",),
    "temperature.cutoff_drop": ("dlshogi",),
    "temperature.opening_plies": ("phases",),
    "temperature.middlegame_plies": ("phases",),
} | dict.fromkeys(PHASE_TEMPERATURES, ("phases",))


class Ignored(NamedTuple):
    because: str
    # Whoever turns a feature off with one of these may leave its other keys standing beside it.
    switches: tuple[str, ...] = ()


def ignored(key: str, player: Player) -> Ignored | None:
    search, noise, temperature = player.search, player.noise, player.temperature
    section = key.partition(".")[0]
    if key in ("search", "noise", "temperature"):
        return None  # a whole preset, which may be one that turns the section off
    readers = ALGORITHMS.get(key, ALGORITHMS.get(section))
    if key == "noise.kind" and noise.kind == "dlshogi":
        readers = ALGORITHMS["noise.probability"]
    if readers and search.algorithm not in readers:
        return Ignored(f"search.algorithm is {search.algorithm}")
    if noise.kind not in NOISE_KINDS.get(key, (noise.kind,)):
        return Ignored(f"noise.kind is {noise.kind}")
    if temperature.schedule not in SCHEDULES.get(key, (temperature.schedule,)):
        return Ignored(f"temperature.schedule is {temperature.schedule}")

    if key == "activation" and player.network.form != "checkpoint":
        return Ignored("the network's file records its own")
    if (
        key in ("search.c_init", "search.c_base")
        and search.algorithm in SAMPLED_SEARCHES
        and getattr(search, f"{key.partition('.')[2]}_root") is not None
    ):
        return Ignored(f"{key}_root takes its place at the root, and nothing else uses it")
    if key == "engine.margin" and not player.engine.timed:
        return Ignored("the engine has no clock")
    if key == "noise.alpha" and noise.concentration is not None:
        return Ignored("noise.concentration takes its place")
    if key == "search.root_policy_halflife" and search.root_policy_temperature_early is None:
        return Ignored("search.root_policy_temperature_early is not set")
    if key == "temperature.cutoff_drop" and temperature.value_cutoff is None:
        return Ignored("temperature.value_cutoff is not set")
    if key in ("noise.alpha", "noise.concentration") and not noise.active:
        return Ignored("noise.epsilon is 0", ("noise.epsilon",))
    levels = ("temperature.start", "temperature.end", *PHASE_TEMPERATURES)
    if section == "temperature" and key not in levels and not temperature.active:
        if temperature.start > 0 and temperature.schedule != "phases":
            off = Ignored("temperature.plies is 0", ("temperature.plies",))
            return None if key == "temperature.plies" else off
        return Ignored("τ is 0 at every ply", levels)
    return None
