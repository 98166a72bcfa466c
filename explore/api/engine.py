"""`explore usi`."""

import functools
from collections.abc import Callable, Iterable, Sequence

from explore.config.single import plan_player
from explore.errors import InputError


def serve_usi(
    name: str, overrides: Sequence[str], lines: Iterable[str], say: Callable[[str], None]
) -> None:
    player, run, given = plan_player(name, overrides, ("device", "precision", "seed"))
    if player.is_engine:
        raise InputError(f"{player.name} is already a USI engine. Run it directly.")

    import torch

    from explore.networks.device import resolve
    from explore.search.factory import make_searcher
    from explore.usi.server import Server

    torch.set_num_threads(1)  # match runners count on one core an engine
    (device, *_), precision = resolve(run.device, run.precision)
    game = run.rules
    load = functools.partial(make_searcher, game, [player], device, precision, lanes=(1, 1))
    Server(game, player, load, run.seed if "seed" in given else None, say).serve(lines)
