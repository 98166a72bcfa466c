"""Everything that `explore selfplay` was asked, validated."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from explore.arena.openings import OpeningList
from explore.config import schema
from explore.config.entries import Entry
from explore.config.overrides import Overrides, read_overrides
from explore.config.players import PLAYER_KEYS, effective_settings
from explore.config.runs import RUN_KEYS, Keys
from explore.errors import InputError
from explore.search.player import Player
from explore.workers.settings import RunSettings, SelfPlaySettings

SELF_PLAY_KEYS = schema.keys_of(SelfPlaySettings)


@dataclass(frozen=True)
class SelfPlayPlan:
    player: Player
    out: Path
    selfplay: SelfPlaySettings
    run: RunSettings
    openings: OpeningList | None
    seed_given: bool

    def settings(self) -> dict[str, Any]:
        player = {"player": effective_settings(self.player)}
        seed = {} if self.seed_given else {"seed": None}
        return schema.values_of(self.selfplay) | schema.values_of(self.run) | seed | player


def plan_selfplay(name: str, out: Path, overrides: Overrides) -> SelfPlayPlan:
    """With only one player, its keys need no prefix."""
    sections = {key.partition(".")[0] for key in PLAYER_KEYS}
    entries = [
        entry.renamed(f"all.{entry.key}")
        if entry.key.partition(".")[0] in sections - RUN_KEYS.keys()
        else entry.renamed(entry.key.removeprefix("selfplay."))
        for entry in read_overrides(overrides)
    ]
    keys = Keys(entries, SELF_PLAY_KEYS, {"player": Entry("player", name, literal=True)})
    (player,) = keys.players()
    settings = schema.build(SelfPlaySettings, keys.values)
    if not settings.games:
        raise keys.entries["games"].error("it must be 1 or more.")
    if player.is_engine and "target_temperature" in keys.entries:
        raise keys.entries["target_temperature"].error(
            "it would have no effect, because an engine names only one move."
        )
    _check_out(out, keys.game)
    return SelfPlayPlan(player, out.absolute(), settings, *keys.run(), "seed" in keys.entries)


def _check_out(out: Path, game: str) -> None:
    suffixes = (".hcpe3", ".hcpe") if game == "shogi" else (".hcpe3",)
    if out.suffix.lower() not in suffixes:
        raise InputError(f"--out {out}: for {game}, its name must end in {' or '.join(suffixes)}.")
    folder = next(parent for parent in out.absolute().parents if parent.exists())
    if out.is_dir() or not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"--out {out}: a file cannot be written there.")
