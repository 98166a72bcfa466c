"""`explore export`: a network as ONNX, and a player or a run's player for dlshogi."""

import json
from pathlib import Path
from typing import Any

from explore.arena.folders import named_run
from explore.config.dlshogi.sweeps import at_full_size
from explore.config.dlshogi.translation import dlshogi_settings
from explore.config.overrides import Overrides, read_overrides
from explore.config.players import PLAYER_KEYS
from explore.config.runs import one_player
from explore.errors import InputError
from explore.records.shapes import has_shape


def export_onnx(name: str, out: Path, overrides: Overrides, planes: int | None = None) -> Path:
    """`planes` are those of the second input, if they should not be the network's own."""
    from explore.games.shogi.features import DLSHOGI, DLSHOGI_ENTERING_KING
    from explore.networks.formats.onnx_writer import widened, write_onnx  # torch is slow to import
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
    if planes is not None:
        if game.name != "shogi" or planes not in (DLSHOGI[1], DLSHOGI_ENTERING_KING[1]):
            raise InputError(f"--planes {planes}: it is 57 or 119, and only for shogi.")
        if planes < graph.scalars:
            raise InputError(
                f"--planes {planes}: {network.path} reads all of its {graph.scalars} planes. "
                "Build dlshogi with NYUGYOKU_FEATURES."
            )
        graph = widened(graph, planes)
    return write_onnx(graph, policy_size, out)


def export_dlshogi(
    name: str, overrides: Overrides, opening_plies: int = 0, role: str | None = None
) -> dict[str, Any]:
    """`name` is a player, or a run's folder or id. `role` picks one of the run's players."""
    given = {entry.key.removeprefix("all.") for entry in read_overrides(overrides)}
    notes: list[str] = []
    if folder := named_run(name):
        stored = _settings_of(folder)
        if (advised := folder / "recommended.yaml").is_file() and not role:
            player = one_player(str(advised), overrides)[0]
            player, notes = at_full_size(player, {*given, *(stored.get("params") or ())})
        else:
            player = one_player("greedy", [_player_in(folder, stored, role), *overrides])[0]
    elif role:
        raise InputError(f"--player {role}: {name} is not a run.")
    else:
        player = one_player(name, overrides)[0]
    found = dlshogi_settings(player, opening_plies, new_network="network" in given)
    return found | {"notes": [*notes, *found["notes"]]}


def _settings_of(folder: Path) -> dict[str, Any]:
    try:
        stored = json.loads((folder / "settings.json").read_bytes())
    except (OSError, ValueError):
        raise InputError(
            f"{folder} has no result yet. Run its command again to finish it."
        ) from None
    if not has_shape(stored, {"params": (dict, None)}):
        raise InputError(f"{folder / 'settings.json'} is damaged. Run its command again.")
    if stored.get("game", "shogi") != "shogi":
        raise InputError(f"{folder} played {stored['game']}, and dlshogi plays shogi.")
    return stored


def _player_in(folder: Path, stored: dict[str, Any], role: str | None) -> dict[str, Any]:
    """A training run stands for its expert, and each side of a race does too."""
    players = {}
    for name, values in stored.items():
        if isinstance(values, dict) and name not in ("student", "opponent"):
            keys = {key.removeprefix("expert."): value for key, value in values.items()}
            if "search.algorithm" in keys and name != "params":
                players[name] = {key: keys[key] for key in PLAYER_KEYS if keys.get(key) is not None}
    if role not in players and (role or len(players) != 1):
        raise InputError(f"choose a player of {folder}, with --player {' or '.join(players)}.")
    settings = players[role or next(iter(players))]
    if settings.get("network") == "from training":
        settings["network"] = str(folder / "network.onnx")
    return settings
