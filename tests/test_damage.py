import fuzzing
import kills
import pytest


@pytest.mark.parametrize("parser", fuzzing.SHARES)
def test_damaged_input_gives_a_result_or_a_clear_error(parser):
    count = 30 * fuzzing.SHARES[parser]
    assert fuzzing.fuzz(parser, count) < count


def test_a_sweep_that_is_killed_at_random_ends_as_an_unbroken_one():
    smaller = "games=4 trials=9 confirm_games=8 probes=16 variety_plies=8 workers=1"
    kills.survive(f"{kills.COMMANDS['sweep']} {smaller}", kills=1, seed=0)
