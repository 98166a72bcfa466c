"""Compilation of the numba kernels, and the integer mixing that they share."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

# numba compiles a kernel again for each literal that it is called with, unless these wrap it.
as_int = cast(Callable[[int], int], np.int64)
as_bool = cast(Callable[[bool], bool], np.bool_)


def _cache_folder() -> Path:
    # numba notices a change to a kernel's own file, but not to the kernels that it calls.
    package = Path(__file__).parent
    sources = (path.read_bytes() for path in sorted(package.rglob("*.py")))
    digest = hashlib.sha256(b"".join(text for text in sources if b"@kernel" in text))
    return package / "__pycache__" / f"numba-{digest.hexdigest()[:12]}"


numba.config.CACHE_DIR = numba.config.CACHE_DIR or str(_cache_folder())


def kernel(function: Function) -> Function:
    return cast(Function, numba.njit(cache=True, error_model="numpy", forceinline=True)(function))


def reordering_kernel(function: Function) -> Function:
    """Its sums may be taken in any order, which lets them vectorise."""
    compile_ = numba.njit(cache=True, forceinline=True, fastmath={"reassoc", "contract"})
    return cast(Function, compile_(function))


def for_types_of(function: Function, *arguments: Any) -> Function:
    """A kernel without numba's check of its arguments' types, which costs more than a small one."""
    return cast(Function, function.compile(tuple(map(numba.typeof, arguments))))  # type: ignore[attr-defined]


@kernel
def mix(seed: int, counter: int) -> int:
    """63 well-spread bits from two integers (the SplitMix64 output function)."""
    bits = np.uint64(seed) + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(1))  # type: ignore[return-value]


@kernel
def uniform(seed: int, counter: int) -> float:
    """The `counter`th number of a stream, strictly between 0 and 1."""
    return ((mix(seed, counter) >> 11) + 0.5) / 2.0**52
