import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from helpers import EXPLORE, ROOT, WINDOWS, Listener, invoke, mlflow_client, records, write

from explore import api
from explore.commands.match import Match
from explore.errors import InputError, RunError


def installed(name):
    found = shutil.which(name, path=os.environ["PATH"] + os.pathsep + "/usr/games")
    return pytest.mark.skipif(not found, reason=f"needs {name}")


def mock(fault="", name="mock.yaml", **engine):
    command = [sys.executable, str(ROOT / "tests/mock_engine.py"), *filter(None, [fault])]
    engine = {"command": command} | (engine or {"nodes": 1})
    return write(name, json.dumps({"search": {"algorithm": "usi"}, "engine": engine}))


def play(player, *words, games=2):
    usual = "b.search.algorithm=raw", "max_plies=30", "engine_processes=2"
    return api.match(player, "greedy", *usual, *words, games=games)


def engines_alive():
    pids = [int(path.stem.removeprefix("engine-")) for path in Path().glob("engine-*.pid")]
    assert pids
    time.sleep(0.3)
    return [
        pid
        for pid in pids
        if psutil.pid_exists(pid) and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    ]


def commands():
    return "".join(path.read_text("utf-8") for path in Path().glob("engine-*.pid"))


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("win", "illegal_declaration"),
        ("resign", "resignation"),
        ("illegal", "illegal_move"),
        ("dies", "crash"),
    ],
)
def test_a_fault_loses_the_game(fault, reason):
    result = play(mock(fault))
    assert result["by_reason"] == {reason: {"wins": 0, "draws": 0, "losses": 2}}
    assert not engines_alive()


def test_a_hang_is_noticed_and_the_engine_ended(real_workers):
    seconds = 8 if WINDOWS else 1.5  # the engine must also start in this time
    games = records(play(mock("hangs", nodes=1, timeout=seconds)))
    assert [game["reason"] for game in games] == ["timeout"] * 2
    assert f"no bestmove within {seconds} s after `go nodes 1`" in games[0]["detail"]
    assert not engines_alive()


def test_one_crash_costs_one_game_and_endless_crashes_are_no_result():
    games = records(play(mock("diesonce"), "workers=1", games=6))
    (crashed,) = [game for game in games if game["reason"] == "crash"]
    assert "status 1 after `go nodes 1`. On stderr: out of hash memory" in crashed["detail"]
    with pytest.raises(RunError, match=r"3 times in a row.*out of hash memory"):
        play(mock("dies"), games=20)


def test_a_healthy_opponent_on_the_same_program_hides_no_crashes():
    player = mock("fragile")
    with pytest.raises(RunError, match=r"3 times in a row.*bad option"):
        api.match(player, player, "a.engine.options.Skill Level=0", games=6, workers=1, max_plies=6)


def test_floods_and_missing_scores_do_no_harm():
    result = api.match(mock("floods"), mock("mute-early", "mute.yaml"), games=2, max_plies=10)
    game = records(result)[0]
    assert game["values"] == [0.7311, None] * 5
    assert game["visits"] == [7, 0] * 5


def test_an_engine_may_declare_when_it_really_can():
    write("entered.sfen", "RBGGSS3/+P+P+P+P5/9/5K3/9/9/9/9/8k b 10P 1 moves 4d4c")
    first, second = records(
        api.match(mock("win-early"), mock("", "b.yaml"), games=2, openings="entered.sfen")
    )
    assert (first["result"], first["reason"], len(first["moves"])) == ("black", "declaration", 1)
    assert (second["result"], second["reason"]) == ("black", "illegal_declaration")


@pytest.mark.parametrize(
    ("fault", "engine", "message"),
    [
        ("dies-early", {"nodes": 1}, "exited with status 1 after `go nodes 1`.*out of hash memory"),
        ("slow-early", {"byoyomi": 50, "margin": 50}, "no bestmove within 0.1 s"),
        ("", {"nodes": 1, "options": {"Skill level": 3}}, "Did you mean Skill Level"),
        ("", {"nodes": 1, "options": {"Skill Level": 21}}, "from 0 to 20, not 21"),
        ("", {"nodes": 1, "options": {"Style (new)": "wild"}}, "calm, very wild"),
        ("", {"byoyomi": 500, "options": {"Threads": 9999}}, "9999 threads"),
    ],
)
def test_a_broken_set_up_is_never_elo(fault, engine, message):
    with pytest.raises(InputError, match=message):
        play(mock(fault, **engine))
    assert not Path("explore-runs").exists()
    assert not engines_alive()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("search: {algorithm: usi}", "needs engine.command"),
        ("engine: {command: [no-such-engine], nodes: 1}", "not a program"),
        (f"engine: {{command: {sys.executable}}}", "needs a limit"),
        (
            f"engine: {{command: {sys.executable}, nodes: 1}}\nnoise: {{epsilon: 0.1}}",
            "algorithm is usi",
        ),
        ("engine: {nodes: 1}", "algorithm is puct"),
        ('engine: {options: {Book: "a\\nquit"}}', "one line"),
    ],
)
def test_bad_engine_files(text, message):
    with pytest.raises(InputError, match=message):
        Match(write("engine.yaml", text), "greedy", [])


def test_players_that_differ_only_in_program_or_folder_have_different_fingerprints():
    def fingerprint(program, folder):
        Path(folder).mkdir(exist_ok=True)
        Path(write(program, program)).chmod(0o755)
        text = f"engine: {{command: {program}, folder: {folder}, nodes: 1}}"
        return str(Match(write("engine.yaml", text), "greedy", []).a.fingerprint())

    engines = [("a.bat", "x"), ("b.bat", "x"), ("a.bat", "y"), ("a.bat", "x")]
    assert len({fingerprint(*engine) for engine in engines}) == 3


