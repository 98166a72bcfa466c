import contextlib
import functools
import json
import os
import random
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
from typer.testing import CliRunner

from explore.arena.observer import Observer
from explore.cli.main import app
from explore.games.protocol import Line
from explore.games.shogi.rules import Shogi
from explore.networks.cache import make_cache
from explore.networks.files import NetworkFile
from explore.networks.loading import load_network
from explore.reporting.store import import_mlflow, local_uri
from explore.search.player import Player
from explore.search.request import CompiledPlayer, Question
from explore.search.searcher import Searcher
from explore.search.settings import NoiseSettings, SearchSettings, TemperatureSettings
from explore.workers import local
from explore.workers.jobs import GameJob
from explore.workers.play import Lockstep

ROOT = Path(__file__).parents[1]
WINDOWS = os.name == "nt"
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs the outside reference data")
not_on_windows = functools.partial(pytest.mark.skipif, WINDOWS)

SHOGI = Shogi()
START = Line(SHOGI.start)
NETWORK = NetworkFile.find("reference")
EXPLORE = [sys.executable, "-m", "explore"]
SHALLOW = ("all.search.simulations=4", "precision=fp32", "device=cpu")
QUICK = (*SHALLOW, "workers=1")
SMALL_HEX = (*QUICK, "game=hex", "board_size=5")
# Six positions from nshogi's tests (at its commit 075ae82), each with its only mating move:
# a drop, a plain move and a promotion, for each side.
MATES_IN_ONE = {
    "l7l/3g5/8p/1R3Gp2/p2n5/1Pp3Sk1/P5+b1P/LG2S4/KN5NL b R3Pbg2sn8p 1": "R*1f",
    "l6nl/7G1/5p3/p6Bp/5P3/3+R4P/k5PP1/3R2SK1/1L5NL b N7Pb3g3sn4p 1": "6f8f",
    "9/3g4l/G3p3p/Skpp5/1l2S2P1/P1P5P/1PSPP4/KN1G5/2S2P2L b 5P2r2bg3nlp 1": "9d8c+",
    "l5k1l/3b5/p2p1G1S1/8p/1K2p4/P2P4P/Lpr5L/9/9 w RB2G3S4N2Pg8p 1": "G*7e",
    "+B3k3l/3sgs3/pS1p1pppp/4p4/KL+b4P1/NP7/P1+r6/+r8/9 w N3gs2n2l8p 1": "7g8f",
    "l7l/8+R/9/p1p1SP2p/1p1G4P/Pk1G3Ks/1g3bPp1/4g1+b2/LN5NL w RN8P2snp 1": "4g2e+",
}


def player(noise=None, temperature=None, **search):
    return Player(
        "test",
        NETWORK,
        SearchSettings(**search),
        NoiseSettings(**noise or {}),
        TemperatureSettings(**temperature or {}),
    )


@functools.cache
def network(file=NETWORK, device="cpu", precision="fp32"):
    return load_network(file, SHOGI, device, precision)


def searcher(cache_bytes=32 << 20, lanes=1, width=16, device="cpu", precision="fp32", links=None):
    load = functools.partial(network, device=device, precision=precision)
    cache = make_cache(cache_bytes)
    cache = cache._replace(links=cache.links[:links])
    return Searcher(SHOGI, load, precision, cache, lanes, width, 2)


def search(line, who, seed=0, plies_left=320, ply=0, exhaustive=True, using=None):
    question = Question(
        SHOGI.position(line), CompiledPlayer(who), ply, plies_left, seed, exhaustive
    )
    return answer(question, using or searcher(1 << 20, width=1))


def answer(question, using):
    using.ask(0, question)
    while not (finished := using.step()):
        pass
    return finished[0][1]


def run_jobs(jobs, using=None):
    lockstep, results = Lockstep(SHOGI, using or searcher()), {}
    lockstep.submit(list(enumerate(jobs)))
    while lockstep.busy:
        results.update(lockstep.step())
    return [results[index] for index in range(len(jobs))]


def random_line(seed, plies):
    rng, position, moves = random.Random(seed), SHOGI.position(START), []
    for _ in range(plies):
        move = rng.choice(list(position.legal_moves()))
        position.play(move)
        if position.outcome(1):
            break
        moves.append(position.notation(move))
    return Line(SHOGI.start, tuple(moves))


@functools.cache
def mates_in_one():
    """Those above, and the positions of some random games in which a check leaves no move."""
    found = dict.fromkeys(MATES_IN_ONE)
    for seed in range(100):
        board = SHOGI.position(START).board
        for played in random_line(seed, 200).moves:
            board.push_usi(played)
            sfen = board.sfen()
            for move in board.legal_moves if board.is_check() else board.check_moves:
                board.push(move)
                if board.is_game_over():
                    found[sfen] = None
                board.pop()
    assert len(found) > 200
    return list(found)


def game_jobs(black, white, count, max_plies=60, **options):
    return [
        GameJob(random_line(n, 6), (black, white), n, max_plies, 0, **options) for n in range(count)
    ]


def explore(*words, env=os.environ, **options):
    """The command line, in a process of its own. That takes seconds more than `invoke`."""
    return subprocess.run(
        [*EXPLORE, *words],
        capture_output=True,
        encoding="utf-8",
        env={**env, "PYTHONIOENCODING": "utf-8"},
        timeout=300,
        **options,
    )


def invoke(*words, **options):
    """The command line, in this process."""
    with mock.patch("signal.signal"):
        return CliRunner().invoke(app, [*map(str, words)], catch_exceptions=False, **options)


def interrupt():
    raise KeyboardInterrupt


def records(result):
    return [json.loads(line) for line in Path(result["records"]).read_text("utf-8").splitlines()]


def mlflow_client():
    return import_mlflow().MlflowClient(local_uri(Path("mlflow.db")))


def write(name, text):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return name


class Listener(Observer, contextlib.ExitStack):
    """Keeps a run's messages, and does things to it part of the way through."""

    def __init__(self):
        super().__init__()
        self.messages, self._games, self._plans = [], 0, []

    def after_games(self, games, action):
        self._plans.append((games, action))

    def say(self, message):
        self.messages.append(message)

    def advance(self, count, standing=""):
        self._games += count
        while self._plans and self._games >= self._plans[0][0]:
            self._plans.pop(0)[1]()


def report_moves_every(seconds, monkeypatch):
    """For the workers that start from now on."""
    code = f"from explore.workers import worker; worker.REPORT_SECONDS = {seconds}; worker.main()"
    monkeypatch.setattr(local, "WORKER", ("-c", code))
