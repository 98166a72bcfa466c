"""What a repetition is worth, for the referee and the tree search alike."""

from typing import Any

from explore.jit import kernel

DRAW = 0.5


@kernel
def repetition_value(trail: Any, first: int, last: int) -> float:
    """For the mover, where `trail[last]` repeats `trail[first]`: whoever always checked loses."""
    mover_checked = other_checked = 1
    for index in range(last, first, -2):
        mover_checked &= trail[index]
        other_checked &= trail[index - 1]
    return 1.0 if mover_checked else 0.0 if other_checked else DRAW
