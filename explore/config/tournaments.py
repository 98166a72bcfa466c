"""Everything that `explore tournament` was asked, validated."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from explore.arena.openings import OpeningList
from explore.config import schema
from explore.config.overrides import Overrides, read_overrides
from explore.config.players import effective_settings
from explore.config.runs import LETTERS, Keys, lettered
from explore.errors import InputError
from explore.fields import setting
from explore.search.player import Player
from explore.workers.settings import MAX_GAMES, RunSettings

MAX_PLAYERS = 100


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


def plan_tournament(names: Sequence[str], overrides: Overrides) -> TournamentPlan:
    if not 2 <= len(names) <= MAX_PLAYERS:
        raise InputError(f"a tournament takes 2 to {MAX_PLAYERS} players, not {len(names)}.")
    keys = Keys(read_overrides(overrides), TOURNAMENT_KEYS, lettered(names))
    keys.require_even("games")
    players = keys.players()
    run, openings = keys.run()
    if openings and run.openings == "first_moves":
        keys.values.setdefault("games", 2 * len(openings.lines))
    settings = schema.build(TournamentSettings, keys.values)
    return TournamentPlan(players, settings, run, openings)
