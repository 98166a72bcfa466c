"""A race's intervals, on simulated runs whose truth is known."""

import numpy as np
import pytest
from scipy import stats

from explore.rating.bradley_terry import Standings
from explore.rating.elo import score_of
from explore.rating.seeds import Gaps, Speedup, luck_of, rate_gaps, speedup_of


def simulated_curve(rng, seeds, elo_at, luck, games=128):
    """A at each share of the compute meets B's run of the same seed, and all are rated as one."""
    lengths = {f"a{n}": elo for n, elo in elo_at.items()} | {"b": 0}
    names = [f"{length}/{seed}" for length in lengths for seed in range(seeds)]
    elo = {name: rng.normal(lengths[name.partition("/")[0]], luck) for name in names}
    meetings = [(f"a{n}/{seed}", f"b/{seed}", games) for n in elo_at for seed in range(seeds)]
    meetings += [(f"a0/{seed}", f"b/{seed - 1}", games // 2) for seed in range(1, seeds)]
    points = np.zeros((len(names), len(names)))
    for a, b, count in meetings:
        won = rng.binomial(count, score_of(elo[a] - elo[b]))
        points[names.index(a), names.index(b)] = won
        points[names.index(b), names.index(a)] = count - won
    standings, curve = Standings(names, points), {}
    for n in elo_at:
        a, b = ([f"{length}/{seed}" for seed in range(seeds)] for length in (f"a{n}", "b"))
        curve[n] = Gaps(standings.elo_of(a) - standings.elo_of(b), standings.error_between(a, b))
    return curve


def test_the_interval_is_students_t_unless_the_games_alone_give_a_wider_one():
    by_seed = np.array([120.0, -35, 60, 10])
    test, found = stats.ttest_1samp(by_seed, 0), rate_gaps(Gaps(by_seed, 15))
    assert [found.elo_low, found.elo_high] == pytest.approx(list(test.confidence_interval()))
    assert found.los == pytest.approx(1 - test.pvalue / 2)
    agreed = rate_gaps(Gaps(np.full(4, 10.0), 15))
    assert [agreed.elo_low, agreed.elo_high] == pytest.approx(stats.norm.interval(0.95, 10, 15))


@pytest.mark.parametrize(("seeds", "truth", "luck"), [(4, 0, 110), (4, 200, 20), (8, 150, 110)])
def test_intervals_of_elo_cover_the_truth(seeds, truth, luck):
    rng = np.random.default_rng(0)
    gaps = [simulated_curve(rng, seeds, {0: truth}, luck)[0] for _ in range(600)]
    assert np.mean([x.elo_low < truth < x.elo_high for x in map(rate_gaps, gaps)]) >= 0.93
    assert np.sqrt(np.mean([luck_of(x) ** 2 for x in gaps])) == pytest.approx(luck, abs=12)


def test_intervals_of_the_speedup_cover_the_truth():
    rng, truth = np.random.default_rng(0), 3
    elo_at = {n: 200 * np.log2(truth / 2**n) for n in range(4)}
    found = [speedup_of(simulated_curve(rng, 4, elo_at, 80)) for _ in range(120)]
    covered = [(x.speedup_low or 0) <= truth <= (x.speedup_high or np.inf) for x in found]
    assert np.mean(covered) >= 0.93
    assert np.median([x.speedup for x in found]) == pytest.approx(truth, rel=0.1)
    assert np.median([x.speedup_low or 0 for x in found]) > 1.5


def test_a_speedup_beyond_the_runs_is_only_a_bound():
    def steady(elo):
        return Gaps(np.full(4, float(elo)), 5)

    assert speedup_of({0: steady(400), 1: steady(200)}) == Speedup(None, 2, None)
    assert speedup_of({-1: steady(-200), 0: steady(-400)}) == Speedup(None, None, 0.5)
    assert speedup_of({0: steady(100), 1: steady(-100)}).speedup == pytest.approx(2**0.5, rel=0.02)
