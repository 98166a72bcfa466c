"""Training against the bare forward-backward rate, its memory, and self-play against a match.

The bare rate is the same network on one batch that is already in memory: forward and backward,
with no reading, loss or optimizer. Give it an hcpe or hcpe3 file of 300,000 positions or more.
"""

import argparse
import contextlib
import multiprocessing
import shutil
import tempfile
import time
from pathlib import Path

import psutil
import torch

from explore import api
from explore.config.training import TrainSettings
from explore.games.shogi import Shogi
from explore.learning.datafiles import DataFile
from explore.learning.dataset import Dataset
from explore.learning.trainer import Trainer
from explore.networks.device import DTYPES, resolve
from explore.networks.resnet import new_resnet

GAME = Shogi()
(DEVICE, *_), PRECISION = resolve("auto", "auto")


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
    for blocks, channels, positions in ((3, 32, 80_000), (3, 48, 50_000), (10, 192, 3000)):
        trainer = trainer_for(blocks, channels, data, positions)
        before, start = bare_rate(trainer, data), time.perf_counter()
        rate = trainer.fit(data, 0, 1, 0)["positions"] / (time.perf_counter() - start)
        bare = (before + bare_rate(trainer, data)) / 2
        print(
            f"{blocks}×{channels} {PRECISION}: {rate:.0f}/s, bare {bare:.0f}/s, {rate / bare:.0%}"
        )
    start = time.perf_counter()
    count = len(trainer.read(data.held_out))
    print(f"Reading alone, on one core: {count / (time.perf_counter() - start):.0f}/s")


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
                print(f"{positions:,} positions: {gigabytes:.2f} GB at most")


def selfplay_against_match():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        # Nobody resigns at 0, but it makes a match spend every simulation, as self-play does.
        for name, run in {
            "self-play": lambda: api.selfplay("alphazero", out="games.hcpe3", games=256),
            "match, every simulation": lambda: api.match(
                "alphazero", "alphazero", "resign.threshold=0", games=256
            ),
            "match": lambda: api.match("alphazero", "alphazero", games=256),
        }.items():
            result = run()
            print(f"{name}: {result['plies'] / result['play_seconds']:.0f} moves/s", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data_path = parser.parse_args().data
    speed(data_path)
    memory(data_path)
    selfplay_against_match()
