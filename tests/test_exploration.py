from dataclasses import replace

import numpy as np
import pytest
from helpers import START, game_jobs, player, random_line, run_jobs, search, searcher

from explore.search import noise
from explore.search.settings import TemperatureSettings
from explore.search.temperature import SearchResult, choose_move, move_distribution, temperature_at
from explore.workers.jobs import GameJob, ProbeJob


def result(visits, values=None, priors=None):
    even = np.full(len(visits), 1 / len(visits))
    priors, values = (even if given is None else np.array(given) for given in (priors, values))
    top = int(np.argmax(visits if any(visits) else priors))
    return SearchResult(
        np.arange(len(visits)), priors, np.array(visits, float), values, 0 * even, even, top, 0.5
    )


def chances(found, ply=0, **settings):
    return move_distribution(found, TemperatureSettings(**settings), ply).tolist()


def test_moves_follow_visits_to_the_power_one_over_tau():
    assert chances(result([6, 3, 1, 0]), start=1) == pytest.approx([0.6, 0.3, 0.1, 0])
    assert chances(result([4, 2, 0]), start=0.5) == pytest.approx([0.8, 0.2, 0])


def test_extreme_temperatures_give_valid_distributions():
    ratio = (799 / 800) ** 1000
    assert chances(result([800, 799, 1]), start=0.001) == pytest.approx(
        [1 / (1 + ratio), ratio / (1 + ratio), 0]
    )
    assert chances(result([800, 799, 1]), start=1e-300) == [1, 0, 0]
    assert chances(result([5, 9, 1]), ply=10, schedule="linear", start=1, plies=10) == [0, 1, 0]
    assert chances(result([0, 0], priors=[0.25, 0.75]), start=1) == pytest.approx([0.25, 0.75])
    assert sorted(chances(search(START, player(simulations=1)), start=100))[-2:] == [0, 1]


def test_the_cutoff_is_measured_from_the_most_visited_move():
    found = result([5, 3, 1, 1], values=[0.5, 0.4, 0.46, 0.9])
    assert chances(found, start=1, value_cutoff=0.05) == pytest.approx([5 / 7, 0, 1 / 7, 1 / 7])


def test_dlshogi_stops_at_the_first_move_below_its_shrinking_cutoff():
    found = result([5, 3, 2, 1], values=[0.5, 0.47, 0.4, 0.5])
    settings = {"schedule": "dlshogi", "start": 1, "value_cutoff": 0.04, "cutoff_drop": 0.02}
    assert chances(found, ply=1, **settings) == pytest.approx([5 / 8, 3 / 8, 0, 0])
    assert chances(found, ply=2, **settings) == [1, 0, 0, 0]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"schedule": "step", "start": 1, "end": 0.2, "plies": 2}, [1, 1, 0.2, 0.2, 0.2, 0.2]),
        ({"schedule": "linear", "start": 1, "plies": 4}, [1, 0.75, 0.5, 0.25, 0, 0]),
        ({"schedule": "halflife", "start": 9, "end": 1, "plies": 1}, [9, 5, 3, 2, 1.5, 1.25]),
        (
            {"schedule": "dlshogi", "start": 1.5, "drop": 1, "plies": 5},
            [1.5, 1.5, 0.5, 0.5, 0.1, 0],
        ),
        (
            {"schedule": "phases", "opening": 3, "middlegame": 2, "endgame": 1}
            | {"opening_plies": 1, "middlegame_plies": 3},
            [3, 2, 2, 2, 1, 1],
        ),
    ],
)
def test_schedules(settings, expected):
    assert [
        temperature_at(TemperatureSettings(**settings), ply) for ply in range(6)
    ] == pytest.approx(expected)


def test_draws_pick_moves_in_proportion():
    found, settings = result([0, 6, 0, 3, 1, 0]), TemperatureSettings(start=1)
    picks = [choose_move(found, settings, 0, (step + 0.5) / 100) for step in range(100)]
    assert np.bincount(picks, minlength=6).tolist() == [0, 60, 0, 30, 10, 0]


