"""Games with an engine, played in this process as a worker plays them."""

import contextlib
import json
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers import ROOT, SHOGI, START, game_jobs, player, searcher, write

from explore.commands.match import Match
from explore.config.engines import split_command
from explore.errors import InputError, RunError
from explore.networks.evaluator import Evaluator
from explore.search.engine_settings import EngineSettings
from explore.usi.process import EngineFailure
from explore.workers.engines import MOST_GAMES_AT_ONCE, Engines
from explore.workers.jobs import GameJob, make_record
from explore.workers.play import Lockstep
from explore.workers.settings import DrawSettings

RAW = player(algorithm="raw")


@pytest.fixture
def engines():
    with contextlib.closing(Engines()) as opened:
        yield opened


def mock(fault="", options=None, **settings):
    command = (sys.executable, str(ROOT / "tests/mock_engine.py"), fault)
    chosen = tuple((options or {}).items())
    engine = EngineSettings(command, str(Path.cwd()), options=chosen, nodes=1, **settings)
    return replace(player(algorithm="usi"), engine=engine)


def play(engines, jobs):
    return Lockstep(SHOGI, searcher(), engines).gather(jobs)


def tried(engines, engine):
    """Returns the commands that it got."""
    engines.try_out_first(SHOGI, [engine], Path.cwd())
    return "".join(logs())


def logs():
    return [path.read_text("utf-8") for path in Path().glob("engine-*.pid")]


def test_an_unlisted_hash_size_and_an_empty_value_are_sent(engines):
    commands = tried(engines, mock(options={"USI_Hash": 16, "Model": "other", "EvalDir": ""}))
    assert "setoption name USI_Hash value 16\n" in commands
    assert "setoption name EvalDir value \n" in commands
    with pytest.raises(InputError, match="USI_Hash takes a whole number"):
        tried(engines, mock(options={"USI_Hash": "1G"}))


def test_an_engine_that_cannot_start_is_quoted_with_its_folder(engines):
    with pytest.raises(InputError) as raised:
        tried(engines, mock("unready"))
    assert "info string loading eval/nn.bin | Error! : failed to read nn.bin" in str(raised.value)
    assert str(raised.value).endswith(f"(engine.folder) is {Path.cwd()}")


def test_options_in_cp932(engines):
    assert "go nodes 1" in tried(engines, mock("japanese", {"Skill Level": 3}))
    for options in ({"戦法": "振り飛車"}, {"EvalDir": "評価"}):
        with pytest.raises(InputError, match=r"Set engine\.encoding: cp932"):
            tried(engines, mock("japanese", options))
    with pytest.raises(InputError, match=r"engine\.encoding is cp932, which has no 'é'"):
        tried(engines, mock("japanese", {"EvalDir": "é"}, encoding="cp932"))
    commands = tried(engines, mock("japanese", {"戦法": "振り飛車"}, encoding="cp932"))
    assert "setoption name 戦法 value 振り飛車\n" in commands


def test_a_file_that_an_engine_writes_as_it_quits_stops_no_run(engines):
    tried(engines, learner := mock("learns"))
    engines.take(learner).close()
    assert Path("learned.bin").absolute() in engines.files.outputs
    engines.files.require_unchanged()


def test_each_engine_hears_its_own_result(engines):
    loser, winner = mock("resign-early"), mock(options={"Skill Level": 1})
    play(
        engines, [GameJob(START, (loser, winner), 0, 9, 0), GameJob(START, (winner, RAW), 0, 2, 0)]
    )
    engines.close()
    heard = [[x for x in log.splitlines() if x.startswith(("gameover", "quit"))] for log in logs()]
    assert sorted(heard) == [["gameover lose", "quit"], ["gameover win", "gameover draw", "quit"]]


