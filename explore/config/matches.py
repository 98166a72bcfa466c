"""Everything that `explore match` was asked, validated."""

from dataclasses import dataclass
from typing import Any

from explore.arena.openings import OpeningList
from explore.config import schema
from explore.config.overrides import Overrides, read_overrides
from explore.config.players import effective_settings
from explore.config.runs import Keys, lettered
from explore.search.player import Player
from explore.workers.settings import MatchSettings, RunSettings

MATCH_KEYS = schema.keys_of(MatchSettings)
SPRT_GAME_LIMIT = 20_000


@dataclass(frozen=True)
class MatchPlan:
    a: Player
    b: Player
    match: MatchSettings
    run: RunSettings
    openings: OpeningList | None

    def settings(self) -> dict[str, Any]:
        players = {"a": effective_settings(self.a), "b": effective_settings(self.b)}
        return schema.values_of(self.match) | schema.values_of(self.run) | players


def plan_match(a: str, b: str, overrides: Overrides) -> MatchPlan:
    keys = Keys(read_overrides(overrides), MATCH_KEYS, lettered([a, b]))
    keys.require_even("games")
    if any(key.startswith("sprt.") and value is not None for key, value in keys.values.items()):
        _check_sprt(keys)
        keys.values.setdefault("games", SPRT_GAME_LIMIT)

    first, second = keys.players()
    return MatchPlan(first, second, schema.build(MatchSettings, keys.values), *keys.run())


def _check_sprt(keys: Keys) -> None:
    elo0, elo1 = keys.values.get("sprt.elo0"), keys.values.get("sprt.elo1")
    if elo0 is None or elo1 is None:
        given = next(entry for key, entry in keys.entries.items() if key.startswith("sprt."))
        raise given.error("an SPRT needs both sprt.elo0 and sprt.elo1.")
    if elo0 >= elo1:
        raise keys.entries["sprt.elo1"].error("it must be above sprt.elo0.")
