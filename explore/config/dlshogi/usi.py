"""Self-play's flags as the options of dlshogi's USI engine, which are whole numbers."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Option(NamedTuple):
    name: str
    multiplier: int
    low: int
    high: int


OPTIONS = {
    "playout_num": Option("Const_Playout", 1, 1, 2**31 - 1),
    "temperature": Option("Softmax_Temperature", 100, 1, 500),
    "c_init": Option("C_init", 100, 0, 500),
    "c_base": Option("C_base", 1, 10_000, 100_000),
    "c_init_root": Option("C_init_root", 100, 0, 500),
    "c_base_root": Option("C_base_root", 1, 10_000, 100_000),
    "c_fpu_reduction": Option("C_fpu_reduction", 100, 0, 100),
    "c_fpu_reduction_root": Option("C_fpu_reduction_root", 100, 0, 100),  # no flag has this one
    "random": Option("Random_Ply", 1, 0, 1000),
    "random_temperature": Option("Random_Temperature", 1000, 0, 100_000),
    "random_temperature_drop": Option("Random_Temperature_Drop", 1000, 0, 100_000),
    "random_cutoff": Option("Random_Cutoff", 1000, 0, 1000),
    "random_cutoff_drop": Option("Random_Cutoff_Drop", 1000, 0, 1000),
}
# By default it tries 256 playouts before it looks at Const_Playout, keeps its tree, looks for long
# mates and resigns. Our players do none of that.
FIXED = {
    "UCT_Threads": 1,
    "DNN_Batch_Size": 1,
    "ReuseSubtree": "false",
    "Mate_Root_Search": 0,
    "Resign_Threshold": 0,
}


def usi_options(flags: Mapping[str, Any], opening_plies: int) -> tuple[dict[str, Any], list[str]]:
    """With notes on what does not carry over. Its games start after `opening_plies`."""
    values, options = dict(flags), dict[str, Any](FIXED)
    if values["random"]:
        # The engine counts plies from the game's first move, and drops once every two.
        values["random"] += opening_plies
        for name in ("random_temperature", "random_cutoff"):
            values[name] += opening_plies // 2 * values[f"{name}_drop"]
    notes = [
        f"The USI engine has no option for --{name}."
        for name in ("root_noise", "random2")
        if values[name]
    ]
    for flag, (name, multiplier, low, high) in OPTIONS.items():
        if flag in values:
            wanted = round(values[flag] * multiplier)
            options[name] = min(max(wanted, low), high)
            if options[name] != wanted:
                notes.append(f"{name} would be {wanted}, but the USI engine takes {low} to {high}.")
    return options, notes
