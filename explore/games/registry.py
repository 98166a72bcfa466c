"""The games, by the name that the `game` key takes."""

from explore.games.protocol import Game
from explore.games.shogi import Shogi

GAMES: dict[str, Game] = {"shogi": Shogi()}
