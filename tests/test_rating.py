import functools
import itertools
import math

import numpy as np
import pytest
from scipy import optimize

from explore.rating import sprt
from explore.rating.elo import PAIR_SCORES, elo_of, rate, score_of
from explore.rating.tally import PairResult, Tally
from explore.rating.variety import average

# Counts are the pairs that scored 0, ½, 1, 1½ and 2 points. These are what fishtest's `get_elo`
# and `LLR_logistic` return at its commit b8eecff2.
FISHTEST_ELO = [  # counts, Elo, its 95% interval, and the likelihood of superiority
    ([10, 20, 40, 20, 10], 0.00, -37.4, 37.4, 0.500),
    ([25, 0, 50, 0, 25], 0.00, -48.5, 48.5, 0.500),
    ([20, 0, 50, 0, 30], 34.86, -12.9, 84.0, 0.923),
    ([35, 6, 98, 9, 52], 32.23, 0.0, 65.0, 0.975),
    ([52, 9, 98, 6, 35], -32.23, -65.0, 0.0, 0.025),
    ([430, 61, 975, 70, 464], 6.69, -3.7, 17.1, 0.897),
    ([3, 110, 760, 124, 3], 2.43, -3.0, 7.9, 0.808),
]
HYPOTHESES = [(0, 5), (0, 30), (-10, 10)]
FISHTEST_LLR = [  # counts, and the ratio for each pair of hypotheses
    ([10, 20, 40, 20, 10], [-0.034507, -1.22911, 0.0]),
    ([25, 0, 50, 0, 25], [-0.020708, -0.741965, 0.0]),
    ([20, 0, 50, 0, 30], [0.267474, 0.987185, 1.150392]),
    ([35, 6, 98, 9, 52], [0.541311, 1.887841, 2.341616]),
    ([52, 9, 98, 6, 35], [-0.63041, -5.080284, -2.341616]),
    ([430, 61, 975, 70, 464], [0.748868, -8.875808, 4.777221]),
    ([1, 0, 9, 2, 38], [0.67858, 3.912392, 2.735492]),
    ([3, 110, 760, 124, 3], [-0.04309, -42.202269, 6.031931]),
    ([0, 0, 0, 0, 50], [0.714409, 4.131341, 2.878346]),
    ([50, 0, 0, 0, 0], [-0.724764, -4.503698, -2.878346]),
    ([0, 0, 50, 0, 0], [-0.717606, -4.494818, 0.0]),
    ([0, 0, 0, 0, 1], [0.014316, 0.082781, 0.057679]),
    ([0, 0, 1, 0, 0], [-0.011282, -0.085288, 0.0]),
    ([0, 0, 1, 0, 1], [0.02856, 0.165113, 0.115071]),
    ([1, 0, 0, 0, 1], [-0.000208, -0.007467, 0.0]),
    ([1, 0, 2, 1, 1], [0.014412, 0.053595, 0.061809]),
    ([1, 0, 4, 0, 5], [0.09453, 0.523362, 0.383729]),
    ([0, 0, 0, 0, 0], [-1e-06, -3.7e-05, 0.0]),
]
FISHTEST_NORMALIZED_LLR = [  # the same from `LLR_normalized`, for (0, 5) and (0, 30)
    ([10, 20, 40, 20, 10], [-0.020709, -0.744183]),
    ([25, 0, 50, 0, 25], [-0.020709, -0.742828]),
    ([20, 0, 50, 0, 30], [0.26721, 0.985737]),
    ([35, 6, 98, 9, 52], [0.517392, 1.870223]),
    ([52, 9, 98, 6, 35], [-0.599784, -4.826876]),
    ([430, 61, 975, 70, 464], [0.736912, -7.958046]),
    ([1, 0, 9, 2, 38], [0.854889, 4.824248]),
    ([3, 110, 760, 124, 3], [0.353813, -4.122515]),
    ([0, 0, 0, 0, 50], [1.007195, 5.720578]),
    ([50, 0, 0, 0, 0], [-1.027902, -6.4607]),
    ([0, 0, 50, 0, 0], [-0.017561, -0.733333]),
    ([0, 0, 0, 0, 1], [0.020153, 0.114448]),
    ([0, 0, 1, 0, 0], [-0.000215, -0.012062]),
    ([0, 0, 1, 0, 1], [0.028397, 0.159476]),
    ([1, 0, 0, 0, 1], [-0.000415, -0.014824]),
    ([1, 0, 2, 1, 1], [0.013886, 0.052747]),
    ([1, 0, 4, 0, 5], [0.103123, 0.558848]),
    ([0, 0, 0, 0, 0], [-1e-06, -3.7e-05]),
]


