"""What the algorithms declare, which the rest of the program trusts."""

import subprocess
import sys
from dataclasses import replace

import pytest
from helpers import SHOGI, game_jobs, player, run_jobs

from explore.config.players import PLAYER_KEYS
from explore.config.relevance import ignored
from explore.linear.weights import Weights
from explore.search.algorithms import ALGORITHMS
from explore.search.algorithms.base import algorithm_named
from explore.search.engine_settings import EngineSettings
from explore.workers.jobs import Turn

BUILT_IN = [name for name in ALGORITHMS if not player(algorithm=name).is_engine]


def small(name):
    who = player(algorithm=name, simulations=8)
    return who if who.has_network else replace(who, weights=Weights.find("textbook"))


def test_the_coordinator_can_read_every_declaration():
    code = """
import sys
from explore.search.algorithms.base import ALGORITHMS, algorithm_named
[algorithm_named(name) for name in ALGORITHMS]
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"numba", "torch"}.isdisjoint(loaded)


def test_every_group_of_keys_is_both_declared_and_read():
    declared = {key.rule.group or name.partition(".")[0] for name, key in PLAYER_KEYS.items()}
    read = {group for name in ALGORITHMS for group in algorithm_named(name).reads}
    assert read == declared - {"name", "activation", "weights", "selfplay_command"}


def test_an_algorithm_reads_the_keys_that_it_has_defaults_for():
    for name in ALGORITHMS:
        for key in algorithm_named(name).defaults:
            assert key in PLAYER_KEYS
            assert not ignored(key, player(algorithm=name))


def test_no_algorithm_rules_out_a_key_that_is_not_a_players():
    assert not any(ignored("train.td_lambda", player(algorithm=name)) for name in ALGORITHMS)


def test_the_cost_of_a_move():
    costs = [player(algorithm=name).algorithm.cost for name in ("raw", "alphabeta", "usi", "pgs")]
    assert costs == [1, 1, 1, 32]
    assert replace(player(algorithm="usi"), engine=EngineSettings(nodes=500)).algorithm.cost == 500


@pytest.mark.parametrize("name", [name for name in BUILT_IN if algorithm_named(name).resumes])
def test_one_that_resumes_finishes_a_game_as_it_would_have(name):
    (job,) = game_jobs(small(name), small(name), 1, max_plies=6)
    (whole,) = run_jobs([job])
    position, turns = SHOGI.position(job.opening), []
    for ply in range(3):
        move = position.parse_move(whole.moves[ply])
        turns.append(Turn(move, whole.values[ply], whole.visits[ply], whole.top[ply]))
        position.play(move)
    assert run_jobs([replace(job, so_far=tuple(turns))]) == [whole]


@pytest.mark.parametrize("name", [name for name in BUILT_IN if small(name).deterministic])
def test_one_that_is_deterministic_ignores_its_seed(name):
    (job,) = game_jobs(small(name), small(name), 1, max_plies=6)
    first, second = run_jobs([job, replace(job, seed=99)])
    assert first == second
