"""The failures that users are told about in one message, without a traceback."""

import difflib
import errno
import re
from collections.abc import Iterable

CLOSE = 0.7  # of difflib's ratio
ACCESS_DENIED, SHARING_VIOLATION = 5, 32  # Windows's error codes


class InputError(Exception):
    """Something the user gave is wrong. Raised before any game is played."""


class RunError(Exception):
    """A run cannot go on. What it has finished is in its journal."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest known word, or else all of them."""
    options = sorted(known)
    for option in difflib.get_close_matches(word, options, cutoff=CLOSE):
        # Two keys are not alike just because they share a section.
        if difflib.get_close_matches(_last_part(word), [_last_part(option)], cutoff=CLOSE):
            return f"Did you mean {option}?"
    return f"Choose from: {', '.join(options)}."


def _last_part(key: str) -> str:
    return key.rpartition(".")[2]


def may_be_open_elsewhere(error: BaseException) -> bool:
    """Windows does not replace, rename or delete a file that a program has open."""
    return getattr(error, "winerror", None) in (ACCESS_DENIED, SHARING_VIOLATION)


def is_disk_full(error: BaseException | None) -> bool:
    """Libraries wrap the system's error in their own, or only quote it."""
    if error is None:
        return False
    quoted = re.search("No space left on device|Disk quota exceeded|disk is full", str(error))
    full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    return bool(full or quoted) or is_disk_full(error.__context__)
