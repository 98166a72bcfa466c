"""The files that an outside engine may read, found from its command, options and program."""

import functools
import os
import re
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from explore.networks.files import external_data
from explore.search.engine_settings import EngineSettings
from explore.usi.options import Option

TEXT_OPTIONS = ("string", "filename", "combo")
OUR_OUTPUT = ("explore-runs", "mlruns", "mlflow.db", "__pycache__", ".")  # how the names start
# `.serialized` is TensorRT's cache of a model, which differs between machines.
OUTPUT_SUFFIXES = (".log", ".pid", ".lock", ".tmp", ".serialized", ".hcpe3", ".kif", ".csa")
SCRIPT_SUFFIXES = (".py", ".sh", ".bat", ".cmd", ".exe", ".ini", ".yaml")
INTERPRETERS = r"(python|pypy|node|java|ruby|perl|wine|env|ssh|cmd|(ba|da|z)?sh)[\d.]*(\.exe)?"
SYSTEM_FOLDERS = tuple(map(Path, ("/bin", "/usr/bin", "/usr/local/bin", "/usr/games")))
SHORTEST_NAME = 3  # a shorter one is in every program by chance
MAX_PROGRAM_BYTES = 256 << 20
MAX_DEPTH = 4


class FileFinder:
    """It looks at each folder and program once, so make a new one to see changes."""

    def __init__(self, home: Path, output_folders: Collection[Path] = ()) -> None:
        """`home` is the folder that the run was started in."""
        self._home, self._output_folders = home, output_folders
        self._named = functools.cache(self._find_named)
        self._unnamed = functools.cache(_find_unnamed)

    def files_of(self, settings: EngineSettings, listed: Mapping[str, Option]) -> set[Path]:
        """With those that are named but missing, since it matters if they appear."""
        folder = Path(settings.folder)
        values = {name: option.default for name, option in listed.items()} | dict(settings.options)
        words = [*settings.command, *(word.partition("=")[2] for word in settings.command)]
        for name, value in values.items():
            if value is not None and listed[name].kind in TEXT_OPTIONS and not _says_log(name):
                words.append(str(value))
        words = [word for word in words if word]
        folders = [folder / word for word in words if _is_folder(folder / word)]
        # One option may name a folder and another a file in it, as YaneuraOu's do.
        inside = [place / word for place in folders for word in words if _is_file(place / word)]
        files = set(self._unnamed(settings.command, folder, frozenset(folders)))
        for path in (*(folder / word for word in words), *inside):
            files |= self._named(Path(os.path.normpath(path)), folder)
        return files

    def _find_named(self, path: Path, engine_folder: Path) -> set[Path]:
        if not _is_folder(path):
            return set() if _is_log(path) else _with_companions(path)
        busy = (self._home, engine_folder, Path(tempfile.gettempdir()), *self._output_folders)
        if any(place.resolve().is_relative_to(path.resolve()) for place in busy):
            # Such a folder holds much else, and some of that changes with every run.
            return {file for file in _entries(path) if file.suffix == ".bin" and _is_file(file)}
        return set(_files_under(path, MAX_DEPTH))


def _find_unnamed(command: tuple[str, ...], folder: Path, named: Iterable[Path]) -> set[Path]:
    """The files beside an engine whose names are in its program, or in a script that it calls."""
    programs = [folder / word for word in command if _is_file(folder / word)]
    programs = [x for x in programs if not re.fullmatch(INTERPRETERS, x.name.lower())]
    places = {folder, *named, *(program.parent for program in programs)} - {*SYSTEM_FOLDERS}
    found: set[Path] = set()
    for program in programs:  # which grows
        code = _code_of(program)
        for place in {*places, program.parent} - {*SYSTEM_FOLDERS}:
            for file in _files_under(Path(os.path.normpath(place)), MAX_DEPTH, code):
                found |= _with_companions(file)
                if file not in programs and _is_program(file):
                    programs.append(file)
    return found


def _files_under(folder: Path, depth: int, code: bytes | None = None) -> Iterator[Path]:
    """With `code`, only by way of the names that it mentions."""
    for path in _entries(folder):
        name = os.fsencode(path.name.removesuffix(".py"))  # as an import has it
        if code is None or (len(name) >= SHORTEST_NAME and name in code):
            if _is_folder(path) and depth:
                yield from _files_under(path, depth - 1, code)
            elif _is_file(path) and (code is None or path.stat().st_size):  # not a lock or a marker
                yield path


def _entries(folder: Path) -> list[Path]:
    """Without logs and the like."""
    try:
        paths = list(folder.iterdir())
    except OSError:
        return []
    return [
        path
        for path in paths
        if not (path.name.startswith(OUR_OUTPUT) or path.suffix in OUTPUT_SUFFIXES or _is_log(path))
    ]


def _with_companions(path: Path) -> set[Path]:
    if not (_is_file(path) and os.access(path, os.R_OK)):
        return {path}
    # dlshogi reads a model's own search settings from MODEL.ini.
    settings = path.with_name(f"{path.name}.ini")
    data = external_data(path, path.read_bytes())[1] if path.suffix.lower() == ".onnx" else []
    return {path, settings, *data}


def _is_program(path: Path) -> bool:
    return path.suffix.lower() in SCRIPT_SUFFIXES if path.suffix else os.access(path, os.X_OK)


def _code_of(program: Path) -> bytes:
    try:
        with program.open("rb") as file:
            # Windows commits all the memory that a read asks for.
            return file.read(min(program.stat().st_size, MAX_PROGRAM_BYTES))
    except OSError:
        return b""


def _is_log(path: Path) -> bool:
    return path.suffix == ".log" or (path.suffix in ("", ".txt") and _says_log(path.name))


def _says_log(name: str) -> bool:
    """As `DebugLog` and `log_file` do, and `Catalog` and `LogitScale` do not."""
    words = re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)
    return any(re.fullmatch("log(s|file|dir|ging|ger)?", word.lower()) for word in words)


# pathlib's own raise on a word that is too long to be a name.
_is_file, _is_folder = os.path.isfile, os.path.isdir
