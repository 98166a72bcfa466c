"""Small runs that release 0.1.0 made, with their MLflow store. Every release must open them.

The archive holds the store as SQL, and `{folder}` wherever a file named the folder it lay in.
"""

import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

ARCHIVE = Path(__file__).with_name("data") / "runs-0.1.0.tar.xz"
SHOGI = "all.search.simulations=4 max_plies=24 workers=1 device=cpu"
FP32 = f"{SHOGI} precision=fp32"
HEX = "board_size=5 all.search.simulations=4 workers=1 device=cpu precision=fp32"
TINY = "model.blocks=1 model.channels=8"
SWEEP = "games=4 confirm_games=8 probes=16 variety_plies=8"
FINISHED = {
    "match": f"match greedy alphazero games=8 {FP32} max_plies=320",
    "bf16": f"match katago dlshogi games=4 {SHOGI}",
    "sweep": f"sweep temperature trials=9 {SWEEP} {FP32}",
    "learning": f"sweep hex-learning trials=2 {SWEEP} confirm_seeds=2 selfplay.games=8 "
    f"{TINY} {HEX}",
    "tournament": f"tournament raw mcs puct games=4 {FP32}",
    "selfplay": f"selfplay alphazero --out games.hcpe3 games=4 {FP32}",
    "network": "train hex iterations=2 train.schedule=constant selfplay.games=8 rating.games=2 "
    f"rating.final_games=4 {TINY} {HEX}",
    "weights": "train tdleaf iterations=1 train.schedule=constant selfplay.games=8 rating.games=2 "
    "rating.final_games=2 max_plies=40 workers=1 device=cpu precision=fp32",
}
KILLED = {
    "match": f"match greedy alphazero games=40 seed=1 {FP32} max_plies=120",
    "sweep": f"sweep noise trials=12 {SWEEP} {FP32}",
    "selfplay": f"selfplay katago --out killed.hcpe3 games=40 {FP32} max_plies=120",
}
# Their identities left out files that the players read.
UNTRUSTED = {
    "engine": f"match v1/engine.yaml raw games=2 {FP32.partition(' ')[2]}",
    "external data": f"match greedy alphazero games=2 all.network=split.onnx {FP32}",
}


def unpack():
    """Into the current folder."""
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(filter="data")
    here = Path.cwd()
    for path in [*here.rglob("*.json"), *here.rglob("*.yaml"), here / "mlflow.sql"]:
        text = path.read_text("utf-8").replace("file://{folder}", here.as_uri())
        path.write_text(text.replace("{folder}", here.as_posix()), "utf-8")
    for journal in here.rglob("journal.jsonl"):
        journal.touch()  # the archive holds no dates
    with closing(sqlite3.connect("mlflow.db")) as store:
        store.executescript(Path("mlflow.sql").read_text("utf-8"))
