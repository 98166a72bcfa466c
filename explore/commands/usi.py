"""`explore usi`, and a script that starts it for a GUI."""

import ctypes
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from explore.config.runs import one_player
from explore.errors import InputError
from explore.search.player import Player
from explore.storage import shortened, write_whole
from explore.usi.server import Server
from explore.workers.settings import RunSettings

if TYPE_CHECKING:
    from explore.search.searcher import Searcher

BATCH_SUFFIXES = (".bat", ".cmd")
UTF8_CODE_PAGE = 65001


def serve_usi(
    name: str, overrides: Sequence[str], lines: Iterable[str], say: Callable[[str], None]
) -> None:
    player, run, given = _own_player(name, overrides)

    def load() -> "Searcher":
        try:
            return _load_searcher(player, run, say)
        except InputError as error:
            say(f"info string {' '.join(str(error).split())}")  # GUIs do not show stderr
            raise

    Server(run.rules, player, load, run.seed if "seed" in given else None, say).serve(lines)


def write_launcher(name: str, overrides: Sequence[str], out: Path) -> Path:
    """A script that runs `explore usi` with these words, in the current folder."""
    _own_player(name, overrides)
    windows, words = os.name == "nt", ["-P", "-m", "explore", "usi", name, *overrides]
    if windows != (out.suffix.lower() in BATCH_SUFFIXES):
        example = out.with_suffix(".bat" if windows else ".sh")
        raise InputError(f"{out} could not run on this system. Name it {example}.")
    content = batch_file(words, out, _system_code_page()) if windows else _shell_script(words)
    if out.exists() and not (out.is_file() and out.read_bytes() == content):
        raise InputError(f"{out} exists already. Delete it, or choose another name.")
    if not out.parent.is_dir():
        raise InputError(f"there is no folder {out.parent}.")
    write_whole(out, content).chmod(0o755)
    return out.absolute()


def batch_file(words: Sequence[str], out: Path, code_page: int) -> bytes:
    """In the system's code page, which cmd.exe reads by default, if that has all the characters."""
    here = out.absolute().parent == Path.cwd()
    folder = '"%~dp0"' if here else _batch_word(str(Path.cwd()))
    command = " ".join(map(_batch_word, [str(shortened(Path(sys.executable))), *words]))
    text = f"pushd {folder}\r\nif errorlevel 1 exit /b 1\r\n{command}\r\n"
    if text.encode(f"cp{code_page}", "replace").decode(f"cp{code_page}") != text:
        code_page = UTF8_CODE_PAGE
    # Without `<nul`, chcp would swallow the GUI's first command.
    choice = "" if text.isascii() else f"chcp {code_page} <nul >nul\r\n"
    return f"@echo off\r\n{choice}{text}".encode(f"cp{code_page}")


def _system_code_page() -> int:
    return int(ctypes.windll.kernel32.GetOEMCP())  # type: ignore[attr-defined]


def _batch_word(word: str) -> str:
    """For cmd.exe, which expands %, and then for Python, to which \\ escapes a quote."""
    escaped = re.sub(r'(\\+)(?="|$)', r"\1\1", word).replace('"', '""').replace("%", "%%")
    return f'"{escaped}"'


def _shell_script(words: Sequence[str]) -> bytes:
    folder, command = shlex.quote(str(Path.cwd())), shlex.join([sys.executable, *words])
    return os.fsencode(f"#!/bin/sh\ncd {folder} && exec {command}\n")


def _own_player(name: str, overrides: Sequence[str]) -> tuple[Player, RunSettings, set[str]]:
    player, run, given = one_player(name, overrides, ("device", "precision", "seed"))
    if player.is_engine:
        raise InputError(f"{player.name} is already a USI engine. Run it directly.")
    if run.device.startswith("cuda"):
        from explore.networks.device import resolve

        resolve(run.device, run.precision)  # a missing GPU is refused at once
    return player, run, given


def _load_searcher(player: Player, run: RunSettings, say: Callable[[str], None]) -> "Searcher":
    import scipy.linalg  # noqa: F401  as in a worker, before a thread reads stdin
    import torch

    from explore.networks.loading import choose_hardware
    from explore.search.searcher import make_searcher

    torch.set_num_threads(1)  # match runners count on one core an engine
    game = run.rules
    devices, precision, note = choose_hardware([player.network], game, run.device, run.precision)
    if note:
        say(f"info string {note}")
    return make_searcher(game, [player], devices[0], precision, lanes=(1, 1))
