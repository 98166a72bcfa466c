"""Every benchmark of speed and memory, each figure beside its limit or baseline."""

import argparse
import importlib
from pathlib import Path

# Each part, and the module that has it.
PARTS = {
    "matches": "matches",
    "sweep": "matches",
    "peer": "matches",
    "forward": "forward",
    "searches": "searches",
    "pgs_memory": "searches",
    "alphabeta": "alphabeta",
    "start_up": "commands",
    "listing": "commands",
    "commands": "commands",
    "report": "commands",
    "training": "training",
    "gpu": "gpu",
    "device": "device",
    "coordinator": "scale",
    "memory": "scale",
    "long_sweep": "scale",
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"all, if none of: {', '.join(PARTS)}")
    parser.add_argument("--peer", default="fairy-stockfish", help="a USI engine's command")
    parser.add_argument("--peer-nodes", type=int, nargs="+", default=[2000])
    parser.add_argument(
        "--peer-option",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="NODES in a value stands for the nodes",
    )
    parser.add_argument("--network", help="for `gpu`, in place of a random 10×192")
    parser.add_argument("--trials", type=int, default=12, help="of the sweep in `device`")
    parser.add_argument("--case", nargs="+", default=[], help="of `matches`, such as 32 or avx2")
    parser.add_argument("--release", type=Path, help="its checkout, for the case `avx2`")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - PARTS.keys():
        parser.error(f"there is no part {', '.join(unknown)}")
    for part in arguments.parts or PARTS:
        print(part, flush=True)
        getattr(importlib.import_module(PARTS[part]), part)(arguments)
