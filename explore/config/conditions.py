"""What a result holds for, in words."""

from collections.abc import Iterable
from pathlib import Path

from explore.config.players import effective_settings
from explore.games.protocol import Game
from explore.search.player import Player


def means_of(player: Player) -> str:
    """What it evaluates with, and how long it searches."""
    if player.is_engine:
        engine = player.engine
        limits = ", ".join(f"{name} {getattr(engine, name)}" for name in engine.limits)
        return f"the engine {Path(engine.command[0]).name} with {limits}"
    if player.weights:
        return f"alpha-beta at depth {player.search.depth} with {player.weights.name} weights"
    name, simulations = player.network.name, effective_settings(player).get("search.simulations")
    network = "the bundled network" if name == "default" else f"the network {name}"
    return f"{network} at {simulations} simulations" if simulations else f"{network} without search"


def conditions_sentence(players: Iterable[Player], game: Game) -> str:
    names: dict[str, list[str]] = {}
    for player in players:
        names.setdefault(means_of(player), []).append(player.name)
    if len(names) == 1:
        return f"Played on {game.title}, with {next(iter(names))}."
    each = "; ".join(f"{', '.join(names[means])} with {means}" for means in names)
    return f"Played on {game.title}: {each}."
