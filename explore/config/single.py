"""One player on its own, as `explore usi` and `explore export` take it."""

from collections.abc import Sequence
from pathlib import Path

from explore.config.entries import COMMAND_LINE, Entry, read_words
from explore.config.players import PlayerSource
from explore.config.runs import Keys
from explore.search.player import Player
from explore.workers.settings import RunSettings


def plan_player(
    name: str, words: Sequence[str], run_keys: Sequence[str] = ()
) -> tuple[Player, RunSettings, set[str]]:
    """The player, the run's settings, and those of `run_keys` that were given."""
    entries = read_words(words)
    keys = Keys([entry for entry in entries if entry.key in run_keys], {}, ())
    own = [
        entry.renamed(entry.key.removeprefix("all."))
        for entry in entries
        if entry.key not in run_keys
    ]
    player = PlayerSource(Entry("player", name, COMMAND_LINE, Path()), own, [], keys.game).player
    return player, keys.run()[0], set(keys.entries)
