"""Seeds derived from what is being played, never from when or where."""

import hashlib


def derive_seed(*parts: int | str | list[str]) -> int:
    """A 63-bit seed that depends on every part and on their order."""
    digest = hashlib.blake2b(repr(parts).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little") >> 1
