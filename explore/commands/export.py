"""`explore export onnx`. Games are exported by records/kifu.py, and settings by dlshogi.py."""

from pathlib import Path

from explore.config.overrides import Overrides
from explore.config.runs import one_player
from explore.errors import InputError
from explore.networks.formats.onnx_writer import write_onnx
from explore.networks.loading import load_network, read_graph


def export_onnx(name: str, out: Path, overrides: Overrides) -> Path:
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
