"""How varied a player is: on probe positions, and by the positions its self-play reaches."""

import random
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from explore.arena.arena import Arena
from explore.errors import RunError
from explore.games.protocol import Line
from explore.rating.variety import Variety, average
from explore.search.player import Player
from explore.search.settings import TemperatureSettings
from explore.search.temperature import phase_at
from explore.seeds import derive_seed
from explore.workers.jobs import GameJob, PlayedGame, ProbeJob

PROBES_PER_GAME = 8
# Once a game is decided, every move has much the same value and variety costs nothing.
UNDECIDED = 0.45  # how far from an even chance a probe may be: 5% is a usual point to resign
SELF_PLAY_GAMES = 128
_DEFAULT_TEMPERATURE = TemperatureSettings()


class Probe(NamedTuple):
    position: Line
    ply: int
    opening: int
    seed: int  # the same for every player, so that their differences are not noise


def games_for(probes: int) -> int:
    """How many openings a probe set of this size uses."""
    return -(-probes // PROBES_PER_GAME)


def draw_probes(
    arena: Arena, baseline: Player, label: str, first_opening: int, count: int, plies: int
) -> list[Probe]:
    """Undecided positions from the first `plies` plies of the baseline's games against itself."""
    numbers = range(first_opening, first_opening + games_for(count))
    openings = [arena.openings[number] for number in numbers]
    games = _self_play(arena, baseline, label, openings, plies)
    spots = [(game, ply) for game, played in enumerate(games) for ply in range(len(played.moves))]
    values = {(game, ply): games[game].values[ply] for game, ply in spots}
    undecided = [spot for spot, x in values.items() if x is None or abs(x - 0.5) <= UNDECIDED]
    if not spots:
        raise RunError(f"{baseline.name} made no legal move, so its variety cannot be measured.")
    spots = undecided or spots
    seed = derive_seed(arena.settings.seed, label)
    chosen = random.Random(seed).sample(spots, min(count, len(spots)))
    return [
        Probe(openings[n].then(*games[n].moves[:ply]), ply, numbers[n], derive_seed(seed, n, ply))
        for n, ply in chosen
    ]


def alike(players: Sequence[Player]) -> list[tuple[Player, ...]]:
    """Players that differ only in temperature share their searches."""
    groups: dict[tuple[Player, int], list[Player]] = {}
    for player in dict.fromkeys(players):
        search = replace(player, name="", temperature=_DEFAULT_TEMPERATURE)
        # dlshogi's searches are not extended during the random plies.
        random_plies = player.temperature.plies * player.algorithm.like_dlshogi
        groups.setdefault((search, random_plies), []).append(player)
    return [tuple(group) for group in groups.values()]


def measure(arena: Arena, players: Sequence[Player], probes: Sequence[Probe]) -> list[list[float]]:
    """For each player and each probe, the chance that two runs of the player disagree."""
    groups, max_plies = alike(players), arena.settings.max_plies
    jobs = [
        ProbeJob(probe.position, probe.ply, group, probe.seed, max_plies, probe.opening)
        for probe in probes
        for group in groups
    ]
    answers = arena.gather(jobs, "probes")
    chances = {
        player: [answer[member] for answer in answers[number :: len(groups)]]
        for number, group in enumerate(groups)
        for member, player in enumerate(group)
    }
    return [chances[player] for player in players]


def mean(chances: Sequence[float], probes: Sequence[Probe]) -> Variety:
    return average(chances, [probe.opening for probe in probes])


def by_phase(chances: Sequence[float], probes: Sequence[Probe]) -> dict[str, Variety]:
    groups: dict[str, list[tuple[float, Probe]]] = {}
    for chance, probe in sorted(zip(chances, probes, strict=True), key=lambda pair: pair[1].ply):
        groups.setdefault(phase_at(_DEFAULT_TEMPERATURE, probe.ply), []).append((chance, probe))
    return {phase: mean(*zip(*group, strict=True)) for phase, group in groups.items()}


def unique_share(arena: Arena, player: Player, label: str, plies: int) -> float:
    """Distinct positions over all positions, in the first plies of self-play from the start."""
    start = Line(arena.game.start)
    games = _self_play(arena, player, f"{label}/unique", [start] * SELF_PLAY_GAMES, plies)
    trails = (arena.game.position(start.then(*game.moves)).trail for game in games)
    keys = [key for trail in trails for key in trail[1:]]
    return len(set(keys)) / max(1, len(keys))


def _self_play(
    arena: Arena, player: Player, label: str, openings: Sequence[Line], plies: int
) -> list[PlayedGame]:
    players, max_plies, jobs = (player, player), arena.settings.max_plies, []
    for number, opening in enumerate(openings):
        seed = derive_seed(arena.settings.seed, label, number)
        jobs.append(GameJob(opening, players, seed, max_plies, affinity=number, stop_after=plies))
    return arena.gather(jobs, "games for variety")
