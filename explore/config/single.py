"""One player on its own, as `explore usi` and `explore export` take it."""

from collections.abc import Sequence

from explore.config.entries import Entry
from explore.config.overrides import Overrides, read_overrides
from explore.config.runs import Keys
from explore.search.player import Player
from explore.workers.settings import RunSettings


def plan_player(
    name: str, overrides: Overrides, run_keys: Sequence[str] = ()
) -> tuple[Player, RunSettings, set[str]]:
    """The player, the run's settings, and those of `run_keys` that were given."""
    entries = [
        entry if entry.key in run_keys else entry.renamed(f"all.{entry.key.removeprefix('all.')}")
        for entry in read_overrides(overrides)
    ]
    keys = Keys(entries, {}, {"player": Entry("player", name, literal=True)})
    (player,) = keys.players()
    return player, keys.run()[0], set(keys.entries)
