import json
import math

import numpy as np
import pytest
from helpers import SHARED, needs_shared

from explore.rating import sprt
from explore.rating.elo import PAIR_SCORES, elo_of, rate, score_of
from explore.rating.tally import PairResult, Tally
from explore.rating.variety import average


def vectors(program):
    return json.loads((SHARED / "reference/elo_vectors.json").read_text())[program]


def pair_chances(score, draws=0.0):
    game = [1 - score - draws / 2, draws, score - draws / 2]
    return np.convolve(game, game)


def test_a_result_that_fishtest_also_gives():
    rating = rate([430, 61, 975, 70, 464])
    assert (rating.elo, rating.elo_low, rating.elo_high) == pytest.approx(
        (6.69, -3.67, 17.06), abs=0.02
    )
    assert rating.los == pytest.approx(0.897, abs=0.001)
    assert sprt.log_likelihood_ratio([10, 20, 40, 20, 10], 0, 30) == pytest.approx(
        -1.22911, abs=1e-5
    )
    assert sprt.bounds(0.05, 0.05) == pytest.approx((-2.944439, 2.944439))


@needs_shared
def test_elo_matches_the_large_reference_vectors():
    large = [vector for vector in vectors("fishtest") if sum(vector["counts"]) >= 100]
    assert len(large) == 7
    for vector in large:
        rating = rate(vector["counts"])
        assert rating.elo == pytest.approx(vector["elo"], abs=0.01)
        assert [rating.elo_low, rating.elo_high] == pytest.approx(vector["elo_95"], abs=1)
        assert rating.los == pytest.approx(vector["los"], abs=0.01)
    for vector in vectors("fastchess")[:3]:
        rating = rate(vector["counts"])
        assert rating.elo == pytest.approx(vector["elo"], abs=0.01)
        assert (rating.elo_high - rating.elo_low) / 2 == pytest.approx(
            vector["elo_half_width"], abs=1
        )


@needs_shared
def test_llrs_match_the_reference_vectors():
    cases = [
        (vector["counts"], llr)
        for vector in vectors("fishtest") + vectors("fastchess")
        for llr in vector.get("llr", [])
        if llr["model"] == "logistic" and llr["value"] is not None
    ]
    assert len(cases) > 50
    for counts, llr in cases:
        rounding = 1e-5 if sum(counts) < 10_000 else 0.005  # fastchess prints two decimals
        found = sprt.log_likelihood_ratio(counts, llr["elo0"], llr["elo1"])
        assert found == pytest.approx(llr["value"], abs=rounding)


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


@pytest.mark.parametrize(("truth", "wrong"), [(0, "h1"), (70, "h0")])
def test_sprt_error_rates(truth, wrong):
    rng, errors, runs = np.random.default_rng(truth), 0, 1000
    for _ in range(runs):
        counts, decision = [0] * 5, "undecided"
        outcomes = iter(rng.choice(5, 3000, p=pair_chances(score_of(truth), 0.03)).tolist())
        while decision == "undecided":
            counts[next(outcomes)] += 1
            decision = sprt.decide(sprt.log_likelihood_ratio(counts, 0, 70), 0.05, 0.05)
        errors += decision == wrong
    assert 0.02 < errors / runs < 0.05 + 2 * math.sqrt(0.05 * 0.95 / runs)


def test_varietys_error_counts_games_not_positions():
    values = np.random.default_rng(0).random(20)
    alone, copied = average(values, range(20)), average(values.repeat(8), np.arange(20).repeat(8))
    assert alone.error == pytest.approx(1.96 * values.std(ddof=1) / math.sqrt(20), rel=1e-3)
    assert (copied.mean, copied.error) == pytest.approx((alone.mean, alone.error))
