import json
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from explore.rating.replicates import rate_replicates
from helpers import QUICK, records, write
from scipy import stats

from explore import api
from explore.errors import InputError
from explore.rating.elo import elo_of, moments, rate, score_of

SMALL = """
goal: learning
game: hex
board_size: 5
start: random
model: {blocks: 1, channels: 16}
train: {epochs: 3, batch_size: 64, learning_rate: 0.01}
probes: 16
params:
"""


def test_self_play_without_exploration_teaches_less():
    write("control.yaml", SMALL + "  noise.epsilon: [0]\n  temperature.start: [0]")
    result = api.sweep(
        *("control.yaml", "selfplay.games=300", "all.search.simulations=8"),
        *("trials=1", "games=2", "confirm_games=384", "confirm_seeds=4"),
    )
    found = result["recommended"]
    assert (result["verdict"], len(found["elo_by_seed"])) == ("worse", 4)
    assert found["unique_positions"] < 0.01 < result["baseline"]["unique_positions"]
    students = list(Path(result["report"]).parent.glob("students/*"))
    assert len({path.read_bytes() for path in students}) == len(students) == 2 + 2 * 4


def test_trials_get_equal_simulations_and_a_lost_student_is_trained_again():
    write("s.yaml", SMALL + "  search.simulations: [2, 8]\n  train.td_lambda: interval(0, 1)")
    words = ("s.yaml", *QUICK, "selfplay.games=40", "games=4", "confirm_games=4", "confirm_seeds=2")
    result = api.sweep(*words, trials=4)
    folder, plies = Path(result["report"]).parent, Counter()
    for entry in map(json.loads, (folder / "journal.jsonl").read_text().splitlines()):
        plies[entry.get("match")] += sum(len(game["moves"]) for game in entry.get("games", ()))
    assert {trial["params"]["search.simulations"] for trial in result["trials"]} == {2, 8}
    for trial in result["trials"]:
        spent = plies[f"selfplay/{trial['match']}"] * trial["params"]["search.simulations"]
        assert 1 <= spent / (4 * plies["selfplay/baseline"]) < 1.3
    assert (
        Path(result["recommended"]["file"]).read_text().startswith("# Train with: train.td_lambda=")
    )

    games, student = records(result)[:16], (folder / "students/trial-0.safetensors").read_bytes()
    shutil.rmtree(folder / "students")
    assert records(api.sweep(*words, trials=5))[:16] == games
    assert (folder / "students/trial-0.safetensors").read_bytes() == student


def test_the_interval_is_students_t_unless_the_games_alone_give_a_wider_one():
    matches = [[2, 0, 30, 0, 68], [30, 0, 50, 0, 20], [10, 0, 40, 0, 50], [25, 0, 50, 0, 25]]
    test = stats.ttest_1samp([moments(counts)[0] for counts in matches], 0.5)
    found = rate_replicates(matches)
    assert [found.elo_low, found.elo_high] == pytest.approx(
        list(map(elo_of, test.confidence_interval()))
    )
    assert found.los == pytest.approx(1 - test.pvalue / 2)
    assert rate_replicates([matches[0]] * 4) == rate([4 * count for count in matches[0]])


def test_intervals_cover_the_truth_when_training_is_noisy():
    rng, covered, games_alone = np.random.default_rng(0), 0, 0
    for _ in range(1000):
        chances = [score_of(elo) for elo in rng.normal(0, 50, 6)]
        matches = [
            rng.multinomial(50, [(1 - p) ** 2, 0, 2 * p * (1 - p), 0, p**2]).tolist()
            for p in chances
        ]
        covered += rate_replicates(matches).verdict == "no_difference"
        games_alone += rate(np.sum(matches, axis=0).tolist()).verdict == "no_difference"
    assert covered > 940 > 850 > games_alone


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["temperature", "train.epochs=2"], "train.epochs: .* because goal is tradeoff"),
        (["temperature", "params.train.td_lambda=0,1"], "because goal is tradeoff"),
        (["temperature", "goal=learning", "model.blocks=2"], "size is that of `start`"),
        (["temperature", "goal=learning", "params.selfplay.games=1,2"], "there is no such key"),
    ],
)
def test_bad_settings_are_refused(words, message):
    with pytest.raises(InputError, match=message):
        api.sweep(*words)
