"""A player in dlshogi's terms: for `explore export dlshogi`, and for the end of a sweep."""

from dataclasses import dataclass, field, replace
from pathlib import PureWindowsPath
from typing import Any

from explore.config.dlshogi.flags import FIXED_SETTINGS, FLAG_OF_KEY, FLAGS
from explore.config.dlshogi.selfplay import SelfplayCommand, flag_text, label, read_command
from explore.config.dlshogi.usi import usi_options
from explore.config.players import PLAYER_KEYS, all_settings, effective_settings
from explore.errors import InputError
from explore.search.player import Player
from explore.search.temperature import DLSHOGI_MIN_TEMPERATURE

EXAMPLE = "selfplay model.onnx roots.hcp out.hcpe3 1000000 800 0 128"
MATE_NOTE = (
    "dlshogi's mate search at leaves is set when it is built: 3 plies in self-play by its "
    "Makefile, 7 by Visual Studio, and 5 in its USI engine."
)


@dataclass
class Translation:
    flags: dict[str, Any] = field(default_factory=dict)
    left_over: dict[str, Any] = field(default_factory=dict)  # by our keys
    notes: list[str] = field(default_factory=list)


def dlshogi_settings(
    player: Player, opening_plies: int = 0, new_network: bool = False
) -> dict[str, Any]:
    """`opening_plies` precede the USI engine's games. A `new_network` replaces an imported one."""
    if player.is_engine:
        raise InputError(f"{player.name} is an external engine, so it has no settings for dlshogi.")
    if player.weights:
        raise InputError(f"{player.name} is an alpha-beta player, and dlshogi has no such search.")
    found, network = _translated(player), player.network
    command, changes = _command(player, found.flags)
    root = {"c_fpu_reduction_root": player.search.fpu_reduction_root}
    options, usi_notes = usi_options(found.flags | root, opening_plies)
    if player.algorithm.like_dlshogi and player.search.stopping != "engine":
        usi_notes.append("To play as the USI engine does, add search.stopping=engine.")
    notes, model = found.notes, command.given["modelfile"]
    if not player.selfplay_command:
        notes.append("The command's file names, positions, GPU and batch size are examples.")
    if network.form != "onnx":
        notes.append("dlshogi plays from ONNX, so convert the network with `explore export onnx`.")
    else:
        options["DNN_Model"] = str(network.path)
        if new_network or not player.selfplay_command:
            command = replace(command, given={**command.given, "modelfile": str(network.path)})
        elif PureWindowsPath(model).name != network.path.name:
            notes.append(f"The command keeps its {model}, but this player has {network.name}.")
    return {
        "selfplay_command": command.words(),
        "changes": changes,
        "selfplay_flags": found.flags,
        "usi_options": options,
        "left_over": found.left_over,
        "notes": [*notes, *usi_notes, MATE_NOTE],
    }


def _command(player: Player, flags: dict[str, Any]) -> tuple[SelfplayCommand, list[str]]:
    """With its changes from an imported one, in which all else stays as it was written."""
    if not player.selfplay_command:
        return read_command(EXAMPLE).with_values(flags), []
    old = read_command(player.selfplay_command)
    new = {name: x for name, x in flags.items() if FLAGS[name].to_setting(x) != old.setting(name)}
    changes = [
        f"{label(name)} {flag_text(value)} (was {flag_text(old.value(name))})"
        for name, value in new.items()
    ]
    return old.with_values(new), changes


def _translated(player: Player) -> Translation:
    found = Translation()
    for add in (_add_search, _add_noise, _add_random_moves):
        add(player, found)
    found.flags["threshold"] = float(flag_text(1 - 2 * player.training.resign_below))
    return found


def _add_search(player: Player, found: Translation) -> None:
    values, read = all_settings(player), effective_settings(player)
    for key, value in values.items():
        if not key.startswith("search."):
            continue
        if key in FLAG_OF_KEY:
            below_root = values[key.removesuffix("_root")]
            found.flags[FLAG_OF_KEY[key]] = below_root if value is None else value
        elif key in read and value not in (PLAYER_KEYS[key].default, FIXED_SETTINGS.get(key)):
            found.left_over[key] = value
    for key in ("search.fpu_reduction_root", "search.stopping"):
        if value := found.left_over.pop(key, None):
            found.notes.append(f"Only dlshogi's USI engine has {key}={value}.")
    if not player.algorithm.like_dlshogi:
        found.notes.append(
            "dlshogi's search has other rules: the same fpu_reduction lowers an unvisited move "
            "more, it stops early, and it extends close searches. For values that suit dlshogi, "
            "tune with search.algorithm=dlshogi."
        )


def _add_noise(player: Player, found: Translation) -> None:
    noise = player.noise
    if noise.kind != "dlshogi":
        found.left_over |= _section(player, "noise") if noise.active else {}
    exact = 1000 * noise.probability if noise.kind == "dlshogi" else 0
    found.flags["root_noise"] = round(exact)
    if abs(round(exact) - exact) > 1e-6:
        found.notes.append(f"root_noise is whole thousandths, so {noise.probability} is rounded.")


def _add_random_moves(player: Player, found: Translation) -> None:
    temperature = player.temperature
    own = temperature.schedule == "dlshogi"
    like_own = temperature.schedule == "step" and temperature.start >= DLSHOGI_MIN_TEMPERATURE
    found.flags |= {"random": 0, "random2": temperature.random2 if own else 0.0}
    if not (temperature.plies and (own or like_own)):
        found.left_over |= _section(player, "temperature") if temperature.active and not own else {}
        return
    if not own and temperature.end:
        found.left_over["temperature.end"] = temperature.end
    cuts = temperature.value_cutoff is not None
    if cuts and not own:
        found.notes.append(
            "dlshogi's cutoff also drops every move with fewer visits than one that it cuts."
        )
    found.flags |= {
        "random": temperature.plies,
        "random_temperature": temperature.start,
        "random_temperature_drop": temperature.drop if own else 0.0,
        "random_cutoff": temperature.value_cutoff if cuts else 1.0,
        "random_cutoff_drop": temperature.cutoff_drop if own and cuts else 0.0,
        "train_random": not own or player.training.random_plies == "keep",
    }


def _section(player: Player, section: str) -> dict[str, Any]:
    settings = effective_settings(player).items()
    return {key: x for key, x in settings if key.startswith(f"{section}.") and x is not None}