@pytest.mark.parametrize("alpha", [1e-4, 0.15, 3.0])
def test_dirichlet_moments(alpha):
    samples = np.array(
        [noise.dirichlet(alpha * np.array([1.0, 1, 2]), seed) for seed in range(8000)]
    )
    assert samples.sum(axis=1) == pytest.approx(1)
    assert samples.mean(axis=0) == pytest.approx([0.25, 0.25, 0.5], abs=0.015)
    assert samples[:, 2].var() == pytest.approx(0.25 / (4 * alpha + 1), rel=0.05)


def test_shaped_noise_gives_half_to_the_likelier_moves():
    assert noise.shaped_alphas(np.array([0.9, 0.0999, 1e-4, 1e-8]), 8.0) == pytest.approx(
        [3, 3, 1, 1], abs=0.45
    )
    assert noise.shaped_alphas(np.array([0.5, 0.4999, 1e-9, 1e-9]), 8.0) == pytest.approx(
        [3, 3, 1, 1]
    )
    assert noise.shaped_alphas(np.full(30, 1 / 30), 6.0) == pytest.approx(np.full(30, 0.2))


def test_noise_is_mixed_into_the_root_and_never_reaches_the_cache():
    shared = searcher()
    clean = search(START, player())
    noisy = search(
        START, player({"kind": "dirichlet", "epsilon": 0.4, "concentration": 6}), 7, using=shared
    )
    assert noisy.priors == pytest.approx(
        0.6 * clean.priors + 0.4 * noise.dirichlet(np.full(30, 0.2), 7)
    )
    after = search(START, player(), using=shared)
    assert (after.priors == clean.priors).all()
    assert (after.visits == clean.visits).all()


def test_every_root_gets_fresh_noise_and_the_opponent_none():
    wild, calm = player({"kind": "dirichlet", "epsilon": 1.0}, simulations=8), player(simulations=8)
    games = run_jobs([GameJob(START, (wild, calm), seed, 3, 0) for seed in range(300)])
    replies, seconds = {}, {}
    for first, reply, second in (game.moves for game in games):
        replies.setdefault(first, set()).add(reply)
        seconds.setdefault(first, []).append(second)
    assert all(len(moves) == 1 for moves in replies.values())
    assert all(len(set(moves)) > 2 for moves in seconds.values() if len(moves) > 8)
    # The same noise twice would pick the same place in the list of legal moves.
    assert len({(game.moves[0], game.moves[2]) for game in games}) > 150


def test_dlshogi_noise_is_counted_and_left_out_of_recorded_visits():
    who = player({"kind": "dlshogi", "probability": 0.05}, simulations=200)
    found = search(START, who)
    assert (found.priors == search(START, player()).priors).all()
    assert 50 < found.noise_visits.sum() < 200
    assert (found.noise_visits <= found.visits).all()
    games = run_jobs(
        game_jobs(player({"kind": "dlshogi", "probability": 0.5}, simulations=1), who, 20, 1)
    )
    assert {game.visits[0] for game in games} == {0, 1}


def test_variety_is_the_chance_that_two_runs_differ():
    line = random_line(5, 10)
    who = player({"kind": "dirichlet"}, {"start": 0.5}, simulations=8)
    cold = replace(who, temperature=TemperatureSettings())
    probed, greedily = np.array(
        run_jobs([ProbeJob(line, 0, (who, cold), seed, 320, 0) for seed in range(1000)])
    ).T
    moves = [
        game.moves
        for game in run_jobs(
            [GameJob(line, (who, who), seed, 320, 0, stop_after=1) for seed in range(4000)]
        )
    ]
    assert np.mean(probed) == pytest.approx(
        np.mean(np.array(moves[::2]) != np.array(moves[1::2])), abs=0.03
    )
    assert run_jobs([ProbeJob(line, 0, (player(),), 0, 320, 0)]) == [[0]]
    # Sharing another's search changes nothing.
    alone = run_jobs([ProbeJob(line, 0, (cold,), seed, 320, 0) for seed in range(100)])
    assert alone == greedily[:100, None].tolist()
