"""A run that is extended is judged again, and each such look is a new chance to be wrong."""

FIRST_ALPHA = 0.05
LATER_ALPHA = 0.03  # shared among all later looks, however many there are


def alpha_at(look: int) -> float:
    """The chance that the interval of this look, counted from 1, misses the truth."""
    return FIRST_ALPHA if look == 1 else LATER_ALPHA / (look * (look - 1))
