"""Everything that `explore train` was asked, validated."""

import glob
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from explore.arena.openings import OpeningList
from explore.config import schema
from explore.config.entries import COMMAND_LINE, Entry
from explore.config.locations import shipped_or_own
from explore.config.overrides import Overrides
from explore.config.players import effective_settings
from explore.errors import InputError
from explore.fields import Rule, setting
from explore.learning.settings import LearningPlan, check_teacher, is_leaf, plan_learning, read_keys
from explore.search.player import Player
from explore.workers.settings import MAX_GAMES, RunSettings

RECIPES = "conf/train"
DATA_SUFFIXES = (".hcpe", ".hcpe3")


@dataclass(frozen=True)
class RatingSettings:
    games: int = setting(64, "Games that rate each iteration; 0 is none", 0, MAX_GAMES)
    final_games: int = setting(400, "Fresh games that give the quoted Elo", 2, MAX_GAMES)


@dataclass(frozen=True)
class RecipeSettings:
    description: str | None = setting("", "One line, shown when recipes are listed")
    iterations: int = setting(10, "Rounds of self-play, training and rating", 1, 100_000)
    window: int = setting(4, "The latest iterations whose self-play is trained on", 1, 100_000)
    expert: str = setting(
        "alphazero", "The player that makes the self-play; `boltzmann` for a leaf learner"
    )
    opponent: str = setting(
        "the student, with the start network", "The player that Elo is measured against"
    )
    rating: RatingSettings = field(default_factory=RatingSettings)


DATA_KEY = schema.Key(
    list, False, None, Rule("hcpe or hcpe3 files: a name, pattern, folder or list")
)
RECIPE_KEYS = schema.keys_of(RecipeSettings) | {"data": DATA_KEY}


@dataclass(frozen=True)
class RecipePlan:
    """The expert and the student search with the network being trained, whichever they hold."""

    name: str
    recipe: RecipeSettings
    learning: LearningPlan
    data: tuple[Path, ...]
    expert: Player
    opponent: Player | None
    run: RunSettings
    openings: OpeningList | None

    def players(self) -> list[Player]:
        """The last one's network samples the rating matches' openings."""
        start = self.learning.start
        learners = [self.expert, self.learning.student]
        started = [replace(p, network=start) if start and p.has_network else p for p in learners]
        return [*started, *filter(None, [self.opponent])]

    def settings(self) -> dict[str, Any]:
        settings = schema.values_of(self.recipe)
        settings |= self.learning.described() | {"data": [str(path) for path in self.data]}
        settings["expert"] = self.learning.in_training(self.expert)
        if self.learning.start_weights:
            del settings["data"], settings["window"]
        return settings | ({"opponent": effective_settings(self.opponent)} if self.opponent else {})


def plan_recipe(name: str, overrides: Overrides) -> RecipePlan:
    path = shipped_or_own(name, RECIPES, "recipe")
    presets = {"expert": RecipeSettings.expert, "student": "greedy", "opponent": "greedy"}
    keys = read_keys(path, RECIPES, overrides, RECIPE_KEYS, presets)
    keys.require_even("rating.games", "rating.final_games")
    recipe, (run, openings) = schema.build(RecipeSettings, keys.values), keys.run()
    learning, expert = plan_learning(keys, run, None), keys.player("expert")
    files = _data_files(keys.entries["data"]) if "data" in keys.entries else ()
    check_teacher(learning, "expert", expert)
    if is_leaf(keys):
        because = f"learner is {learning.settings().learner}"
        keys.forbid(("window",), because, "learner")
        if files:
            raise keys.entries["data"].error(f"it would have no effect, because {because}.")
        if not learning.settings().selfplay.games:
            raise keys.entries["selfplay.games"].error("it must be 1 or more.")
    elif not learning.settings().selfplay.games:
        if not files:
            raise InputError(f"{path}: with selfplay.games at 0, it needs data=FILE to learn from.")
        unused = ("window", "expert", "selfplay.target", "selfplay.random", "selfplay.openings")
        keys.forbid(unused, "selfplay.games is 0", "selfplay.games")

    opponent = None
    if "opponent" in keys.entries or not all(e.deletes for e in keys.prefixed["opponent"]):
        opponent = keys.player("opponent")
        if "opponent" not in keys.entries and opponent.name == "greedy":
            opponent = replace(opponent, name=f"greedy with {Path(opponent.network.name).name}")
    else:
        keys.require_effect("opponent", [])
    for role, player in (("expert", expert), ("student", learning.student)):
        if player.network.name != "default" and player.network != learning.start:
            raise InputError(
                f"the {role} searches with the network being trained, so it cannot have its own. "
                f"To begin from that one, use start={player.network.name}."
            )
        own, start = player.weights, learning.start_weights
        if own and start and own.name not in ("textbook", start.name):
            raise InputError(
                f"the {role} searches with the weights being trained, so it cannot have its own. "
                f"To begin from those, use start={own.name}."
            )
    plan = RecipePlan(path.stem, recipe, learning, files, expert, opponent, run, openings)
    keys.require_effect("all", plan.players())
    return plan


def _data_files(entry: Entry) -> tuple[Path, ...]:
    items = entry.items
    if items is None:
        listed = entry.origin == COMMAND_LINE and not entry.literal and entry.text.startswith("[")
        texts = entry.as_list() if listed and not entry.path().exists() else [entry.text]
        items = tuple(replace(entry, text=text) for text in texts if text not in ("", "null"))
    files: list[Path] = []
    for item in items:
        path = item.path()
        if path.is_dir():
            found = [file for file in path.iterdir() if file.suffix.lower() in DATA_SUFFIXES]
        else:
            matches = [path] if path.exists() else glob.glob(item.text, root_dir=item.folder)  # noqa: PTH207
            found = [(item.folder / match).absolute() for match in matches]
        if not found:
            raise entry.error(f"there is no hcpe or hcpe3 file at {path}.")
        for file in found:
            if file.suffix.lower() not in DATA_SUFFIXES:
                raise entry.error(f"{file} must end in .hcpe or .hcpe3, to say which it is.")
        files += sorted(found)
    return tuple(dict.fromkeys(files))
