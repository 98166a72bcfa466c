import math

import cshogi
import numpy as np
import pytest
from helpers import NETWORK, SHOGI, START, mates_in_one, random_line

from explore.games.protocol import Line
from explore.linear.features import PAWNS_PER_LOGIT, features, piece_values, snapshot
from explore.linear.gradient import Trace, leaf_of
from explore.linear.search import MATE, MATE_STEP, Negamax
from explore.linear.weights import KINDS, SIZE, Weights, parts_of
from explore.search.algorithms.alphabeta import RootSearch
from explore.search.player import Player
from explore.search.request import CompiledPlayer, Question
from explore.search.settings import SearchSettings, TemperatureSettings
from explore.search.temperature import move_distribution

TEXTBOOK = Weights.find("textbook")
NOISY = Weights.of("noisy", TEXTBOOK.vector + np.random.default_rng(0).normal(0, 0.2, SIZE))
WARM = TemperatureSettings(start=2.0, end=2.0)


def think(line, weights=TEXTBOOK, seed=0, **search):
    who = Player("test", NETWORK, SearchSettings("alphabeta", **search), weights=weights)
    root = RootSearch(Question(SHOGI.position(line), CompiledPlayer(who), 0, 320, seed))
    while not (result := root.step()):
        pass
    return result


def plain_value(board, parts):
    """For the mover, from the SFEN's text."""
    placement, turn, *_ = board.sfen().split()
    pieces = []
    for rank, row in enumerate(placement.split("/")):
        file, promoted = 0, False
        for letter in row:
            if letter.isalpha():
                pieces.append((letter, promoted, file, rank))
            file += int(letter) if letter.isdigit() else letter.isalpha()
            promoted = letter == "+"
    kings = {letter: (file, rank) for letter, _, file, rank in pieces if letter in "Kk"}
    total = 0.0
    for letter, promoted, file, rank in pieces:
        if letter not in kings:
            kind, sign = "PLNSBRG".index(letter.upper()), 1 if letter.isupper() else -1
            worth = parts["kind"][kind] + (parts["promoted"][kind] if promoted else 0)
            for whose, king in enumerate("Kk"[::sign]):
                away, ahead = abs(file - kings[king][0]), sign * (kings[king][1] - rank)
                worth += parts["near_king"][whose, kind + 7 * promoted, away, 8 + ahead]
            total += sign * worth
    for sign, hand in zip((1, -1), board.pieces_in_hand, strict=True):
        for kind, count in zip(map("PLNSBRG".index, "PLNSGBR"), hand, strict=True):
            total += sign * count * (parts["kind"][kind] + parts["in_hand"][kind])
    return total if turn == "b" else -total


def minimax(board, parts, depth, quiescence, ply):
    if depth >= 0 and board.is_draw() == cshogi.REPETITION_DRAW:
        return 0.0
    moves, forced = list(board.legal_moves), depth > 0 or board.is_check()
    if forced and not moves:
        return MATE_STEP * ply - MATE
    if depth <= -quiescence:
        return plain_value(board, parts)
    values = [] if forced else [plain_value(board, parts)]
    for move in moves:
        if forced or cshogi.move_cap(move):
            board.push(move)
            values.append(-minimax(board, parts, depth - 1, quiescence, ply + 1))
            board.pop()
    return max(values)


@pytest.mark.parametrize(
    ("depth", "quiescence", "positions", "moves"),
    [(1, 0, 10, 600), (1, 2, 15, 600), (1, 4, 4, 10), (2, 2, 6, 4), (3, 0, 3, 2)],
)
def test_every_root_move_has_its_minimax_value_and_its_leaf_agrees(
    depth, quiescence, positions, moves
):
    theta = NOISY.vector
    for seed in range(positions):
        board = SHOGI.position(random_line(seed, 30 + 9 * seed)).board
        search = Negamax(board, NOISY, quiescence)
        for move in list(board.legal_moves)[-moves:]:
            value, variation = search.value_of(move, depth)
            board.push(move)
            assert value == pytest.approx(
                -minimax(board, parts_of(theta), depth - 1, quiescence, 1), abs=1e-9
            )
            board.pop()
            if leaf := leaf_of(board, variation):
                phi = features([leaf], np.array([1 - 2 * board.turn]))
                assert theta @ phi == pytest.approx(value, abs=1e-9)
            else:
                assert value == 0 or abs(value) > MATE / 2


def test_it_plays_every_mate_in_one_even_when_hot():
    for sfen in mates_in_one():
        result, board = think(Line(sfen), NOISY), cshogi.Board(sfen)
        chances = move_distribution(result, TemperatureSettings(start=100.0), 0)
        for move in {result.moves[result.top], *result.moves[chances > 0]}:
            board.push(int(move))
            assert board.is_game_over(), sfen
            board.pop()


def test_moves_are_drawn_by_the_softmax_of_their_values():
    line = random_line(3, 50)
    board = SHOGI.position(line).board
    values = np.array([Negamax(board, NOISY, 2).value_of(m, 1)[0] for m in board.legal_moves])
    expected = np.exp(values / 2) / np.exp(values / 2).sum()
    assert move_distribution(think(line, NOISY), WARM, 0) == pytest.approx(expected)


