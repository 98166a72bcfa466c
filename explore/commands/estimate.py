"""How long a command will take."""

from collections.abc import Sequence

from explore.arena.arena import Arena
from explore.arena.deadline import REPORT_SECONDS
from explore.search.player import Player

Workload = Sequence[tuple[Sequence[Player], float]]  # players, and the moves that they make
# In simulations × megabytes of network. Less is over before an estimate could help.
SMALL_WORK, ENGINE_MOVE = 100_000, 10


def is_small(workload: Workload) -> bool:
    return sum(moves * max(map(_weight, players)) for players, moves in workload) < SMALL_WORK


def estimate_seconds(arena: Arena, workload: Workload) -> float:
    return REPORT_SECONDS + sum(moves * arena.seconds_a_move(x) for x, moves in workload)


def _weight(player: Player) -> float:
    if player.is_engine:
        return ENGINE_MOVE
    return player.algorithm.cost * player.network.path.stat().st_size / 1e6
