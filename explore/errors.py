"""The failures that users are told about in one message, without a traceback."""

import difflib
import errno
import re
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


def is_disk_full(error: BaseException | None) -> bool:
    """Libraries wrap the system's error in their own, or only quote it."""
    if error is None:
        return False
    quoted = re.search("No space left on device|Disk quota exceeded|disk is full", str(error))
    full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    return bool(full or quoted) or is_disk_full(error.__context__)
