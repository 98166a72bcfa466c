"""The viewer of games, in Chromium."""

import itertools
import re
from pathlib import Path

import cshogi
import pytest
from browsing import HOSTILE, chromium_page
from cshogi import KI2
from helpers import SHOGI, random_line
from playwright.sync_api import expect

from explore.games.shogi.handicaps import HANDICAPS
from explore.records import kifu
from explore.reporting import pages, viewer
from explore.reporting.report import Report

LONG = "水匠" + "W" * 80


def game(moves, start=SHOGI.start, **facts):
    return {
        "start": start,
        "opening": [],
        "moves": list(moves),
        "values": [None] * len(moves),
        "top": [True] * len(moves),
        "names": {"a": HOSTILE, "b": LONG},
        "black": "a",
        "result": "draw",
        "reason": "max_plies",
    } | facts


@pytest.fixture(scope="module")
def page():
    with chromium_page() as page:
        yield page


def open_games(page, games):
    report = Report(HOSTILE, LONG, [HOSTILE], lambda: games, {})
    path = Path("report.html").absolute()
    path.write_text(pages.render("games", None, report), "utf-8")
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(path.as_uri())
    assert page.title() == HOSTILE
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def listed(page):
    return [*map(int, page.locator("#list td:first-child").all_text_contents())]


def sfen_squares(board):
    squares = cshogi.PIECE_SYMBOLS
    pieces = (board.piece((8 - column) * 9 + rank) for rank in range(9) for column in range(9))
    return [squares[piece & 15].upper() if piece < 16 else squares[piece & 15] for piece in pieces]


def test_moves_and_boards_agree_with_cshogi(page):
    games = [game(random_line(seed, 300).moves) for seed in range(12)]
    open_games(page, games)
    page.uncheck("#letters")
    everything = ""
    for number, record in enumerate(games, 1):
        board, names = cshogi.Board(), []
        for usi in record["moves"]:
            names.append(KI2.move_to_ki2(board.move_from_usi(usi), board).replace("　", ""))
            board.push_usi(usi)
        page.fill("#game", str(number))
        page.keyboard.press("End")
        assert page.locator("#moves i:nth-child(2)").all_text_contents() == names
        shown = page.locator(".square").evaluate_all("all => all.map(x => x.dataset.piece)")
        assert shown == sfen_squares(board)
        everything += "".join(names)
    assert all(word in everything for word in [*"同打右左直上引寄", "不成"])


@pytest.mark.parametrize(
    ("pieces", "usi", "name"),
    [
        ("9/9/9/9/9/9/9/5G3/4GG2K", "4i5h", "▲５八金右上"),
        ("9/9/9/9/9/9/9/9/3+R+R3K", "5i5h", "▲５八龍右"),
        ("9/9/9/9/9/9/9/9/3+B+B3K", "6i5h", "▲５八馬左"),
        ("9/9/9/9/9/9/3S1S3/9/3S4K", "6g5h", "▲５八銀左引"),
    ],
)
def test_rare_moves_follow_the_associations_rules(page, pieces, usi, name):
    open_games(page, [game([usi], f"k8{pieces[1:]} b - 1")])
    page.uncheck("#letters")
    assert page.locator("#moves i:nth-child(2)").text_content() == name


def test_the_copied_kif_is_the_exported_one(page):
    games = [
        game(random_line(1, 200).moves, result="white", reason="perpetual_check"),
        game(["3c3d", "7g7f"], HANDICAPS["二枚落ち"], result="black", reason="resignation"),
        game(["G*5b"], "4k4/9/4P4/9/9/9/9/9/4K4 b G 1", result="black", reason="checkmate"),
    ]
    open_games(page, games)
    for record in games:
        page.click("#copy")
        assert page.input_value("#kif") == kifu.kif(record)
        page.click("#next-game")


def test_a_blunders_cost_is_shown_on_the_blunder(page):
    moves = ["7g7f", "3c3d", "8h3c+", "2b3c", "2g2f"]
    slip = game(moves, values=[0.5, 0.5, 0.55, 0.48, 0.52], top=[True, False, False, True, True])
    blunder = game(moves[1:], opening=moves[:1], values=[0.5, 0.55, 0.9, 0.1])
    blunder["top"] = [False, False, True, True]
    open_games(page, [game(moves), slip, blunder])
    expect(page.locator("#costliest")).to_be_disabled()
    page.fill("#game", "2")
    page.click("#costliest")
    expect(page.locator("#cost")).to_contain_text("It cost White 5 points, from 50% to 45%.")
    page.check("#by-cost")
    assert listed(page) == [3, 2, 1]
    expect(page.locator("#status")).to_have_text(re.compile(r"Move 3 .*8h3c\+.* chance: 10%"))
    expect(page.locator("#cost")).to_contain_text("It cost Black 45 points, from 55% to 10%.")
    assert page.locator("#moves i:last-child").all_text_contents() == ["", "−5", "−45", "", ""]


def test_the_list_filters_and_the_keys_step(page):
    endings = [("black", "checkmate"), ("white", "timeout"), ("draw", "repetition")]
    kinds = itertools.product(["first", "second"], range(20), "ab", endings)
    games = [
        game(["7g7f", "3c3d"], match=match, black=black, result=result, reason=reason)
        for match, _, black, (result, reason) in kinds
    ]
    open_games(page, games)
    page.click("#later")
    assert listed(page) == [*range(101, 201)]
    page.select_option("#by-pairing", index=2)
    page.select_option("#by-result", label=f"{HOSTILE} won")
    assert listed(page)[:3] == [121, 125, 127]
    page.select_option("#by-reason", "timeout")
    assert listed(page) == [*range(125, 241, 6)]
    page.click("#list tr:nth-child(2)")
    assert page.input_value("#game") == "131"

    page.fill("#game", "3")
    expect(page.locator("#ending")).to_contain_text("Game 3, ")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#status")).to_contain_text("Move 1 of 2")
    back = "new KeyboardEvent('keydown', {key: 'ArrowLeft', altKey: true, cancelable: true})"
    assert page.evaluate(f"document.dispatchEvent({back})")  # the browser still gets it
    expect(page.locator("#status")).to_contain_text("Move 1 of 2")


def test_hex_letters_stand_over_their_columns(page):
    def middle(locator):
        box = locator.bounding_box()
        return box["x"] + box["width"] / 2

    open_games(page, [game(["a1", "c4"], "hex 13")])
    page.click("#last")
    for letter in "agm":
        label, cell = page.get_by_text(letter, exact=True), page.locator(f"[data-cell={letter}1]")
        assert middle(label) == pytest.approx(middle(cell), abs=2)
    stones = page.locator("[data-stone]:not([data-stone=''])").evaluate_all(
        "all => all.map(({dataset}) => [dataset.cell, dataset.stone])"
    )
    assert stones == [["a1", "black"], ["c4", "white"]]


def test_a_full_page_keeps_the_last_match(monkeypatch):
    monkeypatch.setattr(viewer, "MOST_GAMES", 5)
    games = [game([], match=label) for label in "aaaabbbbcc"]
    assert [row[0] for row in viewer.viewer_data(games)["games"]] == [1, 5, 6, 9, 10]
