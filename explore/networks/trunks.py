"""A bounded store of what networks feed their policy heads. The least recently used goes first."""

from typing import NamedTuple

import numpy as np

from explore.jit import kernel, mix

MAX_BYTES = 1 << 30
WAYS = 8
MIN_ROWS = 1024


class Trunks(NamedTuple):
    keys: np.ndarray
    last_used: np.ndarray  # with the clock at its end
    rows: np.ndarray  # square after square, each with its channels


def storage_for(precision: str) -> np.dtype:
    """numpy has no bf16, so its bits are kept as integers. Reading them is most of PGS's cost."""
    return np.dtype(np.uint16 if precision == "bf16" else np.float32)


def make_trunks(count: int, width: int, dtype: np.dtype) -> Trunks:
    count = max(MIN_ROWS, min(count, MAX_BYTES // (dtype.itemsize * width))) // WAYS * WAYS
    rows = np.zeros((count, width), dtype)
    return Trunks(np.zeros(count, np.int64), np.zeros(count + 1, np.int64), rows)


@kernel
def find_trunk(trunks: Trunks, key: int) -> int:
    """The key's row, or -1."""
    bucket = _bucket(trunks, key)
    for row in range(bucket, bucket + WAYS):
        if trunks.keys[row] == key:
            _touch(trunks, row)
            return row
    return -1


@kernel
def store_trunks(trunks: Trunks, keys: np.ndarray, outputs: np.ndarray) -> None:
    for index, key in enumerate(keys):
        row = find_trunk(trunks, key)
        if row < 0:
            bucket = _bucket(trunks, key)
            row = bucket + int(trunks.last_used[bucket : bucket + WAYS].argmin())
            trunks.keys[row] = key
            _touch(trunks, row)
            source, target = outputs[index], trunks.rows[row]
            for column in range(len(source)):  # which vectorises, unlike a slice's copy
                target[column] = source[column]


@kernel
def _bucket(trunks: Trunks, key: int) -> int:
    return mix(key, 0) % (len(trunks.keys) // WAYS) * WAYS


@kernel
def _touch(trunks: Trunks, row: int) -> None:
    trunks.last_used[-1] += 1
    trunks.last_used[row] = trunks.last_used[-1]
