"""The failures that users are told about in one message, without a traceback."""

import difflib
from collections.abc import Iterable


class InputError(Exception):
    """Something the user gave is wrong. Raised before any game is played."""


class RunError(Exception):
    """A run cannot go on. What it has finished is in its journal."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest known word, or else all of them."""
    options = sorted(known)
    nearest = difflib.get_close_matches(word, options, n=1, cutoff=0.7)
    return f"Did you mean {nearest[0]}?" if nearest else f"Choose from: {', '.join(options)}."
