import dataclasses

import cshogi
import numpy as np
import plain_puct
import pytest
from helpers import SHOGI, START, game_jobs, player, random_line, run_jobs, search, searcher

from explore.games.protocol import Line
from explore.search.algorithms.gumbel import visits_due

EXPLORING = player({"kind": "dirichlet"}, {"start": 1.0, "plies": 10, "value_cutoff": 0.1})


def names(result):
    return [cshogi.move_to_usi(int(move)) for move in result.moves]


@pytest.mark.parametrize(
    "settings",
    [
        {"simulations": 24},
        {"simulations": 16, "mate_depth": 0, "policy_temperature": 1.7, "c_init": 0.4, "c_base": 5},
        {"simulations": 16, "td_lambda": 0.6, "fpu_reduction_root": 0.1, "fpu_reduction": 0.05},
    ],
    ids=str,
)
def test_whole_games_are_a_plain_pucts(settings):
    who = player(**settings)
    jobs = game_jobs(who, who, 1, max_plies=56)
    for job, played in zip(jobs, run_jobs(jobs), strict=True):
        board = SHOGI.position(job.opening).board
        assert len(played.moves) > 20
        for ply, move in enumerate(played.moves):
            if not (who.search.mate_depth and cshogi.Board(board.sfen()).mate_move(3)):
                root = plain_puct.search(board, who.search, 56 - ply)
                assert move == cshogi.move_to_usi(plain_puct.best_move(root)), ply
            board.push_usi(move)


@pytest.mark.parametrize(
    ("line", "plies_left"),
    [
        (random_line(1, 40), 320),
        (random_line(2, 70), 2),
        (Line("4k4/9/9/9/9/9/9/5R3/K8 b - 1", ("4h5h", "5a4a", "5h4h")), 320),
        (Line(SHOGI.start, ("5i5h", "5a5b", "5h5i")), 320),
    ],
)
def test_deep_noisy_searches_have_a_plain_pucts_visits(line, plies_left):
    who = player({"kind": "dirichlet", "epsilon": 0.5}, simulations=400)
    result = search(line, who, plies_left=plies_left)
    root = plain_puct.search(
        SHOGI.position(line).board, who.search, plies_left, result.priors.tolist()
    )
    assert result.visits.tolist() == [root.count(move) for move in root.moves]
    assert result.values == pytest.approx([root.q(move, 0) for move in root.moves])


@pytest.mark.parametrize(
    "who",
    [EXPLORING, player({"kind": "dlshogi", "probability": 0.02}), player(algorithm="gumbel")],
    ids=["dirichlet", "dlshogi", "gumbel"],
)
def test_cache_batching_and_lanes_change_nothing(who):
    jobs = game_jobs(who, player(policy_temperature=1.5), 5, max_plies=20)
    roomy, forgetful = searcher(), searcher(cache_bytes=60_000, width=2)
    expected = run_jobs(jobs, roomy)
    assert run_jobs(jobs, forgetful) == expected
    assert forgetful.evaluations > roomy.evaluations
    assert run_jobs(jobs, searcher(lanes=2, width=2)) == expected
    assert run_jobs(jobs[::-1], roomy) == expected[::-1]


def test_a_repeated_game_needs_no_network():
    jobs, shared = game_jobs(EXPLORING, player(), 4, max_plies=30), searcher()
    run_jobs(jobs, shared)
    first = shared.evaluations
    run_jobs(jobs, shared)
    assert shared.evaluations - first < first / 100


@pytest.mark.parametrize(
    "other", [player(), player(simulations=3), player({"kind": "dlshogi", "probability": 0.1})]
)
def test_early_stop_saves_work_and_changes_no_move(other):
    jobs = game_jobs(EXPLORING, other, 6)
    exhaustive = [dataclasses.replace(job, resign_below=0.0) for job in jobs]
    quick, full = run_jobs(jobs), run_jobs(exhaustive)
    assert [game.moves for game in quick] == [game.moves for game in full]
    assert sum(sum(game.visits) for game in quick) < 0.9 * sum(sum(game.visits) for game in full)


def test_a_mate_is_played_whatever_the_temperature():
    result = search(Line("4k4/9/4P4/9/9/9/9/9/4K4 b G 1"), EXPLORING)
    assert (names(result), result.value) == (["G*5b"], 1)


def test_raw_is_the_networks_policy():
    line = random_line(3, 20)
    _, logits, value = plain_puct.evaluate(SHOGI.position(line).board)
    result = search(line, player(algorithm="raw", policy_temperature=2.0))
    assert result.priors == pytest.approx(np.exp(logits / 2) / np.exp(logits / 2).sum(), rel=1e-5)
    assert (result.top, result.value, result.visits.sum()) == (logits.argmax(), value, 0)


def test_root_policy_temperature_decays_by_its_half_life():
    who = player(
        root_policy_temperature_early=3.0, root_policy_temperature=1.0, root_policy_halflife=10
    )
    flat = search(START, player(algorithm="raw", policy_temperature=2.0))
    assert search(START, who, ply=10).priors == pytest.approx(flat.priors)


def test_halving_schedules():
    def schedule(budget, considered):
        return [visits_due(simulation, budget, considered) for simulation in range(budget)]

    assert schedule(16, 4) == [0] * 4 + [1] * 4 + [2, 2, 3, 3, 4, 4, 5, 5]
    assert schedule(32, 16) == [0] * 16 + [1] * 8 + [2] * 4 + [3] * 4
    assert schedule(3, 16) == [0, 0, 0]
    assert schedule(4, 1) == [0, 1, 2, 3]


def test_gumbel_halves_its_moves_and_plays_a_finalist():
    result = search(START, player(algorithm="gumbel", simulations=64, considered_moves=8))
    assert sorted(result.visits[result.visits > 0]) == [2, 2, 2, 2, 7, 7, 21, 21]
    finalists = np.flatnonzero(result.visits == 21)
    scores = np.log(result.priors[finalists]) + (50 + 21) * result.values[finalists]
    assert result.top == finalists[scores.argmax()]


def test_gumbel_with_one_simulation_samples_the_policy():
    who, shared = player(algorithm="gumbel", simulations=1), searcher(width=1)
    tops = [search(START, who, seed, using=shared).top for seed in range(3000)]
    priors = search(START, player(algorithm="raw")).priors
    assert np.bincount(tops, minlength=len(priors)) / 3000 == pytest.approx(priors, abs=0.025)


@pytest.mark.timeout(120)
@pytest.mark.parametrize("lanes", [1, 2])
def test_searches_whose_links_collide_all_end(lanes):
    jobs = game_jobs(player(simulations=8), player(simulations=8), 4, max_plies=4)
    assert run_jobs(jobs, searcher(lanes=lanes, width=2, links=1)) == run_jobs(jobs)
