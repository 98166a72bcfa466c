import random

import cshogi
import numpy as np
import pytest
from cshogi import dlshogi
from helpers import MATES_IN_ONE, SHOGI, START, mates_in_one, random_line
from plain_puct import features

from explore.games.protocol import BLACK, WHITE, Line, Outcome

SHUFFLE = ["5i5h", "5a5b", "5h5i", "5b5a"]


def first_outcome(start, moves):
    position = SHOGI.position(Line(start))
    for ply, move in enumerate(moves, 1):
        position.play(position.board.move_from_usi(move))
        if outcome := position.outcome(1000):
            return ply, outcome
    return None


def test_the_fourth_occurrence_is_a_draw():
    assert first_outcome(SHOGI.start, SHUFFLE * 4) == (12, Outcome(None, "repetition"))


def test_opening_moves_count_toward_repetition():
    position = SHOGI.position(Line(SHOGI.start, tuple(SHUFFLE * 3)[:11]))
    assert position.outcome(100) is None
    position.play(position.board.move_from_usi("5b5a"))
    assert position.outcome(100) == Outcome(None, "repetition")


@pytest.mark.parametrize(
    ("start", "cycle"),
    [
        ("4k4/9/9/9/9/9/9/5R3/K8 b - 1", ["4h5h", "5a4a", "5h4h", "4a5a"]),
        ("4k4/9/9/9/9/9/9/4R4/K8 w - 1", ["5a4a", "5h4h", "4a5a", "4h5h"]),
    ],
)
def test_the_perpetual_checker_loses_whoever_closes_the_cycle(start, cycle):
    assert first_outcome(start, cycle * 3) == (12, Outcome(WHITE, "perpetual_check"))


def test_one_quiet_cycle_makes_it_an_ordinary_repetition():
    quiet, checks = ["9i9h", "5a5b", "9h9i", "5b5a"], ["4h5h", "5a4a", "5h4h", "4a5a"]
    _, outcome = first_outcome("4k4/9/9/9/9/9/9/5R3/K8 b - 1", quiet + checks * 2)
    assert outcome == Outcome(None, "repetition")


@pytest.mark.parametrize(
    ("sfen", "winner"),
    [
        ("RBGGSS3/+P+P+P+P1K3/9/9/9/9/9/9/8k b 10P 1", BLACK),
        ("RBGGSS3/+P+P+P+P1K3/9/9/9/9/9/9/8k b 9P 1", None),
        ("K8/9/9/9/9/9/9/3k1+p+p+p+p/3ssggbr w 9p 1", WHITE),
        ("K8/9/9/9/9/9/9/3k1+p+p+p+p/3ssggbr w 8p 1", None),
    ],
)
def test_black_declares_at_28_points_and_white_at_27(sfen, winner):
    expected = None if winner is None else Outcome(winner, "declaration")
    assert SHOGI.position(Line(sfen)).outcome(10) == expected


def test_mate_on_the_last_ply_beats_the_limit():
    mated = SHOGI.position(Line("4k4/9/4P4/9/9/9/9/9/4K4 b G 1", ("G*5b",)))
    assert mated.outcome(0) == Outcome(BLACK, "checkmate")
    assert SHOGI.position(START).outcome(0) == Outcome(None, "max_plies")


# How three games from shogi-server's tests end (at its commit 86bf813).
@pytest.mark.parametrize(
    ("start", "moves", "expected"),
    [
        (  # Black checks with every move, along two different cycles
            "7nl/7s1/p1sppPg1p/7P1/2p1b1k2/2n6/PPGP+pbS1P/4P4/Ls1KG3L b 2rg2nl5p 95",
            "3g2f 3e4f 2f3g 4f3e " * 2 + "3g4f 3e2f 4f3e 2f3g 3e2f 3g4f 2f3g 4f3e",
            (16, Outcome(WHITE, "perpetual_check")),
        ),
        (
            "+P+P1+P+PK1+P1/5+P2G/3+P+S1+P+P+L/9/9/3g+s+r1p+B/+p1+p+s1+p+p+p1/+r2+n+pk+p2/1+p7 "
            "w 2GNbs2n3l 312",
            "2g2h 1f1e 2f2g+ 4b4c",
            (4, Outcome(WHITE, "declaration")),
        ),
        (  # one exchange of pawns is played three times, but no position occurs more than twice
            "lr5nl/6gk1/2np1g1pp/pp+Bss1pP1/5p3/P1PP2P1P/1P1GPPS2/1SG4R1/LNK4NL w b2p 74",
            "{0} 8a8b P*2d {0} 8b8a P*2d {0}".format("2c2d 2h2d P*2c 2d2h"),
            None,
        ),
    ],
)
def test_the_ends_of_real_games(start, moves, expected):
    SHOGI.parse_line(f"{start} moves {moves}")
    assert first_outcome(start, moves.split()) == expected


