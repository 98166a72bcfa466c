"""The start positions that KIF knows by name. White gives a handicap, and moves first."""

from explore.games.shogi.rules import Shogi

EVEN = "平手"
_WHITES_BACK_RANKS = {
    "香落ち": "lnsgkgsn1/1r5b1",
    "右香落ち": "1nsgkgsnl/1r5b1",
    "角落ち": "lnsgkgsnl/1r7",
    "飛車落ち": "lnsgkgsnl/7b1",
    "飛香落ち": "lnsgkgsn1/7b1",
    "二枚落ち": "lnsgkgsnl/9",
    "三枚落ち": "lnsgkgsn1/9",
    "四枚落ち": "1nsgkgsn1/9",
    "五枚落ち": "2sgkgsn1/9",
    "左五枚落ち": "1nsgkgs2/9",
    "六枚落ち": "2sgkgs2/9",
    "左七枚落ち": "2sgkg3/9",
    "右七枚落ち": "3gkgs2/9",
    "八枚落ち": "3gkg3/9",
    "十枚落ち": "4k4/9",
}
HANDICAPS = {
    name: f"{ranks}/ppppppppp/9/9/9/PPPPPPPPP/1B5R1/LNSGKGSNL w - 1"
    for name, ranks in _WHITES_BACK_RANKS.items()
}
STARTS = {EVEN: Shogi.start} | HANDICAPS
# ShogiHome takes these names for an even game, so they need a diagram too.
RARE_HANDICAPS = ("三枚落ち", "五枚落ち", "左五枚落ち", "左七枚落ち", "右七枚落ち")


def name_of_start(sfen: str) -> str | None:
    """Whatever its move number."""
    return next((name for name, x in STARTS.items() if x.split()[:3] == sfen.split()[:3]), None)
