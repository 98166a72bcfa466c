"""How much of the workers' time outside engines spend thinking, in a match against themselves."""

import argparse
import json
import tempfile
from pathlib import Path

from speed import play

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", nargs="*", default=["fairy-stockfish"])
    engine = {"command": parser.parse_args().command, "nodes": 2000}
    with tempfile.TemporaryDirectory() as folder:
        player = Path(folder, "engine.yaml")
        player.write_text(json.dumps({"engine": engine}))
        run = play("games=60", players=(str(player), str(player)))
    print(f"{run['moves']:.0f} moves/s; engines busy {run['engines']:.0%} of the time")