def forces_mate(board, move, plies):
    def escapes(reply):
        board.push(reply)
        lost = any(forces_mate(board, next_move, plies - 2) for next_move in board.legal_moves)
        board.pop()
        return not lost

    board.push(move)
    mates = board.is_game_over() or (plies > 1 and not any(map(escapes, board.legal_moves)))
    board.pop()
    return mates


def test_every_mate_found_is_legal_and_real():
    found = 0
    for seed in range(600):
        position = SHOGI.position(random_line(seed, 150))
        for depth in (1, 3):
            if position.plies_to_win(depth):
                move, found = position.mating_move(depth), found + 1
                assert move in position.legal_moves()
                assert forces_mate(position.board, move, depth)
    assert found > 50


def test_the_mate_search_neither_reads_nor_changes_the_history():
    # Black has checked twice, and checking once more repeats a position.
    line = Line("8k/9/9/9/9/9/9/9/K6R1 b - 1", ("2i1i", "1a2a", "1i2i", "2a1a"))
    position = SHOGI.position(line)
    assert not position.plies_to_win(3)
    position.push(position.parse_move("2i1i"))
    assert position.board.is_draw() == cshogi.REPETITION_WIN
    for seed in range(300):
        position = SHOGI.position(random_line(seed, 150))
        position.push(min(position.legal_moves()))
        key, fresh = position.key(), SHOGI.position(Line(position.board.sfen()))
        assert [position.plies_to_win(x) for x in (3, 5)] == [fresh.plies_to_win(x) for x in (3, 5)]
        assert position.key() == key


@pytest.mark.parametrize(("sfen", "move"), MATES_IN_ONE.items())
def test_published_mates_in_one_are_found(sfen, move):
    position = SHOGI.position(Line(sfen))
    assert position.notation(position.mating_move(3)) == move


def test_no_mate_in_one_is_missed():
    for sfen in mates_in_one():
        position = SHOGI.position(Line(sfen))
        assert forces_mate(position.board, position.mating_move(3), 3), sfen


def test_the_mate_search_ignores_history():
    start, cycle = "7k1/9/7P1/9/9/9/9/9/K7R b G 1", ("1i3i", "2a1a", "3i1i", "1a2a")
    assert SHOGI.position(Line(start, cycle)).mating_move(3) == SHOGI.position(
        Line(start)
    ).mating_move(3)


@pytest.mark.parametrize("scalar_count", [119, 57])
def test_encoding_and_labels_are_cshogis(scalar_count):
    planes, scalars = np.ones((2, 9, 9, 62), np.uint8), np.ones((2, scalar_count), np.uint8)
    encoder = SHOGI.encoder(planes, scalars)
    entered = Line("RBGGSS3/+P+P+P+P1K3/9/9/9/9/9/9/8k b 9P 1")
    for line in [entered, *(random_line(seed, 3 * seed) for seed in range(40))]:
        position = SHOGI.position(line)
        encoder.encode(position, 1)
        first, second = features(position.board, scalar_count)
        assert (planes[1].transpose(2, 0, 1) == first).all()
        assert (scalars[1, :, None, None] == second).all()
        for move in position.legal_moves():
            assert encoder.labels[position.turn, move & 0x7FFF] == dlshogi.make_move_label(
                move, position.turn
            )


BOARD = "lnsgkgsnl/1r5b1/ppppppppp/9/9/9/PPPPPPPPP/1B5R1/LNSGKGSNL"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("startpos moves 7g7f+", "move 1"),
        ("startpos moves 7g7f 7f7e", "move 2"),
        (f"{BOARD} b P 1", "19 of piece P"),
        (f"{BOARD}/9 b - 1", "10 ranks"),
        (f"{BOARD}1 b - 1", "10 squares"),
        ("9/9/9/9/9/9/9/9/4K4 b - 1", "White has 0 kings"),
        ("4k4/9/9/9/4P4/4P4/9/9/4K4 b - 1", "two pawns on file 5"),
        ("4k4/N8/9/9/9/9/9/9/4K4 b - 1", "never move"),
        ("4k4/9/9/9/+G8/9/9/9/4K4 b - 1", "not a piece"),
        ("4k4/9/9/9/4R4/9/9/9/4K4 b - 1", "in check"),
        ("4k4/4K4/9/9/9/9/9/9/9 b - 1", "in check"),
        ("4k4/9/9/9/9/9/9/9/4K4 b K 1", "hands"),
        ("hello", "a SFEN has"),
    ],
)
def test_bad_lines_name_their_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        SHOGI.parse_line(text)


def test_real_positions_parse_and_damaged_ones_never_crash():
    rng = random.Random(0)
    for seed in range(300):
        sfen = SHOGI.position(random_line(seed, seed % 90)).board.sfen()
        assert SHOGI.parse_line(f"position sfen {sfen}") == Line(sfen)
        for _ in range(10):
            spot = rng.randrange(len(sfen))
            try:
                line = SHOGI.parse_line(
                    sfen[:spot] + rng.choice("+KkPpRG19/ 水") + sfen[spot + 1 :]
                )
            except ValueError:
                continue
            assert SHOGI.position(line).board.is_ok()
