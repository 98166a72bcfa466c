"""The games, by the name that the `game` key takes."""

from explore.games.hex.rules import DEFAULT_SIZE, Hex
from explore.games.protocol import Game
from explore.games.shogi.rules import Shogi

GAME_NAMES = ("shogi", "hex")


def make_game(name: str, board_size: int | None = None) -> Game:
    return Hex(board_size or DEFAULT_SIZE) if name == "hex" else Shogi()
