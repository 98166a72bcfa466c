import random
from pathlib import Path

import numpy as np
import pytest
from helpers import QUICK, records, write

from explore import api
from explore.errors import InputError
from explore.games.hex.rules import Hex
from explore.games.protocol import BLACK, WHITE, Line

HEX = ("game=hex", *QUICK)
STEPS = ((0, 1), (0, -1), (1, 0), (-1, 0), (1, -1), (-1, 1))


def flood(stones, seeds):
    found, waiting = set(), list(seeds)
    while waiting:
        if (cell := waiting.pop()) in stones and cell not in found:
            found.add(cell)
            waiting += [(cell[0] + down, cell[1] + across) for down, across in STEPS]
    return found


def has_won(stones, side, size):
    joined = flood(stones, [cell for cell in stones if cell[side] == 0])
    return any(cell[side] == size - 1 for cell in joined)


def random_game(size, seed):
    """Yields the position and each side's stones, as (row, column), up to the win."""
    game, stones = Hex(size), (set(), set())
    position = game.position(Line(game.start))
    for move in random.Random(seed).sample(range(size * size), size * size):
        side = position.turn
        stones[side].add(divmod(move, size))
        position.play(move)
        yield position, stones
        if has_won(stones[side], side, size):
            return
    raise AssertionError("a full board has a winner")


@pytest.mark.parametrize("size", range(5, 14))
def test_wins_and_winning_moves_agree_with_a_flood_fill(size):
    for seed in range(600 // size**2 + 2):
        for position, stones in random_game(size, seed):
            mover, outcome = position.turn, position.outcome(1000)
            if has_won(stones[1 - mover], 1 - mover, size):
                assert (outcome.winner, outcome.reason) == (1 - mover, "connection")
                assert (list(position.legal_moves()), position.plies_to_win(3)) == ([], 0)
                continue
            free = [n for n in range(size * size) if divmod(n, size) not in stones[0] | stones[1]]
            assert (outcome, list(position.legal_moves())) == (None, free)
            if size < 10:
                wins = [n for n in free if has_won(stones[mover] | {divmod(n, size)}, mover, size)]
                assert position.plies_to_win(3) == bool(wins)
                assert not wins or position.mating_move(3) in wins


def test_keys_follow_the_stones_and_pop_undoes_push():
    game = Hex(5)
    first, second, other = (
        game.position(game.parse_line(text)) for text in ("a1 b2 c3", "moves C3 b2 a1", "b2 a1 c3")
    )
    assert first.key() == second.key() != other.key()
    before = first.key(), first.identity(), list(first.legal_moves()), first.turn
    first.push(7)
    assert first.pop() == 7
    assert (first.key(), first.identity(), list(first.legal_moves()), first.turn) == before


def test_planes_show_the_mover_joining_top_to_bottom():
    planes = np.zeros((1, 7, 7, 8), np.uint8)
    encoder = Hex(7).encoder(planes, np.zeros((1, 0), np.uint8))
    for position, stones in random_game(7, 1):
        encoder.encode(position, 0)
        turn = position.turn
        own, theirs = (
            {c[::-1] if turn == WHITE else c for c in stones[s]} for s in (turn, 1 - turn)
        )
        ends = [(own, 0, 0), (own, 0, 6), (theirs, 1, 0), (theirs, 1, 6)]
        joined = [flood(cells, [c for c in cells if c[axis] == at]) for cells, axis, at in ends]
        marked = [set(map(tuple, np.argwhere(planes[0, :, :, n]).tolist())) for n in range(8)]
        assert marked[:2] + marked[4:] == [own, theirs, *joined]
    assert encoder.labels[[BLACK, WHITE], 1].tolist() == [1, 7]


@pytest.mark.parametrize("size", [5, 13])
def test_the_bundled_network_plays_every_size(size):
    result = api.match("greedy", "alphazero", *HEX, board_size=size, games=4)
    game = Hex(size)
    for record in records(result):
        line = game.parse_line(" ".join([record["start"], *record["opening"], *record["moves"]]))
        assert ("black", "white")[game.position(line).outcome(1).winner] == record["result"]
    assert not Path(result["records"]).with_suffix(".csa").exists()


def test_openings_grow_longer_when_a_small_board_runs_out_of_them():
    result = api.match(
        "greedy", "greedy", *HEX, "all.search.simulations=1", board_size=5, games=1400
    )
    openings = {frozenset(enumerate(record["opening"])) for record in records(result)}
    assert len(openings) == 700 > 25 * 24


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["board_size=7"], "board_size: it has no effect, because game is shogi"),
        (["game=hex", "board_size=14"], "14 is outside 5 to 13"),
        (["game=hex", "a.engine.command=sh"], "a USI engine plays shogi, not hex"),
        (
            ["game=hex", "board_size=5", "openings=list.txt"],
            r"list.txt:2: move 2 \(f1\) is illegal",
        ),
    ],
)
def test_bad_settings_are_refused(words, message):
    write("list.txt", "a1 b2\nb2 f1\n")
    with pytest.raises(InputError, match=message):
        api.match("greedy", "greedy", *words)
