"""Openings from other programs' books and game records."""

import re
from pathlib import Path

import cshogi
import pytest
from cshogi import CSA, KIF
from helpers import SHARED, SHOGI, needs_shared, random_line, write

from explore.arena.openings import read_opening_list
from explore.commands.match import Match
from explore.errors import InputError
from explore.games.hex.rules import Hex
from explore.games.protocol import Line
from explore.games.shogi.handicaps import STARTS
from explore.records import kifu
from explore.records.books import files

EXCHANGE = ("7g7f", "3c3d", "8h2b+", "3a2b", "B*4e")
AFTER_ONE = "lnsgkgsnl/1r5b1/ppppppppp/9/9/2P6/PP1PPPPPP/1B5R1/LNSGKGSNL w - 2"
TWO_PIECES = "lnsgkgsnl/9/ppppppppp/9/9/9/PPPPPPPPP/1B5R1/LNSGKGSNL w - 1"
BOOK = f"""#YANEURAOU-DB2016 1.00
# NOE:2
sfen {SHOGI.start[:-1]}0
7g7f 3c3d 42 30 800
2g2f none -5 0 1 // 飛車先
sfen {AFTER_ONE}
3c3d
resign none -32000 0 0
"""
KIF_GAME = """# ---- 棋譜ファイル ----
開始日時：2026/01/02 03:04:05
手合割：平手\u3000\u3000
先手：水匠
後手：1 2
手数----指手---------消費時間--
*9 is no move
   1 ７六歩(77)   ( 0:01/00:00:01)
   2 ３四歩(33)   ( 0:02/00:00:02)+
&しおり
   3 ２二角成(88) ( 0:00/00:00:01)
   4 同\u3000銀(31)   ( 0:00/00:00:02)
   5 ４五角打     ( 0:00/00:00:01)
   6 投了
まで5手で先手の勝ち

変化：2手
   2 ８四歩(83)
"""
CSA_GAME = """'a comment, with a comma
V2.2
N+水匠
N-b,c
$EVENT:test
PI
+
+7776FU
T3
-3334FU,T0.25
'** 30 +8822UM
+8822UM,-3122GI
+0045KA
%TORYO
"""


def lines_of(name, text=None, encoding="utf-8", plies=None):
    if text is not None:
        Path(name).write_bytes(text.encode(encoding))
    return read_opening_list(Path(name), SHOGI, plies).lines


def test_a_books_positions_are_its_openings():
    for name, text in (("a.db", BOOK), ("a.txt", BOOK), ("b.db", BOOK.partition("\n")[2])):
        assert lines_of(name, text, "cp932") == (Line(SHOGI.start), Line(AFTER_ONE))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("a.kif", KIF_GAME, "cp932"),
        ("a.KIF", KIF_GAME, "utf-8-sig"),
        ("a.kif", f"#KIF version=2.0 encoding=UTF-8\n{KIF_GAME}", "utf-8"),
        ("a.kifu", KIF_GAME, "utf-8"),
        ("a.csa", CSA_GAME, "cp932"),
        ("a.csa", CSA_GAME, "utf-8-sig"),
    ],
    ids=lambda x: x[:9],
)
def test_a_game_gives_its_main_line(name, text, encoding, newline):
    assert lines_of(name, text.replace("\n", newline), encoding) == (Line(SHOGI.start, EXCHANGE),)


def test_games_that_cshogi_wrote_are_read_move_for_move():
    for seed in range(20):
        line, board = random_line(seed, 150), cshogi.Board()
        as_kif, as_csa = KIF.Exporter("a.kif"), CSA.Exporter("a.csa")
        as_kif.header(["a", "b"])
        as_csa.info(board, ["a", "b"])
        for move in map(board.push_usi, line.moves):
            as_kif.move(move)
            as_csa.move(move)
        as_kif.close()
        as_csa.close()
        assert lines_of("a.kif", plies=150) == lines_of("a.csa", plies=150) == (line,)


def test_our_exports_read_back_from_any_start():
    lines = [Line(start, ("5a5b",) if " w " in start else ()) for start in STARTS.values()]
    for seed in range(20):
        start, moves = random_line(seed, 60 + 5 * seed)
        middle = SHOGI.position(Line(start, moves[:-4])).identity()
        lines.append(Line(f"{middle} 1", moves[-4:]))
    for line in lines:
        game = {"start": line.start, "opening": list(line.moves), "moves": [], "values": []}
        game |= {"black": "a", "result": "draw", "reason": "max_plies", "times_ms": []}
        assert lines_of("a.kif", kifu.kif(game), "cp932") == (line,)
        assert lines_of("a.csa", kifu.csa(game)) == (line,)


def test_the_other_ways_in_which_csa_gives_a_start():
    assert lines_of("a.csa", "PI82HI22KA\n-\n") == (Line(TWO_PIECES),)
    (placed,) = lines_of("a.csa", "P-51OU\nP+59OU53TO\nP+00KI00FU\nP-00AL\n+\n")
    assert placed.start == "4k4/9/4+P4/9/9/9/9/9/4K4 b GP2r2b3g4s4n4l16p 1"


