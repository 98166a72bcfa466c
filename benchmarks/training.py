"""Training against the bare forward-backward rate, and its memory.

The bare rate is the same network on one batch that is already in memory: forward and backward,
with no reading, loss or optimizer.
"""

import multiprocessing
import shutil
import tempfile
import time
from pathlib import Path

import psutil
import torch
from harness import empty_folder, show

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
        figure = f"{rate / bare:.0%}: {rate:,.0f} positions/s, bare {bare:,.0f}/s"
        show(f"{blocks}×{channels}, {PRECISION}", figure, "80% or more")
    start = time.perf_counter()
    count = len(trainer.read(data.held_out))
    show("reading alone, on one core", f"{count / (time.perf_counter() - start):,.0f}/s")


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
