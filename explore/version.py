"""Which code this is."""

import functools
import hashlib
from pathlib import Path

from explore import __version__


@functools.cache
def code_version() -> dict[str, str]:
    """The digest tells apart checkouts that share a version number, whatever their line ends."""
    sources = sorted(path.read_text("utf-8") for path in Path(__file__).parent.rglob("*.py"))
    return {"version": __version__, "sha256": hashlib.sha256("".join(sources).encode()).hexdigest()}
