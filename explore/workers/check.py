"""A worker's checks on a run's networks, made in this process. A dry run may start no other."""

from collections.abc import Sequence

from explore.search.player import Player
from explore.workers.jobs import GameJob, Play, PlayedGame
from explore.workers.settings import RunSettings


def check_here(settings: RunSettings, players: Sequence[Player]) -> Play:
    """Raises InputError if a network cannot play. Returns a way to play games without engines."""
    import torch

    from explore.networks.loading import choose_hardware
    from explore.search.searcher import make_searcher
    from explore.workers.play import Lockstep

    game, players = settings.rules, [player for player in players if not player.is_engine]
    device = "cpu" if settings.cluster else settings.device_for(players)
    networks = [player.network for player in players]
    devices, precision, _ = choose_hardware(networks, game, device, settings.precision)
    searcher = make_searcher(game, players, devices[0], precision) if players else None

    def play(jobs: Sequence[GameJob]) -> list[PlayedGame]:
        assert searcher
        threads = torch.get_num_threads()
        torch.set_num_threads(1)  # as in a worker
        try:
            return Lockstep(game, searcher).gather(jobs)
        finally:
            torch.set_num_threads(threads)

    return play
