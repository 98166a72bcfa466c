"""Stops every command at random moments, and checks that it then ends as an unbroken run does.

python tests/kills.py KILLS
"""

import json
import random
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from servers import is_gone, wait_until

COMMON = "precision=fp32 device=cpu max_plies=60 --json"
SMALL = "all.search.simulations=8 all.network=reference"
COMMANDS = {
    "match": f"match greedy alphazero games=600 {SMALL}",
    "sweep": f"sweep temperature trials=12 games=24 confirm_games=64 probes=64 {SMALL}",
    "tournament": f"tournament greedy alphazero katago games=160 {SMALL}",
    "selfplay": f"selfplay alphazero --out games.hcpe3 seed=0 games=400 {SMALL}",
    "train": "train hex board_size=5 iterations=3 selfplay.games=300 all.search.simulations=8",
    "train tdleaf": "train tdleaf iterations=2 selfplay.games=40 rating.games=4 "
    "rating.final_games=8",
    "race": "race hex hex a.train.learning_rate=0.001 board_size=5 iterations=2 seeds=2 games=8 "
    "halvings=0 selfplay.games=60 model.blocks=1 model.channels=8 all.search.simulations=8",
}
# On Windows, SIGTERM kills, and Ctrl-C needs a console.
SIGNALS = ["SIGTERM"] if psutil.WINDOWS else ["SIGKILL", "SIGKILL", "SIGTERM", "SIGINT"]


def start(command, folder, by_id=False):
    """`by_id` uses `explore runs resume`, if the run has come far enough for that."""
    words = [sys.executable, "-m", "explore", *command.split(), *COMMON.split()]
    words += [] if "workers=" in command else ["workers=2"]
    if by_id and (stored := [*Path(folder).glob("explore-runs/*/run.json")]):
        words[3:] = "runs", "resume", stored[0].parent.name, "--json"
    return psutil.Popen(words, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def finish(command, folder, by_id=False):
    """Its games, once its store and journal are seen to be in order."""
    process = start(command, folder, by_id)
    out, errors = process.communicate()
    assert process.returncode == 0, errors.decode()
    records = Path(json.loads(out)["records"])
    entries = map(json.loads, records.with_name("journal.jsonl").read_bytes().splitlines())
    pairs = [(entry["match"], entry["pair"]) for entry in entries if "games" in entry]
    assert len(pairs) == len(set(pairs))
    store = sqlite3.connect(folder / "mlflow.db")
    statuses = [status for (status,) in store.execute("SELECT status FROM runs")]
    store.close()
    assert set(statuses) == {"FINISHED"}
    data = [path.read_bytes() for path in folder.glob("*.hcpe3")]
    return records.read_bytes(), sorted(pairs), data, len(statuses)


def stop(command, folder, seconds, how):
    """Returns whether it was still running."""
    process = start(command, folder)
    time.sleep(seconds)
    if process.poll() is not None:
        return False
    children = process.children(recursive=True)
    process.send_signal(how)
    errors = process.communicate(timeout=60)[1].decode()
    assert process.returncode in (0, 130, how if psutil.WINDOWS else -how), errors
    wait_until(lambda: all(map(is_gone, children)), 30)
    return process.returncode != 0


def survive(command, kills, seed):
    """Three kills to a folder. Returns the seconds that an unbroken run takes."""
    rng = random.Random(seed)
    with tempfile.TemporaryDirectory() as folder:
        started = time.monotonic()
        expected = finish(command, Path(folder))
        seconds = time.monotonic() - started
    while kills > 0:
        with tempfile.TemporaryDirectory() as folder:
            for _ in range(min(3, kills)):
                moment, how = rng.uniform(0, 0.9 * seconds), signal.Signals[rng.choice(SIGNALS)]
                kills -= stop(command, folder, moment, how)
            assert finish(command, Path(folder), by_id=rng.random() < 0.5) == expected
    return seconds


if __name__ == "__main__":
    each = -(-int(sys.argv[1]) // len(COMMANDS))
    for number, (name, words) in enumerate(COMMANDS.items()):
        took = survive(words, each, number)
        print(f"{name}: {each} kills of a {took:.0f} s run changed nothing", flush=True)