def test_ties_are_drawn_evenly_and_a_repetition_is_a_draw():
    assert len({think(START, seed=seed).top for seed in range(200)}) > 25
    a_rook_up = Line("4k4/9/9/9/9/9/9/9/4K4 b R 1", ("5i5h", "5a5b", "5h5i", "5b5a"))
    result = think(a_rook_up)
    values = dict(zip(map(cshogi.move_to_usi, result.moves), result.values, strict=True))
    assert values["5i5h"] == 0.5
    assert values["5i4h"] == pytest.approx(1 / (1 + math.exp(-10 / PAWNS_PER_LOGIT)))


def test_piece_values_are_the_textbooks_for_its_weights():
    values = piece_values(TEXTBOOK, [snapshot(cshogi.Board("4k4/9/9/9/9/9/9/+R8/4K4 b G2p 1"))])
    assert values == {"pawn": 1, "gold": 6, "promoted rook": 12}
    opening = piece_values(TEXTBOOK, [snapshot(cshogi.Board())])
    assert [opening[kind] for kind in KINDS] == [1, 3, 4, 5, 8, 10, 6]


def gradient_of(learner, td_lambda, line, choices, winner):
    """And each search's result, along a game that goes on by the chosen moves."""
    trace, results = Trace(learner, td_lambda), []
    for choice in choices:
        results.append(result := think(line, NOISY))
        chances = move_distribution(result, WARM, 0)
        trace.add(SHOGI.position(line).board, result, choice, chances, WARM.start)
        line = line.then(cshogi.move_to_usi(result.moves[choice]))
    return trace.gradient(winner), results


@pytest.mark.parametrize("seed", range(6))
def test_pgleaf_follows_finite_differences_of_the_log_policy(seed):
    line, checked = random_line(seed, 41 + seed), 0
    turn = SHOGI.position(line).turn
    gradient, (result,) = gradient_of("pgleaf", 1.0, line, [0], winner=turn)
    gradient /= 1 - result.value
    for index in [*range(20), *np.argsort(-abs(gradient))[:20]]:
        nudge = np.eye(1, SIZE, index)[0] * 2.0**-10
        around = [think(line, Weights.of("", NOISY.vector + sign * nudge)) for sign in (1, -1)]
        if all(other.variations == result.variations for other in around):
            above, below = (math.log(move_distribution(x, WARM, 0)[0]) for x in around)
            assert (above - below) / 2.0**-9 == pytest.approx(gradient[index], rel=2e-3, abs=1e-5)
            checked += 1
    assert checked > 20


def test_pgleaf_keeps_a_trace_for_each_side():
    line, choices = random_line(1, 40), [3, 1, 4, 1, 5]
    gradient, results = gradient_of("pgleaf", 0.5, line, choices, winner=1)
    traces = np.zeros((2, SIZE))
    for ply, (choice, result) in enumerate(zip(choices, results, strict=True)):
        traces[ply % 2] = 0.5 * traces[ply % 2] + gradient_of("pgleaf", 0, line, [choice], 1)[0]
        line = line.then(cshogi.move_to_usi(result.moves[choice]))
    assert gradient.any()
    assert gradient == pytest.approx(traces.sum(0))


@pytest.mark.parametrize("td_lambda", [0, 0.7, 1])
def test_tdleaf_is_the_published_sum_of_temporal_differences(td_lambda):
    line, choices = random_line(2, 40), [2, 7, 1, 8, 2, 8]
    gradient, results = gradient_of("tdleaf", td_lambda, line, choices, winner=0)
    board, leaves = SHOGI.position(line).board, []
    for choice, result in zip(choices, results, strict=True):
        leaves.append(features([leaf_of(board, result.variations[choice])], np.ones(1)))
        board.push(int(result.moves[choice]))
    for_black = [1 / (1 + math.exp(-NOISY.vector @ phi / PAWNS_PER_LOGIT)) for phi in leaves]
    differences, expected = np.diff([*for_black, 1]), 0
    for t, (v, phi) in enumerate(zip(for_black, leaves, strict=True)):
        later = sum(td_lambda**k * d for k, d in enumerate(differences[t:]))
        expected += v * (1 - v) / PAWNS_PER_LOGIT * phi * later
    assert gradient == pytest.approx(expected)


def test_a_mating_leaf_has_no_gradient():
    line = Line("4k4/9/4P4/9/9/9/9/9/4K4 b G 1")
    top = think(line, NOISY).top
    for learner in ("pgleaf", "tdleaf"):
        assert not gradient_of(learner, 0.7, line, [top], winner=1)[0].any()


def test_a_search_that_is_cut_short_answers_as_at_depth_one():
    line = random_line(4, 30)
    who = Player("test", NETWORK, SearchSettings("alphabeta", depth=3), weights=NOISY)
    root = RootSearch(Question(SHOGI.position(line), CompiledPlayer(who), 0, 320, 0))
    assert root.step() is None
    root.cut_short()
    assert root.step().values == pytest.approx(think(line, NOISY).values)
