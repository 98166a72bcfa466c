"""`explore export` for dlshogi: a network as ONNX, and settings in its names and units."""

from pathlib import Path
from typing import Any

from explore.config.overrides import Overrides
from explore.config.players import effective_settings
from explore.config.runs import one_player
from explore.errors import InputError
from explore.search.player import Player
from explore.search.settings import SearchSettings
from explore.search.temperature import DLSHOGI_MIN_TEMPERATURE

# The self-play flag, then the USI option with its multiplier and range; None where there is none.
KNOBS: list[tuple[str, str | None, tuple[str, int, int, int] | None]] = [
    ("simulations", "playout_num", ("Const_Playout", 1, 1, 2**31 - 1)),
    ("policy_temperature", "temperature", ("Softmax_Temperature", 100, 1, 500)),
    ("c_init", "c_init", ("C_init", 100, 0, 500)),
    ("c_base", "c_base", ("C_base", 1, 10_000, 100_000)),
    ("c_init_root", "c_init_root", ("C_init_root", 100, 0, 500)),
    ("c_base_root", "c_base_root", ("C_base_root", 1, 10_000, 100_000)),
    ("fpu_reduction", "c_fpu_reduction", ("C_fpu_reduction", 100, 0, 100)),
    ("fpu_reduction_root", None, ("C_fpu_reduction_root", 100, 0, 100)),
    ("root_noise", "root_noise", None),
    ("plies", "random", ("Random_Ply", 1, 0, 1000)),
    ("start", "random_temperature", ("Random_Temperature", 1000, 0, 100_000)),
    ("drop", "random_temperature_drop", ("Random_Temperature_Drop", 1000, 0, 100_000)),
    ("cutoff", "random_cutoff", ("Random_Cutoff", 1000, 0, 1000)),
    ("cutoff_drop", "random_cutoff_drop", ("Random_Cutoff_Drop", 1000, 0, 1000)),
]
ROOT_TEMPERATURES = ("root_policy_temperature", "root_policy_temperature_early")


def export_onnx(name: str, out: Path, overrides: Overrides) -> Path:
    from explore.networks.formats.onnx_writer import write_onnx  # torch is slow to import
    from explore.networks.loading import load_network, read_graph

    player, run, _ = one_player("greedy", [{"network": name}, *overrides], ("game", "board_size"))
    network, game = player.network, run.rules
    if out.exists():
        raise InputError(f"--out {out} exists. Choose another name, or delete it.")
    policy_size, graph = load_network(network, game, "cpu", "fp32").policy_size, read_graph(network)
    if game.name == "shogi" and graph.planes[0] != game.shape.planes:
        raise InputError(
            f"{network.path} takes python-dlshogi2's inputs, which dlshogi cannot give."
        )
    return write_onnx(graph, policy_size, out)


def dlshogi_settings(player: Player, opening_plies: int = 0) -> dict[str, Any]:
    """`opening_plies` have been played when the USI engine's games start."""
    if player.is_engine:
        raise InputError(f"{player.name} is an outside engine, whose settings are its own.")
    if player.weights:
        raise InputError(f"{player.name} is an alpha-beta player, which dlshogi has nothing like.")
    left_over: dict[str, Any] = {}
    notes: list[str] = []
    values = _search(player, left_over, notes) | _noise(player, left_over, notes)
    values |= _random_moves(player, left_over, notes)

    for_usi = dict(values)
    if values["plies"]:
        # Its USI engine counts plies from the game's first move, and drops once every two.
        for_usi["plies"] += opening_plies
        for_usi["start"] += opening_plies // 2 * values["drop"]
        for_usi["cutoff"] += opening_plies // 2 * values["cutoff_drop"]
    flags, options = {}, dict[str, Any](ReuseSubtree="false")
    if player.network.form == "onnx":
        options["DNN_Model"] = str(player.network.path)
    else:
        notes.append("dlshogi plays from ONNX, so convert the network with `explore export onnx`.")
    for name, flag, option in KNOBS:
        if name not in values:
            continue
        if flag:
            flags[flag] = values[name]
        if option:
            title, multiplier, low, high = option
            wanted = round(for_usi[name] * multiplier)
            options[title] = min(max(wanted, low), high)
            if options[title] != wanted:
                notes.append(
                    f"{title} would be {wanted}, but the USI engine takes {low} to {high}."
                )
        if values[name] and not (flag and option):
            notes.append(f"Only dlshogi's {'self-play' if flag else 'USI engine'} has {name}.")
    return {"usi_options": options, "selfplay_flags": flags, "left_over": left_over, "notes": notes}


def _search(player: Player, left_over: dict[str, Any], notes: list[str]) -> dict[str, Any]:
    search, usual = player.search, SearchSettings()
    for name in ("algorithm", "td_lambda", *ROOT_TEMPERATURES, "mate_depth"):
        if getattr(search, name) != getattr(usual, name):
            left_over[f"search.{name}"] = getattr(search, name)
    notes.append(
        "dlshogi's mate search at leaves is fixed: 7 plies in self-play, 5 in its USI engine."
    )
    values = {name: getattr(search, name) for name, _, _ in KNOBS if hasattr(search, name)}
    for name in ("c_init", "c_base"):
        if values[f"{name}_root"] is None:
            values[f"{name}_root"] = values[name]
    return values


def _noise(player: Player, left_over: dict[str, Any], notes: list[str]) -> dict[str, Any]:
    noise = player.noise
    if noise.kind != "dlshogi":
        left_over |= _section(player, "noise") if noise.active else {}
        return {"root_noise": 0}
    per_mille = round(1000 * noise.probability)
    if abs(per_mille - 1000 * noise.probability) > 1e-6:
        notes.append(f"root_noise is whole thousandths, so {noise.probability} is rounded.")
    return {"root_noise": per_mille}


def _random_moves(player: Player, left_over: dict[str, Any], notes: list[str]) -> dict[str, Any]:
    temperature = player.temperature
    own = temperature.schedule == "dlshogi"
    like_own = temperature.schedule == "step" and temperature.start >= DLSHOGI_MIN_TEMPERATURE
    if not (temperature.active and (own or like_own)):
        left_over |= _section(player, "temperature") if temperature.active else {}
        return {"plies": 0}
    if not own and temperature.end:
        left_over["temperature.end"] = temperature.end
    if not own and temperature.value_cutoff is not None:
        notes.append(
            "dlshogi's cutoff also drops every move with fewer visits than one that it cuts."
        )
    cuts = temperature.value_cutoff is not None
    return {
        "plies": temperature.plies,
        "start": temperature.start,
        "drop": temperature.drop if own else 0.0,
        "cutoff": temperature.value_cutoff if cuts else 1.0,
        "cutoff_drop": temperature.cutoff_drop if own and cuts else 0.0,
    }


def _section(player: Player, section: str) -> dict[str, Any]:
    settings = effective_settings(player).items()
    return {key: x for key, x in settings if key.startswith(f"{section}.") and x is not None}