def pair_chances(score, draws=0.0):
    game = [1 - score - draws / 2, draws, score - draws / 2]
    return np.convolve(game, game)


def nelo_of(chances):
    mean = np.dot(chances, PAIR_SCORES)
    variance = np.dot(chances, (np.array(PAIR_SCORES) - mean) ** 2)
    return 800 / math.log(10) * (mean - 0.5) / math.sqrt(2 * variance)


@pytest.mark.parametrize(("counts", "elo", "low", "high", "los"), FISHTEST_ELO)
def test_elo_is_fishtests(counts, elo, low, high, los):
    rating = rate(counts)
    assert (rating.elo, rating.los) == pytest.approx((elo, los), abs=0.01)
    assert (rating.elo_low, rating.elo_high) == pytest.approx((low, high), abs=1)


def test_a_long_match_has_fishtests_interval_closely():
    rating = rate([430, 61, 975, 70, 464])
    assert (rating.elo_low, rating.elo_high) == pytest.approx((-3.67, 17.06), abs=0.02)
    assert rating.los == pytest.approx(0.897, abs=0.001)


def test_llrs_and_their_bounds_are_fishtests():
    for counts, expected in FISHTEST_LLR:
        found = [sprt.log_likelihood_ratio(counts, *hypotheses) for hypotheses in HYPOTHESES]
        assert found == pytest.approx(expected, abs=1e-5), counts
    assert sprt.bounds(0.05, 0.05) == pytest.approx((-2.944439, 2.944439))


def test_normalised_llrs_are_fishtests():
    for counts, expected in FISHTEST_NORMALIZED_LLR:
        found = [sprt.log_likelihood_ratio(counts, 0, elo1, "normalized") for elo1 in (5, 30)]
        assert found == pytest.approx(expected, abs=1e-5), counts
    for counts, hypotheses, llr in [
        ([365, 16618, 36229, 16974, 390], (0, 2), 2.250368),
        ([127, 4883, 10712, 5150, 104], (-1.75, 0.25), 3.010154),
        ([0, 0, 0, 0, 5550], (0, 5), 111.797555),
    ]:
        found = sprt.log_likelihood_ratio(counts, *hypotheses, "normalized")
        assert found == pytest.approx(llr, abs=1e-5)
    assert sprt.normalized_elo([34, 54, 63, 64, 75]) == pytest.approx(57.9356, abs=1e-4)
    assert sprt.normalized_elo([0, 0, 0, 7, 0]) is None


def test_normalised_llrs_are_those_of_a_general_optimiser():
    def most_likely(counts, nelo):
        def chances(logits):
            return np.exp(logits) / np.exp(logits).sum()

        best = optimize.minimize(
            lambda x: -counts @ np.log(chances(x)) / counts.sum(),
            np.log(counts),
            constraints={"type": "eq", "fun": lambda x: (nelo_of(chances(x)) - nelo) / 100},
            tol=1e-12,
        )
        return -best.fun * counts.sum()

    rng = np.random.default_rng(0)
    for _ in range(10):
        counts, (low, high) = rng.integers(5, 60, 5), np.sort(rng.uniform(-1, 1, 2)) * sprt.MAX_NELO
        found = sprt.log_likelihood_ratio(counts.tolist(), low, high, "normalized")
        assert found == pytest.approx(
            most_likely(counts, high) - most_likely(counts, low), abs=0.01
        )


def test_any_counts_have_a_normalised_llr_at_the_widest_hypotheses():
    for counts in itertools.product((0, 1, 10**6), repeat=5):
        ours, theirs = (
            sprt.log_likelihood_ratio(x, -sprt.MAX_NELO, sprt.MAX_NELO, "normalized")
            for x in (counts, counts[::-1])
        )
        assert ours == pytest.approx(-theirs, rel=1e-4, abs=0.01)


def test_elo_and_llrs_are_what_fastchess_expects():
    """In its own tests, at its commit 74deac23."""
    for counts, elo, margin in [
        ([34, 54, 63, 64, 75], 55.58, 27.65),
        ([332, 433, 498, 333, 334], -8.64, 10.33),
        ([7895, 8757, 5685, 568, 9999], -21.04, 2.95),
    ]:
        rating = rate(counts)
        assert rating.elo == pytest.approx(elo, abs=0.01)
        assert (rating.elo_high - rating.elo_low) / 2 == pytest.approx(margin, abs=1)
    for counts, hypotheses, llr in [
        ([223, 9863, 21279, 10037, 246], (0.5, 2.5), -3.07),
        ([871, 26175, 55983, 26678, 821], (0, 2), -4.98),
    ]:
        assert sprt.log_likelihood_ratio(counts, *hypotheses) == pytest.approx(llr, abs=0.005)