def test_a_last_move_that_lost_by_a_foul_is_dropped():
    (from_csa,) = lines_of("a.csa", "PI\n+\n+7776FU\n-3335FU\n%ILLEGAL_MOVE\n")
    (from_kif,) = lines_of("a.kifu", "1 ７六歩(77)\n2 ３五歩(33)\n3 反則勝ち\n")
    assert from_csa.moves == from_kif.moves == ("7g7f",)


def test_a_folder_gives_the_first_plies_of_each_game():
    first, second = random_line(0, 40), random_line(1, 40)
    games = [
        {"start": x.start, "opening": list(x.moves), "moves": [], "values": [], "black": "a"}
        | {"result": "draw", "reason": "max_plies"}
        for x in (first, second)
    ]
    write("棋譜/2026/two.csa", "".join(kifu.csa_collection(games)))
    write("棋譜/again.kifu", kifu.kif(games[0]))
    write("棋譜/mated.csa", "P-51OU\nP+59OU53FU52KI\n-\n")
    for other in ("棋譜/._two.csa", "棋譜/notes.txt"):
        write(other, "\0")
    found = Match("greedy", "raw", ["openings=棋譜"]).openings
    assert [line.moves for line in found.lines] == [first.moves[:24], second.moves[:24]]
    assert found.duplicates == 1
    assert re.search("already over: 1.*first 24 plies.*book_plies", found.note)
    short = Match("greedy", "raw", ["openings=棋譜", "book_plies=3"]).openings
    assert [line.moves for line in short.lines] == [first.moves[:3], second.moves[:3]]
    with pytest.raises(InputError, match=r"book_plies.*no openings come from a file"):
        Match("greedy", "raw", ["book_plies=3"])


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("a.db", "3c3d\n", "3c3e\n", "7: 3c3e is illegal"),
        ("a.db", "2g2f none", "2g2", "5: cannot read '2g2'"),
        ("a.db", "# NOE:2", "7g7f", "2: there is no position before"),
        ("a.db", "2P6", "2P7", "6: rank 6"),
        ("a.csa", "+7776FU", "+7775FU", r"8: move 1 \(\+7775FU\) is illegal"),
        ("a.csa", "+7776FU", "-7776FU", "8: move 1 .* is illegal"),
        ("a.csa", "+7776FU", "+7776KY", "8: move 1 .* is illegal"),
        ("a.csa", "+0045KA", "+0045", r"13: cannot read '\+0045'"),
        ("a.csa", "%TORYO", "%TORYO\n-8384FU", "15: .*The game has ended"),
        ("a.csa", "PI\n", "", "6: there is no position"),
        ("a.csa", "PI\n", "PI\nP+00HI\n", "6: there are 3 of piece R"),
        ("a.csa", "PI\n", "P1 *  *  *  * -OU *  *  *  * \n", "6: the board has no line P2"),
        ("a.kifu", "７六歩", "７五歩", "8: move 1 .* is illegal"),
        ("a.kifu", "   4 同", "   7 同", "12: this is move 7, where move 4 should be"),
        ("a.kifu", "４五角打", "４五", "13: cannot read"),
        ("a.kifu", "平手", "トンボ", "3: the handicap トンボ needs a diagram"),
        ("a.kifu", "   1 ７六歩(77)", "▲７六歩", "8: these moves are in KI2"),
        ("a.kif", "", "", r"\d+: .*If this one is UTF-8, name it \.kifu"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(name, old, new, message):
    text = {"a.db": BOOK, "a.csa": CSA_GAME}.get(name, KIF_GAME)
    with pytest.raises(InputError, match=f"^{name}:{message}"):
        lines_of(name, text.replace(old, new, 1))


def test_what_holds_no_shogi_game_is_refused():
    with pytest.raises(InputError, match="holds shogi, not"):
        read_opening_list(Path(write("a.csa", CSA_GAME)), Hex(5))
    with pytest.raises(InputError, match="not UTF-8 text"):
        lines_of("a.csa", CSA_GAME, "utf-16")
    with pytest.raises(InputError, match="holds no games"):
        lines_of(Path(write("lists/a.sfen", "startpos")).parent)


def test_sizes_are_checked_before_any_line_is_read(monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 1 << 20)
    for name in ("games/a.csa", "games/b.csa", "big.db"):
        write(name, "?" * (1_100_000 if name == "big.db" else 600_000))
    for name in ("games", "big.db"):
        with pytest.raises(InputError, match=f"^{name} is over 1 MB"):
            lines_of(name)
    monkeypatch.setattr(files, "MAX_FOLDER_ENTRIES", 1)
    with pytest.raises(InputError, match="over 1 files"):
        lines_of("games")


@needs_shared
def test_a_servers_records_are_read_as_cshogi_reads_them():
    paths = sorted((SHARED / "data/rules").glob("*.csa"))
    assert len(paths) == 4
    for path in paths:
        ((_, line, _),), (parsed,) = files.read_books(path, SHOGI), CSA.Parser.parse_file(str(path))
        assert line == Line(parsed.sfen, tuple(map(cshogi.move_to_usi, parsed.moves)))
