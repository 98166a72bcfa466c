"""Stored fp32 games of every algorithm. If one changes, raise BEHAVIOUR_VERSION and store anew."""

import json
from pathlib import Path

import pytest
from helpers import records

from explore import api

STORED = Path(__file__).with_name("data") / "games.json"
PLAYERS = ["raw", "alphazero", "dlshogi", "katago", "puct", "mcs", "pgs", "pgs_unfrozen"]
KEYS = ("all.search.simulations=12", "e.search=gumbel", "h.search.update_interval=4")
KEYS += ("c.search.algorithm=puct",)  # the `dlshogi` search has stored games in its own test
GAMES = {
    "shogi": ([*PLAYERS, "boltzmann"], "max_plies=16"),
    "hex": (PLAYERS, "board_size=5"),
}


def play(game):
    players, size = GAMES[game]
    run = {"game": game, "format": "gauntlet", "games": 4, "precision": "fp32", "device": "cpu"}
    games = records(api.tournament(players, *KEYS, size, workers=1, **run))
    return [
        [x["names"]["b"], " ".join(x["opening"] + x["moves"]), " ".join(map(str, x["visits"]))]
        for x in games
    ]


@pytest.mark.parametrize("game", GAMES)
def test_a_seed_gives_the_stored_games(game):
    assert play(game) == json.loads(STORED.read_text())[game]
