"""A bounded store of network outputs that compiled code can read.

Legal moves and their logits fill a ring, so the oldest positions are overwritten first; one that
is still in use gets copied forward. Links record which position a move leads to, so a search can
walk through known positions without a board. Anything may be forgotten at any time.
"""

from typing import NamedTuple

import numpy as np

from explore.games.protocol import MAX_MOVES
from explore.jit import borrowing_kernel, kernel, mix

DEFAULT_BYTES = 384 << 20
WAYS = 4
NOT_ENDING = -1

ENTRY = np.dtype(
    [
        ("key", np.int64),
        ("offset", np.int64),  # of its moves, counted from the ring's first write
        ("value", np.float32),  # the mover's chance of winning
        ("move_count", np.int16),
        ("ends_in", np.int16),  # plies within which `value` comes true, or NOT_ENDING
    ],
    align=True,
)
SCORED_MOVE = np.dtype([("move", np.int32), ("logit", np.float32)], align=True)
LINK = np.dtype([("name", np.int64), ("key", np.int64)], align=True)


class Cache(NamedTuple):
    entries: np.ndarray
    ring: np.ndarray  # with MAX_MOVES of slack, so that no position's moves wrap around
    links: np.ndarray
    written: np.ndarray  # one number: the moves written so far


def make_cache(size_bytes: int = DEFAULT_BYTES) -> Cache:
    """It must hold a few batches, or searches would wait forever for answers that are gone."""
    buckets = 1 << (size_bytes // 2048).bit_length()
    entries = np.zeros(buckets * WAYS, ENTRY)
    links = np.zeros(buckets * WAYS * 2, LINK)
    moves = (size_bytes - entries.nbytes - links.nbytes) // SCORED_MOVE.itemsize
    # Starting a lap ahead makes the zeroed entries count as overwritten.
    written = np.array([moves + 1], np.int64)
    return Cache(entries, np.zeros(moves + MAX_MOVES, SCORED_MOVE), links, written)


@borrowing_kernel
def ring_start(cache: Cache, index: int) -> int:
    return cache.entries[index].offset % (len(cache.ring) - MAX_MOVES)


@borrowing_kernel
def find(cache: Cache, key: int) -> int:
    """The index of the key's entry, or -1."""
    bucket = _bucket(cache.entries, key)
    for index in range(bucket, bucket + WAYS):
        entry = cache.entries[index]
        if entry.key != key:
            continue
        age, capacity = cache.written[0] - entry.offset, len(cache.ring) - MAX_MOVES
        if age > capacity:
            return -1
        if age > capacity // 2:
            source = ring_start(cache, index)
            target = _claim_ring(cache, index)
            for step in range(entry.move_count):
                cache.ring[target + step] = cache.ring[source + step]
        return index
    return -1


@borrowing_kernel
def store(cache: Cache, key: int, value: float, move_count: int, ends_in: int) -> int:
    """Add an entry, and return where in the ring its moves belong."""
    bucket = oldest = _bucket(cache.entries, key)
    for index in range(bucket, bucket + WAYS):
        if cache.entries[index].key == key:
            oldest = index
            break
        if cache.entries[index].offset < cache.entries[oldest].offset:
            oldest = index
    entry = cache.entries[oldest]
    entry.key, entry.value, entry.move_count, entry.ends_in = key, value, move_count, ends_in
    return _claim_ring(cache, oldest)


@borrowing_kernel
def store_batch(
    cache: Cache,
    positions: np.ndarray,
    moves: np.ndarray,
    labels: np.ndarray,
    logits: np.ndarray,
    values: np.ndarray,
) -> bool:
    """Keep each row's legal logits. `positions` holds key, turn and move count, row after row.

    Returns whether every output was finite and every value a probability.
    """
    sound, first = True, 0
    label_mask = labels.shape[1] - 1
    for row in range(len(positions) // 3):
        key, turn, count = positions[3 * row], positions[3 * row + 1], positions[3 * row + 2]
        start = store(cache, key, values[row], count, NOT_ENDING)
        total = 0.0
        for step in range(count):
            scored = cache.ring[start + step]
            scored.move = moves[first + step]
            scored.logit = logits[row, labels[turn, scored.move & label_mask]]
            total += scored.logit
        sound = sound and np.isfinite(total) and 0 <= values[row] <= 1
        first += count
    return sound


@borrowing_kernel
def follow(links: np.ndarray, name: int) -> int:
    """The key of the position that a link leads to, or 0."""
    link = links[name & (len(links) - 1)]
    return link.key if link.name == name else 0


@kernel
def store_links(links: np.ndarray, names_and_keys: np.ndarray) -> None:
    """Where two share a place, the later stays."""
    for index in range(0, len(names_and_keys), 2):
        link = links[names_and_keys[index] & (len(links) - 1)]
        link.name, link.key = names_and_keys[index], names_and_keys[index + 1]


@borrowing_kernel
def _bucket(entries: np.ndarray, key: int) -> int:
    return mix(key, 0) & (len(entries) - WAYS)


@borrowing_kernel
def _claim_ring(cache: Cache, index: int) -> int:
    entry = cache.entries[index]
    entry.offset = cache.written[0]
    cache.written[0] += max(1, entry.move_count)
    return ring_start(cache, index)
