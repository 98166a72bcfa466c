import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import EXPLORE, SHOGI, START, WINDOWS, explore, records, write
from typer.testing import CliRunner

from explore import api
from explore.cli.main import app
from explore.commands.usi import batch_file, write_launcher
from explore.errors import InputError


def test_a_player_plays_the_same_games_through_usi():
    command = [*EXPLORE, "usi", "greedy", "precision=fp32", "device=cpu", "search.simulations=8"]
    write("outside.yaml", json.dumps({"engine": {"command": command, "byoyomi": 60_000}}))
    run = {"games": 2, "precision": "fp32", "device": "cpu", "all.search.simulations": 8}
    outside, inside = (
        records(api.match(name, "alphazero", run)) for name in ("outside.yaml", "greedy")
    )
    assert [game["moves"] for game in outside] == [game["moves"] for game in inside]
    assert outside[0]["values"] == pytest.approx(inside[0]["values"], abs=0.001)


def test_clocks_stop_and_odd_positions():
    with subprocess.Popen(
        [*EXPLORE, "usi", "alphazero"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as engine:

        def ask(*commands, until="bestmove"):
            engine.stdin.write("".join(f"{command}\r\n" for command in commands))
            engine.stdin.flush()
            lines = [engine.stdout.readline()]
            while not lines[-1].startswith(until):
                assert lines[-1]
                lines.append(engine.stdout.readline())
            return "".join(lines)

        def nodes(*commands):
            words = ask("position startpos", *commands).split()
            assert SHOGI.position(START).parse_move(words[-1])
            return int(words[-words[::-1].index("nodes")])

        assert "option name Simulations" in ask("usi", until="usiok")
        assert nodes("usinewgame", "go btime 0 wtime 0 byoyomi 60000") == 32
        assert nodes("go nodes 50") == 50
        assert (
            nodes("setoption name Simulations value 100000", "go btime 0 wtime 0 byoyomi 100")
            < 100_000
        )
        assert nodes("go btime 3000 wtime 9999999 binc 10 winc 10") < 100_000
        assert nodes("go infinite", "stop") < 100_000

        assert nodes("go ponder", "ponderhit btime 0 wtime 0 byoyomi 100") < 100_000
        assert "bestmove" not in ask("go infinite", "isready", until="readyok")
        earlier, later = (ask(until="info") for _ in range(2))
        counts = [int(re.search(r" nodes (\d+) .* score cp ", x)[1]) for x in (earlier, later)]
        assert 0 < counts[0] < counts[1]
        assert len(SHOGI.parse_line(f"startpos moves {later.partition(' pv ')[2]}").moves) > 1
        assert nodes("stop", "go infinite", "stop") < 100_000
        assert nodes() < 100_000

        assert "nodes 2 " in ask("setoption name Simulations value 2", "go ponder", until="info")
        assert ask("isready", until="readyok") == "readyok\n"
        assert ask("ponderhit").startswith("bestmove")
        assert "bestmove win" in ask(
            "position sfen RBGGSS3/+P+P+P+P1K3/9/9/9/9/9/9/8k b 10P 1", "go"
        )
        assert "bestmove resign" in ask("position sfen 4k4/4G4/4P4/9/9/9/9/9/4K4 w - 1", "go")
        assert "move 1 (7g7e) is illegal" in ask("position startpos moves 7g7e", "go")
        engine.stdin.write("quit\n")
        engine.stdin.flush()
        assert engine.wait() == 0


def test_piped_commands_get_a_whole_search():
    done = explore("usi", "alphazero", input="usi\nisready\nposition startpos\ngo nodes 200\n")
    assert done.returncode == 0
    assert "nodes 200 " in done.stdout


def test_a_launcher_needs_no_arguments_and_answers_usi_without_torch(monkeypatch):
    name = "将棋 100" if WINDOWS else "将棋 100%"  # Wine's cmd fails in a folder with a %
    folder = Path(write(f"{name}/it's mine.yaml", "search: {simulations: 7}")).parent
    monkeypatch.chdir(folder)
    out = Path("play.bat" if WINDOWS else "play.sh")
    written = CliRunner().invoke(app, ["usi", "it's mine.yaml", "name=a & b", f"--launcher={out}"])
    launcher = out.absolute()
    assert str(launcher) in written.stdout
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    done = subprocess.run([launcher], input=b"usi\nquit\n", capture_output=True, cwd="..")
    assert done.stdout.splitlines()[0].endswith(b" a & b")
    assert b"Simulations type spin default 7 " in done.stdout
    assert b"explore.usi.server" in done.stderr
    assert b" torch" not in done.stderr

    assert write_launcher("it's mine.yaml", ["name=a & b"], out) == launcher
    with pytest.raises(InputError, match="exists already"):
        write_launcher("greedy", [], out)
    with pytest.raises(InputError, match="not a file or a preset"):
        write_launcher("gredy", [], out)


def test_a_batch_file_quotes_its_words_and_names_no_folder_that_it_need_not(monkeypatch):
    monkeypatch.setattr(sys, "executable", str(Path("python.exe").absolute()))
    lines = batch_file(["5% & up", 'a"b', "C:\\x\\"], Path("play.bat"), 932).decode().split("\r\n")
    assert lines == [
        "@echo off",
        'pushd "%~dp0"',
        "if errorlevel 1 exit /b 1",
        r'"python.exe" "5%% & up" "a""b" "C:\x\\"',
        "",
    ]


@pytest.mark.parametrize(("system", "used"), [(932, 932), (437, 65001)])
def test_a_batch_file_is_in_a_code_page_that_has_its_names(system, used):
    text = batch_file(["水匠.yaml"], Path("engines/play.bat"), system).decode(f"cp{used}")
    assert f'chcp {used} <nul >nul\r\npushd "{Path.cwd()}"' in text
    assert text.endswith('"水匠.yaml"\r\n')


def test_a_bad_player_exits_2():
    done = explore("usi", "greedy", "search.simulatons=4", stdin=subprocess.DEVNULL)
    assert (done.returncode, done.stdout) == (2, "")
    assert "Did you mean search.simulations" in done.stderr
