"""A worker's checks on a run's networks, made in this process. A dry run may start no other."""

from collections.abc import Sequence

from explore.search.player import Player
from explore.workers.settings import RunSettings


def check_here(settings: RunSettings, players: Sequence[Player]) -> tuple[list[str], str]:
    """The devices and the precision. Raises InputError if a network cannot play."""
    from explore.networks.loading import choose_hardware
    from explore.search.searcher import make_searcher

    game, players = settings.rules, [player for player in players if not player.is_engine]
    device = "cpu" if settings.cluster else settings.device_for(players)
    networks = [player.network for player in players]
    devices, precision, _ = choose_hardware(networks, game, device, settings.precision)
    if players:
        make_searcher(game, players, devices[0], precision, lanes=(1, 1))
    return devices, precision
