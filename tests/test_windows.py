"""What Windows does differently. Its file locks are imitated elsewhere."""

import contextlib
import errno
import os
import subprocess
import threading
from pathlib import Path

import pytest
from helpers import EXPLORE, WINDOWS, invoke, write

from explore.networks.device import is_out_of_memory
from explore.storage import write_whole


@pytest.fixture
def reading(monkeypatch):
    """Opens a file, as another program would."""
    opened, replace = {}, Path.replace

    def replace_unless_open(source, target):
        if target.name in opened and not opened[target.name].closed:
            refusal = PermissionError(errno.EACCES, "Access is denied", str(target))
            refusal.winerror = 5
            raise refusal
        return replace(source, target)

    if not WINDOWS:
        monkeypatch.setattr(Path, "replace", replace_unless_open)
    with contextlib.ExitStack() as files:
        yield lambda name: opened.setdefault(name, files.enter_context(Path(name).open("rb")))


def test_a_file_is_replaced_once_a_short_read_has_ended(reading):
    threading.Timer(0.05, reading(write("run.json", "old")).close).start()
    assert write_whole(Path("run.json"), b"new").read_bytes() == b"new"


def test_a_file_that_stays_open_is_named_and_kept(reading):
    name = "play.bat" if WINDOWS else "play.sh"
    words = "usi", "raw", "--launcher", name
    assert invoke(*words).exit_code == 0
    content = reading(name).read()
    done = invoke(*words)
    assert (done.exit_code, name in done.stderr, "close it" in done.stderr) == (1, True, True)
    assert [path.read_bytes() for path in Path().iterdir()] == [content]


def test_a_pipe_in_cp932_gets_japanese_and_survives_other_characters():
    write("games.jsonl", "")
    done = subprocess.run(
        [*EXPLORE, "export", "csa", "games.jsonl", "--out", "棋譜 é"],
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "cp932"},
    )
    assert done.stdout.decode("cp932").strip() == "Wrote 0 games to 棋譜 ?"


def test_torchs_words_for_no_memory_are_known_on_each_system():
    for words in ("can't allocate memory", "not enough memory"):
        assert is_out_of_memory(RuntimeError(f"DefaultCPUAllocator: {words}: you tried to"))
    assert not is_out_of_memory(RuntimeError("memory format is not supported"))
