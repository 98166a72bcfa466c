"""Everything that `explore tournament` was asked, validated."""

import string
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from explore.arena.openings import OpeningList
from explore.config import schema
from explore.config.entries import COMMAND_LINE, Entry, read_words
from explore.config.players import (
    PlayerSource,
    effective_settings,
    require_effect,
    with_distinct_names,
)
from explore.config.runs import Keys
from explore.errors import InputError
from explore.fields import setting
from explore.search.player import Player
from explore.workers.settings import MAX_GAMES, RunSettings

MAX_PLAYERS = 100
# Each player's prefix, by its place: a to z, then aa, ab and so on.
LETTERS = [first + last for first in ("", *"abc") for last in string.ascii_lowercase]


@dataclass(frozen=True)
class TournamentSettings:
    games: int = setting(
        200,
        "Games in each pairing; with `openings=first_moves`, all of them if unset",
        2,
        MAX_GAMES,
    )
    format: str = setting(
        "round_robin",
        "In a `gauntlet`, only the first player meets the others",
        choices=("round_robin", "gauntlet"),
    )


TOURNAMENT_KEYS = schema.keys_of(TournamentSettings)


@dataclass(frozen=True)
class TournamentPlan:
    players: tuple[Player, ...]
    tournament: TournamentSettings
    run: RunSettings
    openings: OpeningList | None

    def lettered(self) -> dict[str, Player]:
        return dict(zip(LETTERS, self.players, strict=False))

    def settings(self) -> dict[str, Any]:
        players = {letter: effective_settings(p) for letter, p in self.lettered().items()}
        return schema.values_of(self.tournament) | schema.values_of(self.run) | players


def plan_tournament(names: Sequence[str], words: Sequence[str]) -> TournamentPlan:
    if not 2 <= len(names) <= MAX_PLAYERS:
        raise InputError(f"a tournament takes 2 to {MAX_PLAYERS} players, not {len(names)}.")
    letters = LETTERS[: len(names)]
    keys = Keys(read_words(words), TOURNAMENT_KEYS, (*letters, "all"))
    keys.require_even("games")
    shared = keys.prefixed["all"]
    players = [
        PlayerSource(
            Entry(f"player {letter}", name, COMMAND_LINE, Path()),
            keys.prefixed[letter],
            shared,
            keys.game,
        ).player
        for letter, name in zip(letters, names, strict=True)
    ]
    require_effect(shared, players)
    run, openings = keys.run()
    if openings and run.openings == "first_moves":
        keys.values.setdefault("games", 2 * len(openings.lines))
    settings = schema.build(TournamentSettings, keys.values)
    return TournamentPlan(with_distinct_names(players, names, letters), settings, run, openings)
