import json
import subprocess
import time

import pytest
from helpers import EXPLORE, SHOGI, START, explore, records, write

from explore import api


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
            return int(words[words.index("nodes") + 1])

        assert "option name Simulations" in ask("usi", until="usiok")
        assert nodes("usinewgame", "go btime 0 wtime 0 byoyomi 60000") == 32
        assert nodes("go nodes 50") == 50
        assert (
            nodes("setoption name Simulations value 100000", "go btime 0 wtime 0 byoyomi 100")
            < 100_000
        )
        assert nodes("go btime 3000 wtime 9999999 binc 10 winc 10") < 100_000
        assert nodes("go infinite", "stop") < 100_000

        engine.stdin.write("setoption name Simulations value 2\ngo ponder byoyomi 1000\n")
        engine.stdin.flush()
        time.sleep(0.2)
        assert ask("isready", "ponderhit", until="readyok").count("bestmove") == 1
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


def test_a_bad_player_exits_2():
    done = explore("usi", "greedy", "search.simulatons=4", stdin=subprocess.DEVNULL)
    assert (done.returncode, done.stdout) == (2, "")
    assert "Did you mean search.simulations" in done.stderr