def test_players_on_one_program_each_play_their_own_model(monkeypatch, real_workers):
    monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", "hunter22")  # the mock exits if it sees this
    players = [
        mock(name=f"{name}.yaml", nodes=1, options={"Model": write(f"{name}.net", fault)})
        for name, fault in (("sound", ""), ("weak", "resign"), ("wild", "illegal"))
    ]
    games = records(api.tournament(players, games=4, workers=1, max_plies=4))
    for game in games:
        loser = game["names"]["ab"[(game["result"] == "black") == (game["black"] == "a")]]
        assert game["reason"] == {"weak": "resignation", "wild": "illegal_move"}[loser]
    assert len(games) == 12
    assert all(path.read_text().count("name Model") <= 1 for path in Path().glob("engine-*.pid"))


def test_a_run_knows_its_engines_default_model_and_stops_if_that_changes():
    def losses(folder, *words, **options):
        player = mock(name=f"{folder}/mock.yaml")
        result = api.match(player, "raw", "max_plies=4", "games=2", *words, **options)
        return result["losses"], result["run_id"]

    write("v1/model.txt", "resign")
    write("v2/model.txt", "")
    first = losses("v1", "workers=1")
    assert (first[0], losses("v2")[0]) == (2, 0)

    (listener := Listener()).after_games(2, lambda: write("v1/model.txt", "mute"))
    with pytest.raises(RunError, match=r"model\.txt has changed since the run began"):
        losses("v1", "games=400", "workers=2", "engine_processes=1", observer=listener)
    assert len(list(Path("explore-runs").glob("match-*"))) == 2  # it was extending the first


def test_a_clock_runs_down_and_timed_games_share_no_core():
    player = mock("slow", time=1000, increment=100, margin=50)
    done = invoke(
        "match",
        player,
        "greedy",
        "games=6",
        "workers=3",
        f"a.engine.options.Threads={psutil.cpu_count()}",
    )
    assert "Using 1 workers" in done.stderr
    assert "3 times in a row" in done.stderr
    clocks = [
        int(ms) for ms in re.findall(r"go btime (\d+) wtime \d+ binc 100 winc 100", commands())
    ]
    assert 1000 in clocks
    assert 300 < min(clock for clock in clocks if clock > 300) < 410


def test_no_engine_outlives_a_killed_run(real_workers):
    with subprocess.Popen(
        [*EXPLORE, "match", mock("hangs"), "greedy", "games=4"], stderr=subprocess.DEVNULL
    ) as run:
        while len(re.findall(r"(?m)^position startpos moves( \S+){12}", commands())) < 2:
            assert run.poll() is None
            time.sleep(0.1)
        run.kill()
    assert not engines_alive()


def test_engines_hear_each_result_and_quit_and_every_move_on_a_clock_has_its_time(real_workers):
    player = mock("resign", byoyomi=5000)
    games = records(play(player, "workers=1", "openings=none", games=4))
    logs = [path.read_text() for path in Path().glob("engine-*.pid")]
    assert all(log.endswith("quit\n") for log in logs)
    results = [log.count("gameover lose") for log in logs]
    assert (sum(results), sum(map(bool, results))) == (4, 2)  # two games at once
    assert all(len(game["times_ms"]) == len(game["moves"]) for game in games)
    assert not engines_alive()


def test_swept_options_reach_the_engine_and_the_recommended_file():
    params = {
        "engine.options.Skill Level": "interval(0, 9)",
        "engine.options.Style (new)": ["very wild"],
    }
    write("options.yaml", json.dumps({"baseline": mock(), "goal": "tradeoff", "params": params}))
    result = api.sweep("options.yaml", trials=3, games=2, confirm_games=2, probes=16, max_plies=3)
    levels = [trial["params"]["engine.options.Skill Level"] for trial in result["trials"]]
    assert all(f"setoption name Skill Level value {level}\n" in commands() for level in levels)
    assert result["baseline"]["variety"] > 0.8
    options = dict(Match(result["recommended"]["best_found_file"], "greedy", []).a.engine.options)
    assert options == {
        key.removeprefix("engine.options."): x for key, x in result["recommended"]["params"].items()
    }
    assert mlflow_client().get_run(result["run_id"]).info.status == "FINISHED"


@installed("fairy-stockfish")
def test_fairy_stockfish_beats_the_reference_network():
    write(
        "fairy.yaml",
        "search: {algorithm: usi}\n"
        "engine: {command: [fairy-stockfish], options: {Hash: 16}, nodes: 2000}",
    )
    result = api.match("fairy.yaml", "greedy", "b.network=reference", games=8)
    assert result["by_reason"].keys() == {"checkmate"}
    assert result["wins"] >= 6


@installed("gpsusi")
def test_gpsusi_is_refused_a_node_limit_and_plays_on_a_clock():
    write(
        "gps.yaml",
        "engine:\n  command: gpsusi -N 1 --node-count-hard-limit 50000\n  options: {BookDepth: 0}",
    )
    with pytest.raises(InputError, match="after `go nodes 100`"):
        play("gps.yaml", "a.engine.nodes=100")
    games = records(
        play("gps.yaml", "a.engine.byoyomi=2000", "a.engine.margin=5000", "max_plies=6")
    )
    assert [game["reason"] for game in games] == ["max_plies"] * 2
