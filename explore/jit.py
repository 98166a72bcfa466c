"""Compilation of the numba kernels, and the integer mixing that they share."""

import contextlib
import functools
import hashlib
import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numpy as np

# numba compiles a kernel again for each literal that it is called with, unless these wrap it.
as_int = cast(Callable[[int], int], np.int64)
as_bool = cast(Callable[[bool], bool], np.bool_)
# Parsing the files would add a tenth of a second to every start.
_IMPORT = re.compile(r"(?:from|import) (explore[\w.]*)(?: import (\([^)]*|.*))?")


@functools.cache
def _imported_by(source: Path) -> list[Path]:
    """The files of this package that one file imports. No import here is relative."""
    names = []
    for module, members in _IMPORT.findall(source.read_text("utf-8")):
        names += [module, *(f"{module}.{member}" for member in re.findall(r"\w+", members))]
    root = Path(__file__).parents[1]
    stems = [name.replace(".", "/") for name in names]
    paths = (root / f"{stem}{ending}" for stem in stems for ending in (".py", "/__init__.py"))
    return [path for path in paths if path.is_file()]


@functools.cache
def _digest(source: Path) -> str:
    """Of a file and all that it imports from this package, directly or not."""
    sources = [source]
    for path in sources:
        sources += [new for new in dict.fromkeys(_imported_by(path)) if new not in sources]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


class _Kernel:
    """Imports numba at its first use, so that the coordinator can import any module."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        self.__wrapped__ = function
        self._options = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": True} | options

    @functools.cached_property
    def dispatcher(self) -> Any:
        """For calls from Python."""
        import numba

        # numba notices a change to a kernel's own file, but not to the constants and kernels that
        # it imports. Wherever it keeps its cache, it names the files after `__qualname__`.
        self.__wrapped__.__qualname__ += f"_{_digest(Path(inspect.getfile(self.__wrapped__)))}"
        dispatcher = numba.njit(**self._options)(self.__wrapped__)
        with contextlib.suppress(RuntimeError):  # no folder is writable, so each process compiles
            dispatcher.enable_caching()
        return dispatcher

    @functools.cached_property
    def _inlined(self) -> Any:
        """For calls from other kernels, whose cached code holds it. It compiles much sooner."""
        import numba

        options = self._options | {"forceinline": True, "no_cpython_wrapper": True}
        return numba.njit(**options)(self.__wrapped__)

    @property
    def _numba_type_(self) -> Any:  # numba asks for this when one kernel calls another
        return self._inlined._numba_type_

    def __call__(self, *arguments: Any) -> Any:
        return self.dispatcher(*arguments)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """`inspect.unwrap` gives the plain function back, which runs without numba."""
    return cast(Function, _Kernel(function))


def borrowing_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """It makes no array of its own, so numba need not count the references to those it is given."""
    return cast(Function, _Kernel(function, _nrt=False))


def reordering_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Its sums may be taken in any order, which lets them vectorise."""
    return cast(Function, _Kernel(function, fastmath={"reassoc", "contract"}))


def for_types_of[Function: Callable[..., Any]](function: Function, *arguments: Any) -> Function:
    """A kernel without numba's check of its arguments' types, which costs more than a small one."""
    dispatcher = cast(_Kernel, function).dispatcher
    return cast(Function, dispatcher.compile(tuple(map(dispatcher.typeof_pyval, arguments))))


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
