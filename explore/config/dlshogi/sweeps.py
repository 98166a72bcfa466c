"""A sweep whose baseline was imported: what it may vary, and the command that it ends with."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from explore.config.dlshogi import shell
from explore.config.dlshogi.flags import FLAG_OF_KEY
from explore.config.dlshogi.selfplay import read_command
from explore.config.dlshogi.translation import dlshogi_settings
from explore.config.entries import Entry
from explore.search.player import Player


def require_flags(baseline: Player, swept: Iterable[Entry]) -> None:
    for entry in swept if baseline.selfplay_command else ():
        if entry.key not in FLAG_OF_KEY:
            raise entry.error(
                f"dlshogi's self-play has no flag for it, and {baseline.name} was imported from "
                "there. Use the sweep `dlshogi` or `dlshogi-learning`, or add "
                "baseline.selfplay_command=null to sweep keys that dlshogi does not have."
            )


def at_full_size(advised: Player, swept: Collection[str]) -> tuple[Player, list[str]]:
    """With the command's own playouts, and a note: fewer are only a way to shorten the sweep."""
    if not advised.selfplay_command or "search.simulations" in swept:
        return advised, []
    own = read_command(advised.selfplay_command).value("playout_num")
    if own == (measured := advised.search.simulations):
        return advised, []
    note = f"The command keeps its {own} playouts, but this sweep measured it at {measured}."
    return replace(advised, search=replace(advised.search, simulations=own)), [note]


def advised_command(advised: Player, swept: Collection[str]) -> tuple[list[str] | None, list[str]]:
    """As words, and as the lines that end the sweep. There is none unless it was imported."""
    if not advised.selfplay_command:
        return None, []
    advised, notes = at_full_size(advised, swept)
    found = dlshogi_settings(advised)
    notes += [f"dlshogi has no flag for {key}." for key in found["left_over"]]
    words, changes = found["selfplay_command"], ", ".join(found["changes"])
    title = f"Your dlshogi command, with {changes}:" if changes else "Keep your dlshogi command:"
    return words, [*notes, title, shell.joined(words)]
