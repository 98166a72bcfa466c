"""Each setting that changes what self-play teaches, against its rule."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from helpers import SHOGI, game_jobs, player, random_line, run_jobs, search
from test_data import file_of, whole

from explore.games.protocol import BLACK, Line, Outcome
from explore.learning.recipe import plan_recipe
from explore.learning.restarts import RestartedOpenings, draw_restarts, misjudgment
from explore.records import hcpe
from explore.search.temperature import move_distribution
from explore.workers.settings import SelfPlaySettings

NOISE = {"kind": "dirichlet", "epsilon": 0.5}


def test_only_full_searches_are_trained_on_and_the_others_have_no_noise():
    who, caps = player(NOISE, simulations=12), SelfPlaySettings(full_searches=0.25)
    jobs, trained = game_jobs(who, who, 8, 30, self_play=caps), []
    for job, game in zip(jobs, run_jobs(jobs), strict=True):
        own = hcpe.trained_plies(game.hcpe3)[len(job.opening.moves) :]
        trained += own
        ply = own.index(False)
        quick = search(job.opening.then(*game.moves[:ply]), player(simulations=2))
        assert game.values[ply] == pytest.approx(quick.value, abs=1e-4)
        assert max(n for n, full in zip(game.visits, own, strict=True) if not full) <= 2
        assert max(game.visits) > 2
    assert np.mean(trained) == pytest.approx(0.25, abs=0.07)


@pytest.mark.parametrize("seed", range(3))
def test_forced_playouts_are_played_and_then_pruned(seed):
    who, total = player(NOISE, simulations=200, forced_playouts=2.0), 200
    result = search(random_line(seed, 20), who, seed)
    forced = np.sqrt(2 * result.priors * total)
    assert (result.visits >= forced - 1.5)[result.visits > 0].all()

    c = who.search.c_init + math.log((total + who.search.c_base + 1) / who.search.c_base)

    def score(move, visits):
        return result.values[move] + c * result.priors[move] * math.sqrt(total) / (1 + visits)

    limit, wanted = score(result.top, result.visits[result.top]), result.visits.copy()
    for move in set(range(len(wanted))) - {result.top}:
        allowed = range(max(0, int(wanted[move]) - int(forced[move])), int(wanted[move]))
        left = min((n for n in allowed if score(move, n) <= limit), default=wanted[move])
        wanted[move] = left if left > 1 else 0
    assert result.targets.tolist() == wanted.tolist() != result.visits.tolist()


@pytest.mark.parametrize(("cost", "share"), [(0.02, 0), (0.05, 0.5), (0.3, 1)])
def test_an_exploratory_blunder_does_not_pass_the_result_back(cost, share):
    line, values = random_line(0, 3), [0.5, 0.4, 0.6 + cost]
    position, turns = SHOGI.position(Line(line.start)), []
    for ply, text in enumerate(line.moves):
        move = position.parse_move(text)
        top = next(x for x in position.legal_moves() if (x != move) == (ply == 1))
        turns.append((move, values[ply], hcpe.only_candidate(top)))
        position.play(move)
    data = hcpe.hcpe3_game(SHOGI, Line(line.start), turns, Outcome(BLACK, "checkmate"))
    assert whole(file_of(data), td_lambda=1).values.tolist() == [1, 0, 1]
    found = whole(file_of(data), td_lambda=1, deblunder=0.05).values
    assert found == pytest.approx([1 - 0.4 * share, 0.4 * share, 1], abs=0.01)


def test_gumbel_with_a_temperature_draws_its_moves_by_visits():
    who = player(None, {"start": 1.0, "plies": 2}, algorithm="gumbel", gumbel_scale=0.0)
    result = search(random_line(0, 6), who)
    assert move_distribution(result, who.temperature, 0) == pytest.approx(result.visits / 32)
    (job,) = game_jobs(who, who, 1, 4)
    games = run_jobs([replace(job, seed=seed) for seed in range(8)])
    assert len({game.moves[0] for game in games}) > 1
    assert all(all(game.top[2:]) for game in games)


def test_simulations_rise_evenly_over_a_run():
    recipe = plan_recipe("hex", ["iterations=4", "first_simulations=0.25"])
    assert [recipe.expert_at(n).search.simulations for n in (1, 2, 3, 4)] == [8, 16, 24, 32]


def test_restarts_take_their_share_of_the_openings():
    openings = RestartedOpenings(range(100), ["x", "y"], 0.25)
    assert [openings[n] for n in range(8)] == [0, 1, 2, "x", 3, 4, 5, "y"]


@pytest.mark.parametrize("choose", ["recent", "misjudged"])
def test_restarts_are_drawn_evenly_or_by_how_wrong_the_later_values_were(choose):
    recipe = plan_recipe("hex", ["restarts.share=0.5", f"restarts.choose={choose}"])
    game = recipe.run.rules
    record = {"start": game.start, "opening": ["a1"], "moves": ["b1", "c1", "d1"]}
    record |= {"values": [0.9, 0.7, 0.0], "result": "black"}
    errors = np.array([(0.81 + 0.09) / 3, 0.09 / 2, 0])
    assert misjudgment(game, record) == pytest.approx(errors)
    drawn = Counter(len(line.moves) for line in draw_restarts(recipe, 2, [record] * 2000))
    wanted = errors / errors.sum() if choose == "misjudged" else np.full(3, 1 / 3)
    assert [drawn[n] / 2000 for n in (1, 2, 3)] == pytest.approx(wanted, abs=0.03)
