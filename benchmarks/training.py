"""Training against the bare forward-backward rate, and its memory.

The bare rate is the same network on one batch that is already in memory: forward and backward,
with no reading, loss or optimizer.

`python benchmarks/training.py OTHER_CHECKOUT` instead compares whole runs of `explore train`.
"""

import argparse
import contextlib
import copy
import json
import multiprocessing
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import torch
from harness import empty_folder, held_to, show
from scipy import stats

from explore import api
from explore.games.shogi.rules import Shogi
from explore.learning.data.dataset import Dataset
from explore.learning.data.files import DataFile
from explore.learning.settings import TrainSettings
from explore.learning.trainer import Trainer
from explore.networks.device import DTYPES, resolve
from explore.networks.graph.resnet import new_resnet

GAME = Shogi()
(DEVICE, *_), PRECISION = resolve("auto", "auto")
HERE = Path(__file__).resolve().parents[1]
HEX = {
    "game": "hex",
    "board_size": 7,
    "iterations": 8,
    "window": 2,
    "expert": "alphazero",
    "expert.temperature.plies": 10,
    "selfplay.games": 384,
    "train": {"epochs": 2, "batch_size": 128, "learning_rate": 0.005},
}
SHOGI = {
    "start": "reference",
    "iterations": 6,
    "window": 2,
    "max_plies": 200,
    "selfplay.games": 256,
    "selfplay.openings": "sampled",
    "train": {"epochs": 1, "learning_rate": 0.002},
}
GUMBEL = {
    "expert": "greedy",
    "expert.search.algorithm": "gumbel",
    "expert.search.simulations": 8,
    "expert.search.considered_moves": 4,
    "expert.search.c_scale": 0.3,
}
RECIPES = {"hex": HEX, "gumbel": SHOGI | GUMBEL, "shogi": SHOGI}
UNRATED = {"rating.games": 0, "rating.final_games": 2}
SMALL_HEX = HEX | UNRATED | {"board_size": 5, "iterations": 3, "selfplay.games": 128}


def trainer_for(blocks, channels, data, positions, **settings):
    settings = TrainSettings(epochs=positions / data.positions, **settings)
    return Trainer(GAME, new_resnet(GAME.shape, blocks, channels, 0), settings, DEVICE, PRECISION)


def bare_rate(trainer, data, seconds=2):
    batch = next(trainer.read(data.held_out[:1]).batches(None))
    inputs = [torch.from_numpy(x).to(DEVICE) for x in batch[:2]]

    def once():
        with torch.autocast(torch.device(DEVICE).type, DTYPES[PRECISION], PRECISION != "fp32"):
            logits, values = trainer.model(*inputs)
        torch.autograd.backward([logits, values], [logits.detach(), values.detach()])
        trainer.model.zero_grad()
        return values[0].item()  # waits for a GPU

    once()
    start, calls = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < seconds:
        once()
        calls += 1
    return calls * len(batch.values) / elapsed


def speed(path):
    data = Dataset([], tested=[DataFile(path, GAME)])
    # Validation has a fixed size, so it would take most of so short a run.
    (unvalidated := copy.copy(data)).held_out = []
    for blocks, channels, positions in ((3, 32, 80_000), (3, 48, 50_000), (10, 192, 3000)):
        trainer = trainer_for(blocks, channels, data, positions)
        before, start = bare_rate(trainer, data), time.perf_counter()
        rate = trainer.fit(unvalidated, 0, 1, 0)["positions"] / (time.perf_counter() - start)
        bare = (before + bare_rate(trainer, data)) / 2
        figure = f"{rate / bare:.0%}: {rate:,.0f} positions/s, bare {bare:,.0f}/s"
        show(f"{blocks}×{channels}, {PRECISION}", figure, "80% or more")
    for case in ("reading alone, on one core", "reading what is kept in memory"):
        start, samples = time.process_time(), trainer.read(data.held_out, keep=True)
        count = sum(len(batch.values) for batch in samples.batches(np.random.default_rng(0)))
        show(case, f"{count / (time.process_time() - start):,.0f}/s")


def peak_memory(path):
    """Indexes the whole file, then deals two full shuffle buffers from all over it."""
    data = Dataset([], tested=[DataFile(path, GAME)])
    trainer, shuffle = trainer_for(1, 8, data, 1), TrainSettings().shuffle
    chunks = data.stretch(0, 1.98 * shuffle / data.positions, 0)
    process, most = psutil.Process(), 0
    for number, batch in enumerate(data.batches(chunks, shuffle, trainer.read, 0, False)):
        if number % 100 == 0:
            trainer.step(batch, 0)
            most = max(most, process.memory_info().rss)
    return data.positions, most / 1e9


