"""Compiled code always follows the source and the settings."""

import dataclasses
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, player, write

from explore.search import tree
from explore.search.request import CompiledPlayer
from explore.search.settings import NoiseSettings, SearchSettings

KERNEL = """
from explore.jit import kernel
from explore.middle import LIMIT

@kernel
def limit():
    return LIMIT
"""
RUN = """
import numba
before = numba.config.CACHE_DIR
from explore.top import limit
assert numba.config.CACHE_DIR == before
print(limit(), "cached" if limit.dispatcher.stats.cache_hits else "compiled")
"""


def small_package():
    write("explore/__init__.py", "")
    shutil.copy(ROOT / "explore/jit.py", "explore")
    write("explore/top.py", KERNEL)
    write("explore/middle.py", "from explore import bottom\nLIMIT = bottom.LIMIT")
    write("explore/bottom.py", "LIMIT = 1")


def run(**variables):
    variables = os.environ | {"PYTHONPATH": str(Path.cwd()), "NUMBA_CACHE_DIR": ""} | variables
    command = [sys.executable, "-B", "-c", RUN]
    return subprocess.check_output(command, env=variables, text=True).strip()


@pytest.mark.parametrize("place", ["chosen folder", "read-only install"])
def test_a_kernel_is_compiled_again_only_when_something_that_it_imports_changes(place):
    small_package()
    variables = {"NUMBA_CACHE_DIR": str(Path("cache").resolve())}
    if place == "read-only install":
        write("explore/__pycache__", "")  # a file in its place stops even the superuser
        variables = {"XDG_CACHE_HOME": str(Path("cache").resolve())}
    assert run(**variables) == "1 compiled"
    write("explore/unrelated.py", "LIMIT = 3  # @kernel")
    assert run(**variables) == "1 cached"
    write("explore/bottom.py", "LIMIT = 2")
    assert run(**variables) == "2 compiled"


@pytest.mark.skipif(sys.platform != "linux", reason="moves the user's cache folder")
def test_kernels_run_where_no_folder_is_writable():
    small_package()
    blocked = Path(write("explore/__pycache__", "")).resolve()
    assert run(XDG_CACHE_HOME=str(blocked)) == "1 compiled"


def test_no_import_is_relative_since_the_digest_would_miss_it():
    for path in ROOT.glob("explore/**/*.py"):
        lines = path.read_text("utf-8").splitlines()
        assert not any(line.lstrip().startswith("from .") for line in lines), path


def test_every_numeric_setting_reaches_the_kernels():
    search, noise = (
        {field.name: number for number, field in enumerate(fields, start) if field.type is not str}
        for start, fields in [
            (1, dataclasses.fields(SearchSettings)),
            (101, dataclasses.fields(NoiseSettings)),
        ]
    )
    record = CompiledPlayer(player(noise, **search)).record[0]
    assert {name: record[name] for name in search | noise} == search | noise


def test_a_field_that_no_setting_fills_is_an_error(monkeypatch):
    monkeypatch.setattr(tree, "SEARCH", np.dtype([("c_puct", np.float64)]))
    with pytest.raises(KeyError, match="c_puct"):
        CompiledPlayer(player())