@pytest.mark.parametrize("pairs", [30, 35, 50, 100, 400])
@pytest.mark.parametrize(
    "chances",
    [
        *(pair_chances(score) for score in (0.5, 0.6, 0.75, 0.9, 0.97, 0.01)),
        pair_chances(0.55, draws=0.5),
        [0.02, 0, 0.96, 0, 0.02],
        [0, 0, 0.9, 0, 0.1],
        [0, 0, 0.97, 0, 0.03],
        [0.03, 0.01, 0.8, 0.01, 0.15],
    ],
)
def test_intervals_cover_the_truth(pairs, chances):
    truth = elo_of(np.dot(chances, PAIR_SCORES))
    samples = np.random.default_rng(pairs).multinomial(pairs, chances, 10_000)
    outcomes, repeats = np.unique(samples, axis=0, return_counts=True)
    ratings = [rate(counts) for counts in outcomes.tolist()]
    covered = [(r.elo_low or -math.inf) <= truth <= (r.elo_high or math.inf) for r in ratings]
    assert repeats @ covered >= 9300


def test_degenerate_matches_are_finite_and_unsure():
    two_games, sweep, split = rate([0, 0, 0, 0, 1]), rate([0, 0, 0, 0, 10]), rate([0, 0, 50, 0, 0])
    assert two_games.verdict == "no_difference"
    assert (sweep.verdict, sweep.elo_high) == ("better", None)
    assert 0 < sweep.elo_low < sweep.elo < 1000
    assert sweep.elo > rate([0, 0, 0, 1, 9]).elo
    assert (split.elo, split.los) == (0, 0.5)
    assert split.elo_high > 15


def test_swapping_the_players_mirrors_the_rating():
    for counts in np.random.default_rng(0).integers(1, 40, (100, 5)).tolist():
        ours, theirs = rate(counts), rate(counts[::-1])
        assert ours.elo_low < ours.elo < ours.elo_high
        assert (ours.elo, ours.elo_low, ours.los) == pytest.approx(
            (-theirs.elo, -theirs.elo_high, 1 - theirs.los)
        )


def test_copies_never_narrow_an_interval():
    pairs = [
        PairResult((2, 2), 100, 1),
        PairResult((2, 0), 100, 2),
        PairResult((0, 0), 100, 3),
    ]
    once, often, by_chance = Tally(True), Tally(True), Tally(False)
    for pair in pairs:
        once.add(pair)
    for pair in pairs + pairs[:1] * 27:
        often.add(pair)
        by_chance.add(pair)
    assert often.rating() == once.rating()
    assert by_chance.all.evidence == pytest.approx([0.1, 0, 0.1, 0, 2.8])


def share_accepting(hypothesis, chances, elo1, model, runs, seed):
    @functools.cache
    def decide(*counts):
        return sprt.decide(sprt.log_likelihood_ratio(counts, 0, elo1, model), 0.05, 0.05)

    rng, accepted = np.random.default_rng(seed), 0
    for _ in range(runs):
        counts, decision = [0] * 5, "undecided"
        outcomes = iter(rng.choice(5, 3000, p=chances).tolist())
        while decision == "undecided":
            counts[next(outcomes)] += 1
            decision = decide(*counts)
        accepted += decision == hypothesis
    return accepted / runs


@pytest.mark.parametrize(("truth", "wrong"), [(0, "h1"), (70, "h0")])
@pytest.mark.parametrize(
    ("model", "draws", "runs"), [("logistic", 0.03, 1000), ("normalized", 0.5, 300)]
)
def test_sprt_error_rates(truth, wrong, model, draws, runs):
    elo1 = 70 if model == "logistic" else nelo_of(pair_chances(score_of(70), draws))
    errors = share_accepting(wrong, pair_chances(score_of(truth), draws), elo1, model, runs, truth)
    assert 0.02 < errors < 0.05 + 2 * math.sqrt(0.05 * 0.95 / runs)


def test_varietys_error_counts_games_not_positions():
    values = np.random.default_rng(0).random(20)
    alone, copied = average(values, range(20)), average(values.repeat(8), np.arange(20).repeat(8))
    assert alone.error == pytest.approx(1.96 * values.std(ddof=1) / math.sqrt(20), rel=1e-3)
    assert (copied.mean, copied.error) == pytest.approx((alone.mean, alone.error))
