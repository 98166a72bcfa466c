import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import onnx
import psutil
import pytest
from helpers import NETWORK, ROOT, SHOGI, START, player, write

from explore.errors import InputError
from explore.search.engine_settings import EngineSettings
from explore.usi.options import Option
from explore.workers.engine_files import EngineFiles
from explore.workers.engines import MOST_IDLE, TRIED_OPTION_SETS, Engines
from explore.workers.jobs import GameJob
from explore.workers.pool import share_out

DEFAULTS = {"Model": "model.onnx", "EvalDir": "eval", "Home": ".", "DebugLog": "debug", "Out": "o"}
LISTED = {name: Option("string", default, {}) for name, default in DEFAULTS.items()}


def listings(*option_sets, folder="v1"):
    place = Path(folder).absolute()
    return {
        EngineSettings((str(place / "run.sh"),), str(place), options=tuple(options.items())): LISTED
        for options in option_sets or [{}]
    }


def found(*option_sets, try_out=lambda: None, folder="v1"):
    return EngineFiles.find(listings(*option_sets, folder=folder), Path.cwd(), try_out)


@pytest.fixture
def engine_folder():
    write("v1/run.sh", "python engine.py")
    write("v1/engine.py", "import tables; read('params.dat', 'books/main.db', 'stats.txt')")
    model = onnx.load(NETWORK.path)
    onnx.save(model, "v1/model.onnx", save_as_external_data=True, location="weights")


@pytest.mark.usefixtures("engine_folder")
def test_identity_covers_what_an_engine_reads_and_nothing_else():
    def changes(name):
        before = found({}, {"Model": "swept.net"}).identity
        write(f"v1/{name}", "new")
        return found({}, {"Model": "swept.net"}).identity != before

    read = ["weights", "model.onnx.ini", "model.onnx", "swept.net", "eval/kkp", "eval/old/kpp"]
    read += ["params.dat", "books/main.db", "tables.py", "engine.py", "nn.bin"]
    assert [name for name in read if not changes(name)] == []
    others = ["debug", "eval/log.txt", "eval/model.onnx.0.128.serialized", "books/other.db"]
    others += ["notes.txt", "games.hcpe3", "mlflow.db", "explore-runs/match-1/journal.jsonl"]
    assert [name for name in others if changes(name)] == []


@pytest.mark.usefixtures("engine_folder")
def test_identity_follows_the_folder_and_the_players_but_not_the_projects_place(monkeypatch):
    def identity(**options):
        return found({"Model": "a.net"}, {"Model": "b.net"}, **options).identity

    write("v1/a.net", "one"), write("v1/b.net", "two")
    first = identity()
    shutil.copytree("v1", "moved/v1", copy_function=shutil.copy)
    assert identity(folder="moved/v1") != first
    monkeypatch.chdir("moved")
    assert identity() == first
    write("v1/a.net", "two"), write("v1/b.net", "one")
    assert identity() != first


@pytest.mark.usefixtures("engine_folder")
def test_what_an_engine_writes_makes_no_new_run_and_stops_none():
    def play():
        write("v1/stats.txt", os.urandom(8).hex())
        write(f"v1/o/{os.urandom(8).hex()}", "a game")
        if not Path("v1/eval/cache").exists():
            write("v1/eval/cache", "made once")

    files = found(try_out=play)
    assert found(try_out=play).identity == files.identity
    files.require_unchanged()
    files.require_same_here(listings())

    write("v1/eval/extra", "only on this machine")
    with pytest.raises(InputError, match="extra is not as the first worker found it"):
        files.require_same_here(listings())


def mock_player(level):
    command = (sys.executable, str(ROOT / "tests/mock_engine.py"))
    engine = EngineSettings(command, str(Path.cwd()), options=(("Skill Level", level),), nodes=1)
    return replace(player(algorithm="usi"), engine=engine)


def test_a_sweeps_engines_are_all_checked_but_few_are_started_or_kept():
    players, engines = [mock_player(level) for level in range(22)], Engines()
    with pytest.raises(InputError, match="not 21"):
        engines.try_out_first(SHOGI, players, Path.cwd())
    engines.try_out_first(SHOGI, players[:-1], Path.cwd())
    engines.try_out_again(SHOGI, players[:-1], engines.files)
    logs = {int(x.stem.removeprefix("engine-")): x.read_text() for x in Path().glob("engine-*.pid")}
    alive = sum(map(psutil.pid_exists, logs))
    engines.close()
    assert sum("go nodes" in log for log in logs.values()) == 2 * TRIED_OPTION_SETS
    assert alive == MOST_IDLE


def test_a_worker_plays_engines_pairing_by_pairing():
    trials = [(mock_player(level), mock_player(20)) for level in range(4)]
    jobs = [GameJob(START, pair, 0, 9, opening) for opening in range(3) for pair in trials]
    shared = share_out(jobs, 2)
    assert [index % 4 for index, worker in shared if worker == 0] == [0, 0, 0, 1, 1, 1]
    assert sorted(index for index, _ in shared) == [*range(12)]
