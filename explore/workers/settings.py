"""Settings of a run as a whole, as opposed to those of a player."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from explore.fields import setting
from explore.games.hex.rules import DEFAULT_SIZE, MAX_SIZE, MIN_SIZE
from explore.games.protocol import Game
from explore.games.registry import GAME_NAMES, make_game
from explore.networks.files import NetworkFile
from explore.records.journal import MAX_GAMES
from explore.search.player import Player
from explore.search.settings import MAX_PLIES, NoiseSettings


@dataclass(frozen=True)
class ResignSettings:
    threshold: float | None = setting(
        None,
        "Either side resigns when its win rate falls below this",
        0,
        0.45,
        hint="It is the resigning side's own win rate, such as 0.05.",
    )
    playout: float = setting(0.1, "Share of pairs played to the end, to check resignations", 0, 1)


@dataclass(frozen=True)
class DrawSettings:
    score: int | None = setting(
        None,
        "A game is drawn when both sides' scores stay within this many centipawns of 0",
        0,
        1000,
    )
    plies: int = setting(20, "Plies in a row for which they must stay there", 2, MAX_PLIES)
    after: int = setting(120, "Plies after the opening before a game can be drawn so", 0, MAX_PLIES)


@dataclass(frozen=True)
class RunSettings:
    game: str = setting("shogi", "The game", choices=GAME_NAMES)
    board_size: int | None = setting(
        None, f"The side of a Hex board; unset, {DEFAULT_SIZE}", MIN_SIZE, MAX_SIZE
    )
    seed: int = setting(0, "Decides every opening and every random choice", 0, 2**63 - 1)
    openings: str = setting(
        "sampled", "`sampled`, `none`, `first_moves`, a list, a book, a game or a folder of games"
    )
    book_plies: int | None = setting(
        None,
        "Plies kept of each opening from a file; unset, 24 of a game and all of a list's line",
        0,
        MAX_PLIES,
    )
    opening_network: str | None = setting(
        None, "The network that samples openings; unset, the second player's or the baseline's"
    )
    max_plies: int = setting(320, "A game is drawn this many plies after its opening", 1, MAX_PLIES)
    workers: int | None = setting(
        None, "Processes that play; unset, one a core, or as many as keep the GPUs busy", 1, 1024
    )
    engine_processes: int | None = setting(
        None,
        "Games between an engine and a network that a worker plays at once; unset, as many as fit",
        1,
        256,
    )
    cluster: str | None = setting(None, "A Dask scheduler to play on, as `tcp://HOST:8786`")
    device: str = setting("auto", "`auto` (every GPU, else the CPU), `cpu`, `cuda` or `cuda:N`")
    precision: str = setting(
        "auto",
        "`auto` is fp16 on a GPU; on a CPU, the first of int8, bf16 and fp32 that suits",
        choices=("auto", "fp32", "bf16", "fp16", "int8"),
    )
    resign: ResignSettings = field(default_factory=ResignSettings)
    draw: DrawSettings = field(default_factory=DrawSettings)

    @property
    def rules(self) -> Game:
        return make_game(self.game, self.board_size)

    def device_for(self, players: Sequence[Player]) -> str:
        """Engines and alpha-beta need no GPU, and sampling their openings is little work."""
        needless = self.device == "auto" and not any(player.has_network for player in players)
        return "cpu" if needless else self.device

    @property
    def sampler(self) -> NetworkFile | None:
        return (
            NetworkFile.find(self.opening_network, game=self.game) if self.opening_network else None
        )


@dataclass(frozen=True)
class SelfPlaySettings:
    games: int = setting(1000, "Games of self-play", 0, MAX_GAMES)
    target_temperature: float = setting(
        1.0, "The policy target is visits^(1/this); 0 is the top move alone", 0, 100
    )
    random_moves: float = setting(
        0.0, "Chance of playing any legal move instead; the target stays the player's", 0, 1
    )
    full_searches: float = setting(
        1.0,
        "Playout caps: the share of moves that get the whole search, and are trained on",
        0.01,
        1,
    )
    quick_search: float = setting(
        0.167, "The other moves get this share of the simulations, and no noise", 0.001, 1
    )

    def quick_player(self, player: Player) -> Player:
        simulations = max(1, round(self.quick_search * player.search.simulations))
        search = replace(
            player.search, simulations=simulations, gumbel_scale=0.0, forced_playouts=0.0
        )
        return replace(player, search=search, noise=NoiseSettings())

    def cost_of_move(self, player: Player) -> float:
        """In simulations, on average."""
        full, quick = player.algorithm.cost, self.quick_player(player).algorithm.cost
        return self.full_searches * full + (1 - self.full_searches) * quick
