"""The `dlshogi` search, against what dlshogi (4caf57c) played with the reference network.

data/dlshogi.json has games of its self-play at 32 playouts, each search from a fresh root, and
searches of its USI engine at 64, with one thread and a batch of 1.
"""

import inspect
import json
import random
from collections import Counter
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import cshogi
import numpy as np
import pytest
from helpers import SHOGI, answer, game_jobs, player, run_jobs, searcher
from test_selfplay import read_hcpe3

from explore.arena.variety import alike
from explore.config.runs import one_player
from explore.games.protocol import Line
from explore.records.hcpe import trained_plies
from explore.search.algorithms import dlshogi
from explore.search.request import CompiledPlayer, Question
from explore.search.settings import TemperatureSettings
from explore.search.temperature import SearchResult, choose_move, move_distribution
from explore.workers.jobs import GameJob
from explore.workers.settings import SelfPlaySettings

STORED = json.loads((Path(__file__).with_name("data") / "dlshogi.json").read_text())
CALM = ("noise=none", "temperature=greedy")


def preset(*keys):
    return one_player("dlshogi", ["network=reference", *keys])[0]


def searched(line, who, using, ply=0):
    question = Question(SHOGI.position(line), CompiledPlayer(who), ply, 320, 0, True)
    return answer(question, using)


def stored_line(game, plies):
    start, _, moves, _ = STORED["games"][game]
    return Line(start, tuple(moves.split()[:plies]))


def test_it_visits_what_dlshogis_engine_visits():
    keys = "simulations=64", "fpu_reduction=0.27", "c_init_root=1.16", "stopping=engine"
    who, using = preset(*CALM, *(f"search.{key}" for key in keys)), searcher()
    for game, plies, best, move_count, visits in STORED["searches"]:
        result = searched(stored_line(game, plies), who, using)
        moves = [cshogi.move_to_usi(int(move)) for move in result.moves]
        counts = [f"{x}:{n:.0f}" for x, n in sorted(zip(moves, result.visits, strict=True)) if n]
        assert (moves[result.top], len(moves), " ".join(counts)) == (best, move_count, visits)


def test_it_writes_the_games_that_dlshogis_self_play_writes():
    """With the same early stops and extensions, forced moves without a target, and ends."""
    who, starts = preset(*CALM), [Line(game[0]) for game in STORED["games"]]
    jobs = [GameJob(x, (who, who), 0, 320, 0, self_play=SelfPlaySettings()) for x in starts]
    Path("games.hcpe3").write_bytes(b"".join(game.hcpe3 for game in run_jobs(jobs)))
    for (_, winner, moves, visits), (result, turns) in zip(
        STORED["games"], read_hcpe3("games.hcpe3"), strict=True
    ):
        theirs = list(zip(moves.split(), visits.split(), strict=True))
        ours = [(move, f"{seen.get(move, 0)}/{sum(seen.values())}") for _, move, _, seen in turns]
        assert (result, ours[: len(theirs)]) == (winner, theirs)
        assert [seen for _, seen in ours[len(theirs) :]] in ([], ["0/0"])


def test_a_random_ply_stops_early_but_is_never_extended():
    who, using = preset("noise=none"), searcher()
    lines = [stored_line(0, plies) for plies in range(20)]
    early, late = ([searched(x, who, using, ply).visits.sum() for x in lines] for ply in (3, 4))
    assert min(early) < 24
    assert max(early) <= 33 < 48 <= max(late) <= 65
    assert len(alike([who, preset("noise=none", "temperature.plies=6")])) == 2


@pytest.mark.parametrize("choice", ["keep", "skip"])
def test_random_plies_are_trained_on_only_if_asked(choice):
    who = preset("search.simulations=4", "temperature.plies=6", f"training.random_plies={choice}")
    for game in run_jobs(game_jobs(who, who, 2, 10, self_play=SelfPlaySettings())):
        assert trained_plies(game.hcpe3)[-10:] == [choice == "keep"] * 6 + [True] * 4


def test_random2_draws_between_two_close_moves_by_their_visits():
    def chances(visits, proofs=(0, 0, 0), ply=4):
        visits, zeros = np.array(visits, float), np.zeros(3)
        result = SearchResult(np.arange(3), zeros, visits, zeros, zeros, visits, 1, 0.5)
        result = result._replace(proofs=np.array(proofs))
        found = move_distribution(result, settings, ply)
        drawn = Counter(choose_move(result, settings, ply, (n + 0.5) / 100) for n in range(100))
        assert [drawn[index] / 100 for index in range(3)] == pytest.approx(found, abs=0.01)
        return found.tolist()

    settings = TemperatureSettings("dlshogi", start=1, plies=4, random2=1.5)
    assert chances([8, 11, 9]) == pytest.approx([0, 0.55, 0.45])
    assert chances([8, 12, 8]) == [0, 1, 0]
    assert chances([9, 11, 10], proofs=(0, 0, -1)) == pytest.approx([0.45, 0.55, 0])
    assert chances([8, 11, 9], proofs=(0, 1, 0)) == [0, 1, 0]
    assert chances([2, 5, 3], ply=3) == pytest.approx([0.2, 0.5, 0.3])


def test_a_better_hand_on_the_same_board_is_judged_as_cshogi_judges_it():
    compare, seen = inspect.unwrap(dlshogi.compare_hands), Counter()
    values = {cshogi.REPETITION_SUPERIOR: 1, cshogi.REPETITION_INFERIOR: 0}
    for seed in range(200):
        rng, position = random.Random(seed), SHOGI.position(Line("k8/9/9/9/9/9/9/9/8K b GSPgsp 1"))
        board = position.board
        for _ in range(16):
            # Drops beside a king, and kings that stay in their corners, bring a board back.
            moves = [x for x in board.legal_moves if cshogi.move_to(x) in (7, 8, 72, 73)]
            if not moves:
                break
            position.play(rng.choice([x for x in moves if cshogi.move_cap(x)] or moves))
            leaf, trail = SimpleNamespace(value=None), list(position.trail)
            compare(leaf, trail, len(trail) - 1, board.turn, dlshogi.hand_gains())
            if trail.count(trail[-1]) == 1:
                assert leaf.value == values.get(board.is_draw(16))
                seen[leaf.value] += 1
    assert min(seen[0], seen[1]) > 10


@pytest.mark.parametrize("simulations", [1, 2, 3, 9])
def test_batching_changes_nothing_and_any_budget_fits_its_tree(simulations):
    who = preset(f"search.simulations={simulations}", "temperature.random2=2")
    who = replace(who, noise=replace(who.noise, probability=0.05))
    jobs = game_jobs(who, player(simulations=1), 3, max_plies=24)
    games = run_jobs(jobs)
    assert run_jobs(jobs, searcher(cache_bytes=60_000, lanes=2, width=1)) == games
    assert max(max(game.visits) for game in games) <= who.algorithm.most_simulations
