"""Data files as a shuffled stream of batches, in memory that does not grow with the files."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from explore.learning.data.files import DataFile
from explore.learning.data.samples import Batch, Chunk, Samples

# One chunk in 50 is held out from the start of each file, up to 32 of them.
HELD_OUT = slice(49, 32 * 50, 50)
MOST_HELD_OUT = 64
Read = Callable[[Sequence[Chunk]], Samples]


class Dataset:
    def __init__(self, files: Iterable[DataFile], tested: Sequence[DataFile] = ()) -> None:
        """A little of each file in `tested` is held out from training."""
        self._files = [*tested, *files]
        self.held_out: list[Chunk] = []
        rows = []
        for number, file in enumerate(self._files):
            chunks = np.flatnonzero(file.positions)
            if file in tested:
                self.held_out += [(file, chunk) for chunk in chunks[HELD_OUT].tolist()]
                chunks = np.delete(chunks, HELD_OUT)
            rows.append(np.stack([np.full_like(chunks, number), chunks, file.positions[chunks]], 1))
        self._chunks = np.concatenate(rows)
        self.held_out = self.held_out[-MOST_HELD_OUT:]
        self.positions = int(self._chunks[:, 2].sum())

    def stretch(self, start: float, end: float, seed: int) -> np.ndarray:
        """The chunks between two points in an endless run of epochs, each in its own order."""
        count = len(self._chunks)
        first = int(start * count)
        last = max(first + 1, int(end * count))
        epochs = range(first // count, -(-last // count))
        order = np.concatenate(
            [np.random.default_rng([seed, n]).permutation(count) for n in epochs]
        )
        return self._chunks[order[first % count :][: last - first]]

    def batches(
        self, chunks: np.ndarray, shuffle: int, read: Read, seed: int, read_ahead: bool
    ) -> Iterator[Batch]:
        """About `shuffle` positions are in memory at a time; twice that if it reads ahead."""
        rng = np.random.default_rng(seed)
        groups = np.array_split(chunks, min(len(chunks), math.ceil(chunks[:, 2].sum() / shuffle)))

        def load(group: np.ndarray) -> Samples:
            return read([(self._files[number], chunk) for number, chunk, _ in group.tolist()])

        if not read_ahead:
            for group in groups:
                yield from load(group).batches(rng)
            return
        with ThreadPoolExecutor(1) as reader:
            coming = reader.submit(load, groups[0])
            for group in groups[1:]:
                samples, coming = coming.result(), reader.submit(load, group)
                yield from samples.batches(rng)
            yield from coming.result().batches(rng)
