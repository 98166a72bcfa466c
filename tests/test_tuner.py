"""The tuner on simulated games, whose truth is known."""

import numpy as np
import pytest

from explore.rating.elo import score_of
from explore.tuning.parameters import Choice, Scale
from explore.tuning.study import Tuner
from explore.tuning.surrogate.design import Design
from explore.tuning.surrogate.effects import Reading
from explore.tuning.surrogate.model import BASELINE, Duel, Model, Problem, Trial
from explore.tuning.surrogate.optimum import best_on_average
from explore.tuning.surrogate.space import Space
from explore.tuning.surrogate.surface import Features, Surface

UNIT = Scale(0.0, 1.0)


def scouts(space, variety):
    return [(params, variety(params)) for params in map(space.params_at, space.spread(64, 1))]


def tune(
    parameters, elo, variety=lambda _: None, least=None, waves=5, games=200, seed=0, scouted=()
):
    problem = Problem(Space(parameters), least, scouted=scouted)
    rng, tuner = np.random.default_rng(seed), Tuner(problem, seed, games)
    true = {BASELINE: 0}

    def played(params, opponents):
        own = true[len(true) - 1] = elo(params)
        chances = {n: score_of(own - true[n]) for n in opponents}
        pairs = {n: [(1 - p) ** 2, 0, 2 * p * (1 - p), 0, p**2] for n, p in chances.items()}
        duels = [Duel(n, rng.multinomial(games // 8, pairs[n]).tolist()) for n in opponents]
        return Trial(params, duels, variety(params))

    for _ in range(waves):
        tuner.tell([played(*proposal) for proposal in tuner.propose_wave(4)])
    best, model = tuner.recommend(variety)
    ratings = tuner.ratings()
    return best, Reading(model, best, ratings).estimates(), ratings, [*true.values()][1:]


def test_it_finds_a_peak_and_what_matters_and_rates_its_trials():
    def elo(params):
        return 100 * (params["kind"] == "good") - 60 * np.log10(params["rate"] / 0.01) ** 2

    parameters = {
        "rate": Scale(1e-4, 1.0, log=True),
        "kind": Choice(("bad", "good", "worse")),
        "idle": Scale(1, 9, step=1, whole=True),
    }
    best, estimates, ratings, true = tune(parameters, elo)
    rate, kind, idle = estimates.effects.values()
    assert elo(best) > 90
    assert rate.elo_span > kind.elo_span > 2 * idle.elo_span
    assert kind.as_good == ["good"]
    assert rate.as_good[0] < 0.01 < rate.as_good[1]
    assert np.mean([x.elo_low < y < x.elo_high for x, y in zip(ratings, true, strict=True)]) > 0.85
    assert tune(parameters, elo, waves=1)[1].gain_from_doubling > estimates.gain_from_doubling


def test_it_buys_variety_where_it_is_cheap_and_says_when_a_range_ends():
    def variety(params):
        return (params["cheap"] + params["dear"]) / 2

    best, estimates, *_ = tune(
        {"cheap": UNIT, "dear": UNIT},
        lambda p: 200 - 50 * p["cheap"] - 300 * p["dear"],
        variety,
        0.7,
    )
    assert (best["cheap"], best["dear"]) == pytest.approx((1, 0.4), abs=0.05)
    assert [effect.at_edge for effect in estimates.effects.values()] == [True, False]
    assert np.diff([x.variety for x in estimates.front]).min() >= 0
    assert np.diff([x.elo for x in estimates.front]).max() < 0


@pytest.mark.parametrize(("least", "near"), [(0.8, 6), (5.0, 0)])
def test_most_first_trials_lie_at_the_limit_where_variety_is_scouted(least, near):
    def variety(params):
        return params["x"] * params["y"]

    space = Space({"x": UNIT, "y": UNIT})
    scouted = scouts(space, variety)
    plain, guided = (
        Tuner(Problem(space, least, scouted=x), 0, 64).propose() for x in ([], scouted)
    )
    moved = [new for new, old in zip(guided, plain, strict=True) if new != old]
    assert [*map(variety, moved)] == pytest.approx([least] * near, rel=0.12)
    assert len({tuple(params.values()) for params in guided}) == 8


def test_with_scouts_the_range_holds_the_best_point_of_a_curved_limit():
    def variety(params):
        return params["x"] * params["y"]

    def elo(params):  # on the limit, x² + 4 y² is lowest where x = 2 y
        return 150 - 150 * (params["x"] ** 2 + 4 * params["y"] ** 2)

    keys = {"x": UNIT, "y": UNIT}
    scouted = scouts(Space(keys), variety)
    for seed in range(4):
        best, estimates, *_ = tune(keys, elo, variety, 0.18, 2, 64, seed, scouted)
        low, high = estimates.effects["x"].as_good
        assert low < 0.6 < high
        assert variety(best) == pytest.approx(0.18, abs=0.015)


def test_the_range_of_the_best_value_holds_it_and_is_wide_when_games_are_few():
    def ranges(games, waves):
        bowl = {"x": UNIT, "y": UNIT}, lambda p: -300 * ((p["x"] - 0.3) ** 2 + (p["y"] - 0.6) ** 2)
        runs = (tune(*bowl, games=games, waves=waves, seed=seed)[1] for seed in range(8))
        return np.array([run.effects["x"].as_good for run in runs])

    few, many = ranges(8, 1), ranges(400, 3)
    assert sum(low <= 0.3 <= high for low, high in [*few, *many]) >= 14
    assert np.diff(few).mean() > 0.5 > 0.25 > np.diff(many).mean()


def test_it_climbs_a_narrow_ridge_and_then_plays_across_the_top():
    space, top = Space(dict.fromkeys("abcdef", UNIT)), np.array([30, 35, 40, 60, 45, 35])

    def trial(point):
        offset = (point - top) / 100
        score = score_of(100 - 1800 * offset.var() - 4 * offset.sum() ** 2)
        pairs = 20_000 * np.array([(1 - score) ** 2, 0, 2 * score * (1 - score), 0, score**2])
        return Trial(space.params_at(point), [Duel(BASELINE, pairs)], None)

    model = Model(Problem(space), [*map(trial, space.spread(64, 0))], 0)
    assert best_on_average(model) == pytest.approx(top, abs=2)
    design = Design(model, 64)
    wave = design.trials(8)
    offsets = np.vstack([model.points, wave]) - top
    for number, opponents in enumerate(design.opponents(wave, 4), 64):
        assert max(opponents) < number
        assert offsets[number] @ offsets[[n for n in opponents if n != BASELINE]].mean(0) < 0


def test_a_surface_interpolates_and_its_draws_agree_with_it():
    rng, space = np.random.default_rng(0), Space({"x": UNIT, "y": UNIT})
    points, elsewhere = space.spread(48, 0), rng.integers(5, 96, (30, 2))

    def truth(levels):
        return 0.5 + 0.2 * np.sin(3 * levels[:, 0] / 100) * levels[:, 1] / 100

    features = Features(space, points)
    surface = Surface(features, features(points), lambda _: (truth(points), np.full(48, 1e6)), 0.1)
    mean = features(elsewhere) @ surface.weights
    assert mean == pytest.approx(truth(elsewhere), abs=0.005)
    assert features(elsewhere) @ surface.draws(400, rng).mean(0) == pytest.approx(mean, abs=0.002)
