"""`explore usi`."""

from collections.abc import Callable, Iterable, Sequence

from explore.config.runs import one_player
from explore.errors import InputError


def serve_usi(
    name: str, overrides: Sequence[str], lines: Iterable[str], say: Callable[[str], None]
) -> None:
    player, run, given = one_player(name, overrides, ("device", "precision", "seed"))
    if player.is_engine:
        raise InputError(f"{player.name} is already a USI engine. Run it directly.")

    import scipy.linalg  # noqa: F401  as in a worker, before stdin is read
    import torch

    from explore.networks.device import resolve
    from explore.networks.loading import choose_hardware
    from explore.search.searcher import Searcher, make_searcher
    from explore.usi.server import Server

    torch.set_num_threads(1)  # match runners count on one core an engine
    resolve(run.device, run.precision)  # a missing GPU is refused at once
    game = run.rules

    def load() -> Searcher:
        networks = [player.network]
        devices, precision, note = choose_hardware(networks, game, run.device, run.precision)
        if note:
            say(f"info string {note}")
        return make_searcher(game, [player], devices[0], precision, lanes=(1, 1))

    Server(game, player, load, run.seed if "seed" in given else None, say).serve(lines)
