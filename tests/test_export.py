import json
import re
from pathlib import Path

import cshogi
import pytest
from cshogi import CSA, KIF
from helpers import SHOGI, invoke, random_line, write

from explore.errors import InputError
from explore.records import kifu

WHITE_FIRST = "4k4/9/9/9/9/9/9/4R4/K8 w 2Pg 1"


def record(moves, result="black", reason="resignation", start=SHOGI.start, names=("one", "two")):
    return {
        "black": "b",
        "names": dict(zip("ba", names, strict=True)),
        "start": start,
        "opening": list(moves[:2]),
        "moves": list(moves[2:]),
        "values": [0.7311] * len(moves[2:]),
        "result": result,
        "reason": reason,
    }


def test_cshogi_reads_back_moves_names_scores_and_winners():
    for seed in range(30):
        moves = random_line(seed, 10 + 7 * seed).moves
        game = record(moves, ["white", "black"][len(moves) % 2])
        (from_csa,), from_kif = (
            CSA.Parser.parse_str(kifu.csa(game)),
            KIF.Parser.parse_str(kifu.kif(game)),
        )
        for parsed in (from_csa, from_kif):
            assert tuple(map(cshogi.move_to_usi, parsed.moves)) == moves
            assert parsed.names == ["one", "two"]
            assert parsed.win == [cshogi.WHITE_WIN, cshogi.BLACK_WIN][len(moves) % 2]
        assert from_csa.scores[:4] == [0, 0, 756, -756]


def test_the_right_winner_when_white_moves_first():
    resigned = record(["5a4a"], "white", start=WHITE_FIRST)
    assert "後手番" in kifu.kif(resigned)
    assert kifu.kif(resigned).endswith("まで1手で後手の勝ち\n")
    checked = record(["5a4a", "5h4h", "4a5a", "4h5h"] * 3, "white", "perpetual_check", WHITE_FIRST)
    assert "13 反則勝ち" in kifu.kif(checked)
    for game in (resigned, checked):
        (parsed,) = CSA.Parser.parse_str(kifu.csa(game))
        assert (parsed.sfen, parsed.win) == (WHITE_FIRST, cshogi.WHITE_WIN)


def test_any_name_survives_each_encoding():
    write("run/games.jsonl", json.dumps(record(["7g7f"], names=("水匠", "é—🙂\n+7776FU,x"))))
    for form in ("kif", "kifu", "csa"):
        assert invoke("export", form, "run").exit_code == 0
    assert "先手：水匠\n後手：??? +7776FU,x\n" in Path("run/kif/00001.kif").read_text("cp932")
    assert "後手：é—🙂 +7776FU,x\n" in Path("run/kifu/00001.kifu").read_text("utf-8")
    (parsed,) = CSA.Parser.parse_str(Path("run/csa/00001.csa").read_text("utf-8"))
    assert (parsed.names, len(parsed.moves)) == (["水匠", "é—🙂 +7776FU x"], 1)


def test_kif_names_every_standard_handicap():
    standard = {name: x for name, x in KIF.Parser.HANDYCAP_SFENS.items() if x and name != "平手"}
    assert len(standard) >= 12
    for name, start in standard.items():
        text = kifu.kif(record(["5a5b", "7g7f"], start=start.replace("- 1", "- 2")))
        assert text.startswith(f"手合割：{name}\n")
        assert "下手：one\n上手：two\n" in text
        assert text.endswith("まで2手で下手の勝ち\n")
    parsed = KIF.Parser.parse_str(kifu.kif(record(["5a5b"], "white", start=standard["二枚落ち"])))
    assert (parsed.sfen, len(parsed.moves)) == (standard["二枚落ち"], 1)


def test_csa_declares_its_encoding_before_its_version():
    text = kifu.csa(record([], names=("水匠", "b")))
    assert text.startswith("'CSA encoding=UTF-8\nV3.0\nN+水匠\n")


def test_each_moves_time_is_in_kif_and_csa():
    moves = ["7g7f", "3c3d", "2g2f", "8c8d", "2f2e"]
    game = record(moves) | {"times_ms": [61_700, 2000, 3_540_450]}
    assert re.findall(r"\(( ?\d+:\d\d/[\d:]+)\)", kifu.kif(game))[1:] == [
        *(" 0:00/00:00:00", " 1:01/00:01:01", " 0:02/00:00:02", "59:00/01:00:02")
    ]
    assert re.findall("(?m)^T(.*)", kifu.csa(game)) == ["0", "0", "61.700", "2", "3540.450"]
    (from_csa,), from_kif = (
        CSA.Parser.parse_str(kifu.csa(game)),
        KIF.Parser.parse_str(kifu.kif(game)),
    )
    for parsed in (from_csa, from_kif):
        assert [int(x) for x in parsed.times[:5]] == [0, 0, 61, 2, 3540]
    assert "\nT" not in kifu.csa(record(moves))


def test_a_game_drawn_by_its_scores_reads_back_as_a_draw():
    game = record(["7g7f", "3c3d"], "draw", "adjudication")
    assert CSA.Parser.parse_str(kifu.csa(game))[0].win == cshogi.DRAW
    assert KIF.Parser.parse_str(kifu.kif(game)).win == cshogi.DRAW


def test_one_csa_file_holds_many_games():
    games = [record(random_line(seed, 9).moves) for seed in range(3)]
    assert len(CSA.Parser.parse_str("".join(kifu.csa_collection(games)))) == 3


@pytest.mark.parametrize(
    "line", ["{", "[]", json.dumps(record(["7g7e"])), json.dumps(record([], start="9/9 b - 1"))]
)
def test_a_damaged_record_is_named_and_nothing_is_written(line):
    write("games.jsonl", json.dumps(record(["7g7f"])) + "\n" + line)
    with pytest.raises(InputError, match=r"games\.jsonl:2"):
        kifu.export_games(Path("games.jsonl"), "kif", Path("out"))
    assert not Path("out").exists()
