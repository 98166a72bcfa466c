"""A search's policy target, as the candidates of an hcpe3 record."""

import numpy as np
from numpy.typing import NDArray

from explore.games.protocol import CODE_MASK
from explore.jit import kernel
from explore.search.temperature import SearchResult, sharpened

MOST_VISITS = 0xFFFF
# What a target that is not whole visits adds up to. Moves with under 1 in 20,000 drop out.
SHARES = 10_000


def candidates_of(result: SearchResult, temperature: float) -> bytes:
    """Moves and their counts, the largest count first. The top move is the first of equals."""
    table = np.empty((len(result.moves), 2), np.uint16)
    kept = _fill(table, result.moves, result.targets, result.top, float(temperature))
    return table[:kept].tobytes()


@kernel
def _fill(table: NDArray, moves: NDArray, targets: NDArray, top: int, temperature: float) -> int:
    whole = temperature == 1 and 1 < targets[top] <= MOST_VISITS
    shares, kept = sharpened(targets, temperature, top), 0
    for index in range(len(moves)):
        count = targets[index] if whole else np.rint(SHARES * shares[index])
        if count:
            place, kept = kept, kept + 1
            while place and table[place - 1, 1] < count + (index == top):
                table[place, 0], table[place, 1] = table[place - 1, 0], table[place - 1, 1]
                place -= 1
            table[place, 0], table[place, 1] = np.int64(moves[index]) & CODE_MASK, count
    return kept
