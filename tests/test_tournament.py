import itertools
import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from helpers import QUICK, invoke, mlflow_client, records, write

from explore import api
from explore.errors import InputError
from explore.rating.bradley_terry import ELO_PER_UNIT, Pair, fit, rate_players
from explore.rating.elo import rate, score_of


# What KataGo's rating script gives. `won` is A's points from B, A's from C, and B's from C.
@pytest.mark.parametrize(
    ("games", "won", "elo", "gap_errors"),
    [
        (100, (60, 75, 58.5), [85.092, -3.583, -81.3], [29.55, 30.669, 29.432]),
        (20, (20, 20, 11), [491.853, -150.201, -182.354], [180.44, 181.737, 74.944]),
    ],
)
def test_ratings_are_katagos(games, won, elo, gap_errors):
    points = np.zeros((3, 3))
    for (i, j), taken in zip(itertools.combinations(range(3), 2), won, strict=True):
        points[i, j], points[j, i] = taken, games - taken
    strengths, inverse = fit(points)
    assert ELO_PER_UNIT * strengths == pytest.approx(elo, abs=0.01)
    errors = [
        ELO_PER_UNIT * (inverse[i, i] + inverse[j, j] - 2 * inverse[i, j]) ** 0.5
        for i, j in itertools.combinations(range(3), 2)
    ]
    assert errors == pytest.approx(gap_errors, abs=0.01)


def test_two_players_get_a_matchs_rating():
    counts = [30, 20, 200, 40, 60]
    scores = [points / 2 for points, count in enumerate(counts) for _ in range(count)]
    found, wanted = (
        rate_players(2, [Pair(0, 1, *item) for item in enumerate(scores)])[0][1],
        rate(counts),
    )
    assert (found.elo, found.elo_low, found.elo_high) == pytest.approx(
        (wanted.elo, wanted.elo_low, wanted.elo_high), abs=0.5
    )


@pytest.mark.parametrize(("openings", "bias", "taste"), [(10, 0, 0), (40, 300, 0), (40, 0, 200)])
def test_intervals_cover_the_truth(openings, bias, taste):
    """An opening may favour a colour (`bias`), or suit a player in all its games (`taste`)."""
    rng, elo, covered, widths = np.random.default_rng(0), np.array([0, 50, 120, 200]), [], []

    def play(count):
        for opening in range(count):
            lean, form = rng.normal(0, bias), elo + rng.normal(0, taste, 4)
            for i, j in itertools.combinations(range(4), 2):
                wins = (
                    rng.random() < score_of(form[i] - form[j] + side * lean) for side in (1, -1)
                )
                yield Pair(i, j, opening, sum(wins))

    truth = [row[0].elo for row in rate_players(4, list(play(20_000)))]
    for _ in range(300):
        for row, wanted in zip(rate_players(4, list(play(openings)))[1:], truth[1:], strict=True):
            covered.append(row[0].elo_low < wanted < row[0].elo_high)
            widths.append(row[0].elo_high - row[0].elo_low)
    assert 0.93 < np.mean(covered) < 0.995


def test_a_player_that_never_loses_has_no_upper_bound():
    pairs = [Pair(*x) for n in range(10) for x in ((0, 1, n, 2), (0, 2, n, 2), (1, 2, n, n % 3))]
    ratings = rate_players(3, pairs)
    assert ratings[0][1].elo_high is None and ratings[1][0].elo_low is None
    assert ratings[0][1].elo_low > 0 and None not in (ratings[1][2].elo_low, ratings[1][2].elo_high)


def test_a_round_robin_on_every_first_move_of_hex():
    write("=1+1 $水匠$.yaml", "search: {algorithm: mcs}")
    words = ("raw", "=1+1 $水匠$.yaml", "puct", "puct", "game=hex", "board_size=5", *QUICK)
    run = invoke("tournament", *words, "openings=first_moves", "d.search.simulations=16", "--json")
    result = json.loads(run.stdout)
    names = [rating["name"] for rating in result["ratings"]]
    assert names == ["raw", "=1+1 $水匠$", "puct (c)", "puct (d)"]
    assert (result["games"], result["ratings"][0]["elo"]) == (6 * 2 * 25, 0)
    played = Counter((r["match"], r["black"], *r["opening"]) for r in records(result))
    assert len(played) == result["games"] and len({move for *_, move in played}) == 25

    client = mlflow_client()
    assert client.get_run(result["run_id"]).data.metrics["d.elo"] == result["ratings"][3]["elo"]
    assert len(client.search_runs([result["experiment_id"]])) == 1 + 6
    table = Path(result["report"]).with_name("cross_table.csv").read_text("utf-8").splitlines()
    assert table[4].startswith(f"4. puct (d),{result['matches'][2]['losses'] / 50:.1%},")


def test_a_gauntlet_grows_and_copies_never_narrow_its_intervals():
    words = (
        *QUICK,
        "format=gauntlet",
        "openings=none",
        "game=hex",
        "c.search.c_init=3",
    )
    few, many = (api.tournament(["puct", "raw", "puct"], *words, games=n) for n in (2, 40))
    assert [match["match"] for match in many["matches"]] == ["1-2", "1-3"]
    assert (many["games"], many["run_id"]) == (80, few["run_id"])
    for before, after in zip(few["ratings"], many["ratings"], strict=True):
        assert after["elo"] == pytest.approx(before["elo"])
        assert (after["elo_low"] or -np.inf) <= (before["elo_low"] or -np.inf)


@pytest.mark.parametrize(
    ("players", "words", "message"),
    [
        (["puct"], [], "a tournament takes 2 to 100 players"),
        (["puct", "mcs"], ["all.search.learning_rate=1"], "search.algorithm is mcs"),
        (["puct", "mcs"], ["c.name=x"], "c.name: there is no such key"),
    ],
)
def test_bad_settings_are_refused(players, words, message):
    with pytest.raises(InputError, match=message):
        api.tournament(players, *words)
