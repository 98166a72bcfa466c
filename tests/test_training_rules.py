from dataclasses import replace

from helpers import SHOGI, game_jobs, player, run_jobs

from explore.search.training_settings import TrainingSettings
from explore.workers.jobs import Turn
from explore.workers.settings import SelfPlaySettings

PLAIN = player(simulations=4)
RESIGNS = replace(PLAIN, training=TrainingSettings(resign_below=0.3))


def training_games(who, count=8):
    return game_jobs(who, who, count, 80, self_play=SelfPlaySettings())


def test_a_training_game_ends_where_either_side_first_sees_it_decided():
    endings = set()
    for job, whole, cut in zip(
        training_games(PLAIN),
        run_jobs(training_games(PLAIN)),
        run_jobs(training_games(RESIGNS)),
        strict=True,
    ):
        ply, value = next((n, x) for n, x in enumerate(whole.values) if abs(x - 0.5) > 0.2)
        mover, won = (len(job.opening.moves) + ply) % 2, value > 0.5
        assert cut.moves == whole.moves[: ply + won]
        assert cut.outcome[:2] == (mover if won else 1 - mover, "resignation")
        endings.add(won)
    assert endings == {True, False}


def test_a_resumed_training_game_ends_where_it_would_have():
    jobs, again = training_games(RESIGNS), []
    games = run_jobs(jobs)
    for job, game in zip(jobs, games, strict=True):
        position, turns = SHOGI.position(job.opening), []
        for text, value in zip(game.moves, game.values, strict=True):
            turns.append(Turn(position.parse_move(text), value, 1, True))
            position.play(turns[-1].move)
        again.append(replace(job, so_far=tuple(turns)))
    assert [game[:2] for game in run_jobs(again)] == [game[:2] for game in games]


def test_a_rated_game_is_played_out():
    rated, plain = (run_jobs(game_jobs(who, who, 4)) for who in (RESIGNS, PLAIN))
    assert rated == plain
    assert min(min(game.values) for game in rated) < 0.3