def memory(path):
    with tempfile.TemporaryDirectory() as folder:
        larger = Path(folder) / path.name
        with larger.open("wb") as out:
            for _ in range(10):
                with path.open("rb") as source:
                    shutil.copyfileobj(source, out)
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            for positions, gigabytes in pool.map(peak_memory, [path, larger], 1):
                show(f"{positions:,} positions", f"{gigabytes:.2f} GB at most", "flat")


def training(_):
    with empty_folder() as folder:
        # One simulation gives records as short as an engine's. Copies make up the size.
        words = "network=reference", "search.simulations=1"
        result = api.selfplay("alphazero", *words, out="part.hcpe3", games=1000)
        copies = -(-600_000 // result["positions"])
        (path := folder / "data.hcpe3").write_bytes(Path("part.hcpe3").read_bytes() * copies)
        speed(path)
        memory(path)


def train_with(checkout, recipe):
    """In a new folder. Gives the result, all processes' CPU seconds, and a worker's most bytes."""
    folder = Path(tempfile.mkdtemp(dir=Path.cwd()))
    (folder / "recipe.yaml").write_text(json.dumps(recipe))
    command = [sys.executable, "-m", "explore", "train", "recipe.yaml", "--json"]
    variables, seconds, most = os.environ | {"PYTHONPATH": str(checkout)}, {}, 0
    with (folder / "out").open("w") as out, (folder / "log").open("w") as log:
        run = psutil.Popen(command, cwd=folder, env=variables, stdout=out, stderr=log)
    while run.poll() is None:
        with contextlib.suppress(psutil.Error):  # one has just ended
            workers = run.children()
            seconds |= {x.pid: sum(x.cpu_times()[:2]) for x in [run, *workers]}
            most = max([most, *(x.memory_info().rss for x in workers)])
        time.sleep(0.1)
    if run.returncode:
        raise SystemExit((folder / "log").read_text())
    return json.loads((folder / "out").read_text()), sum(seconds.values()), most


def compare_time(other, name, iterations):
    """A shortened run also has a shorter final rating, in proportion."""
    recipe = RECIPES[name]
    if iterations:
        final_games = 2 * (200 * iterations // recipe["iterations"])
        recipe = recipe | {"iterations": iterations, "rating.final_games": final_games}
    tiny = recipe | UNRATED | {"iterations": 1, "selfplay.games": 2}
    for checkout in (other, HERE):  # so that no kernel is compiled in a timed run
        train_with(checkout, tiny)
    (theirs, before, _), (ours, now, most) = (train_with(x, recipe) for x in (other, HERE))
    show(f"{name}: CPU time", f"{now / before:.2f}: {now:.0f} s, and {before:.0f} s", "2/3 or less")
    show(f"{name}: a worker's memory", f"{most / 1e9:.2f} GB", "under 1.5 GB")
    show(f"{name}: Elo over the start", f"{ours['elo']:+.0f}, and {theirs['elo']:+.0f}")


def compare_learning(other, seeds):
    gains = []
    for seed in range(seeds):
        ours, theirs = (train_with(x, SMALL_HEX | {"seed": seed})[0] for x in (HERE, other))
        keys = {"a.network": ours["network"], "b.network": theirs["network"], "precision": "fp32"}
        gains.append(api.match("greedy", "greedy", "game=hex", "board_size=5", **keys)["elo"])
        show(f"5×5 Hex, seed {seed}: Elo over the other's network", f"{gains[-1]:+.0f}")
    low, high = stats.ttest_1samp(gains, 0).confidence_interval()
    show("the mean, with its 95% interval", f"{np.mean(gains):+.0f} ({low:+.0f} to {high:+.0f})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Compares `explore train` with another version's.")
    parser.add_argument("checkout", type=Path, help="the folder of the other version")
    parser.add_argument("--recipes", nargs="*", default=[*RECIPES], choices=RECIPES)
    parser.add_argument("--iterations", type=int, help="shortens each recipe")
    parser.add_argument("--seeds", type=int, default=8, help="pairs of networks that meet, or 0")
    parser.add_argument("--cores", type=int, default=1)
    arguments = parser.parse_args()
    other = arguments.checkout.resolve()
    with empty_folder(), held_to(arguments.cores):
        for name in arguments.recipes:
            compare_time(other, name, arguments.iterations)
        if arguments.seeds:
            compare_learning(other, arguments.seeds)
