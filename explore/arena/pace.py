"""How fast players move here, measured on a few moves from all parts of the game."""

import time
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from explore.games.protocol import Game, Line
from explore.networks.files import NetworkFile
from explore.search.player import Player
from explore.search.settings import SearchSettings, TemperatureSettings
from explore.workers.jobs import GameJob, Play, Turn

SECONDS = 1.2
MOST_SIMULATIONS, MOST_PLIES = 32, 12  # time grows in step with simulations, so few will do
GAMES_A_WORKER, GAMES_AN_ENGINE = 32, 2
SHOGI_PLIES, HEX_PLIES_A_CELL = 80, 0.55  # a lopsided match has about 56 plies, an even one 88
FULL_RUN_SHARE = 0.7  # of the measured time: a real run has fuller batches and a warm cache


def typical_plies(game: Game, max_plies: int) -> float:
    if game.name != "shogi":
        return min(max_plies, HEX_PLIES_A_CELL * game.shape.side**2)
    # Lengths vary, so a limit near the mean shortens the longer half of the games.
    return (SHOGI_PLIES**-4 + max_plies**-4) ** -0.25


def seconds_a_move(
    play: Play, game: Game, players: Sequence[Player], workers: int, max_plies: int
) -> float:
    """With all workers busy, and the players taking turns with each other."""
    alone = any(player.is_engine for player in players)
    if alone and len(players) > 2:
        # Workers keep few engines running, and starting the others would take most of the time.
        pairs = (players[n : n + 2] for n in range(0, len(players), 2))
        return fmean(seconds_a_move(play, game, pair, workers, max_plies) for pair in pairs)
    count = workers * (GAMES_AN_ENGINE if alone else GAMES_A_WORKER)
    small = [_with_few_simulations(player) for player in players]
    jobs = [
        GameJob(Line(game.start), (small[n % len(small)], small[~n % len(small)]), n, max_plies, n)
        for n in range(count)
    ]
    starts = _games_in_progress(play, game, count, typical_plies(game, max_plies))

    def timed(plies: int, known: int) -> float:
        started = time.monotonic()
        games = play(
            [
                replace(job, so_far=turns, stop_after=len(turns) + plies)
                for job, turns in zip(jobs, starts, strict=True)
            ]
        )
        moves = [len(x.moves) - len(turns) - known for x, turns in zip(games, starts, strict=True)]
        return (time.monotonic() - started) / max(1, sum(max(0, number) for number in moves))

    # A game's first search finds nothing in the cache. The second time round, it costs nothing.
    first = timed(1, 0)
    plies = min(MOST_PLIES, max(2, round(SECONDS / (first * count))))
    scale = sum(x.algorithm.cost for x in players) / sum(x.algorithm.cost for x in small)
    scale *= FULL_RUN_SHARE if all(player.has_network for player in players) else 1
    return timed(1 + plies, 0 if alone else 1) * scale


def _with_few_simulations(player: Player) -> Player:
    simulations = min(player.search.simulations, MOST_SIMULATIONS)
    return replace(player, search=replace(player.search, simulations=simulations))


def _games_in_progress(play: Play, game: Game, count: int, plies: float) -> list[tuple[Turn, ...]]:
    """By the bundled network without search, which is quick whatever the players cost."""
    network, varied = NetworkFile.find("default", game=game.name), TemperatureSettings(start=0.7)
    quick = Player("pace", network, SearchSettings(algorithm="raw"), temperature=varied)
    start, games = Line(game.start), []
    lengths = (1 + int(0.9 * plies * (n + 0.5) / count) for n in range(count))
    for played in play([GameJob(start, (quick, quick), n, x, n) for n, x in enumerate(lengths)]):
        position, turns = game.position(start), []
        for text in played.moves[:-1]:
            move = position.parse_move(text)
            assert move is not None
            position.play(move)
            turns.append(Turn(move, 0.5, 0, True))
        games.append(tuple(turns))
    return games