def test_a_game_is_drawn_once_both_scores_stay_near_zero(engines):
    """The engine's score is -30, but 500 for ply 17. Its last line ends in `multipv 1`."""
    level = mock("level-early")

    def ending(other, **rule):
        job = GameJob(START, (level, other), 0, 26, 0, draw=DrawSettings(**rule))
        (game,) = play(engines, [job])
        assert (game.values[0], game.visits[0], game.outcome.winner) == (0.4901, 9, None)
        return game.outcome.reason, len(game.moves)

    assert ending(level, score=30, plies=4, after=0) == ("adjudication", 4)
    assert ending(level, score=30, plies=4, after=16) == ("adjudication", 16)
    assert ending(level, score=30, plies=4, after=17) == ("adjudication", 21)
    assert ending(level, score=29, plies=4, after=0) == ("max_plies", 26)
    assert ending(mock("mute-early"), score=1000, plies=2, after=0) == ("max_plies", 26)


def test_our_searches_share_batches_and_each_game_has_its_own_process(engines, monkeypatch):
    calls, launch = [], Evaluator.launch
    monkeypatch.setattr(Evaluator, "launch", lambda self, n: calls.append(n) or launch(self, n))
    jobs = game_jobs(player(simulations=8), mock(), 4, max_plies=6)
    assert not jobs[0].takes_worker
    for job in jobs:
        play(engines, [job])
    alone = len(calls)
    play(engines, jobs)
    assert len(calls) - alone < alone / 2
    assert len(logs()) == 4
    for game in (x for log in logs() for x in log.split("usinewgame")[1:]):
        lines = [x for x in game.splitlines() if x.startswith("position")]
        assert len(lines) == 3
        assert all(lines[-1].startswith(line) for line in lines)


def test_an_engines_thinking_is_not_counted_as_ours(engines):
    jobs = game_jobs(RAW, mock("slow-early", byoyomi=5000), 2, max_plies=3)
    play(engines, game_jobs(RAW, RAW, 1, max_plies=1))  # which compiles the search
    for job, game in zip(jobs, play(engines, jobs), strict=True):
        first, engines_own, second = make_record(0, "a", job, game)["times_ms"]
        assert max(first, second) < 400 <= engines_own
    (untimed,) = play(engines, game_jobs(RAW, mock(), 1, max_plies=2))
    assert "times_ms" not in make_record(0, "a", jobs[0], untimed)


def test_failures_are_in_a_row_only_if_their_games_began_in_a_row(engines):
    engine, failure = mock(), EngineFailure("crash", "it exited")
    taken = [engines.take(engine) for _ in range(4)]
    for number in (0, 1, 3):
        taken[number].close()
        engines.report_failure(engine, taken[number], failure)
    taken[2].close()
    with pytest.raises(RunError, match="3 times in a row"):
        engines.report_failure(engine, taken[2], failure)


@pytest.mark.parametrize(("hash_mb", "games"), [(1024, 4), (100_000, 1)])
def test_engines_get_half_of_a_cores_free_memory(engines, monkeypatch, hash_mb, games):
    monkeypatch.setattr("joblib.cpu_count", lambda: 8)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=64 << 30))
    monkeypatch.setattr("explore.workers.engines.ROUND_SECONDS", 1000)
    tried(engines, mock(options={"USI_Hash": hash_mb}))
    assert engines.games_at_once == games < MOST_GAMES_AT_ONCE


def test_an_engine_that_may_use_a_gpu_gets_one_process(engines):
    tried(engines, mock("gpu"))
    assert engines.games_at_once == 1


def test_an_empty_value_is_kept_in_a_file_and_on_the_command_line():
    text = f"engine: {{command: [{json.dumps(sys.executable)}], nodes: 1, options: {{Book: ''}}}}"
    found = Match(write("a.yaml", text), "raw", ["a.engine.options.Eval="]).a.engine.options
    assert dict(found) == {"Book": "", "Eval": ""}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["draw.plies=8"], "draw.score is not set"),
        (["draw.score=9", "game=hex"], "Hex has no draws"),
    ],
)
def test_a_draw_rule_without_effect_is_refused(words, message):
    with pytest.raises(InputError, match=message):
        Match("greedy", "raw", words)


def test_commands_are_split_as_each_system_does():
    windows = r""""C:\Program Files\e.exe" -x --eval="D:\a b\nn.bin" O'Neil#1"""
    words = [r"C:\Program Files\e.exe", "-x", r"--eval=D:\a b\nn.bin", "O'Neil#1"]
    assert split_command(windows, windows=True) == words
    assert split_command(r"my\ engine 'a b' #1", windows=False) == ["my engine", "a b", "#1"]
