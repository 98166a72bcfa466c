"""A recipe, validated: all that decides one training run."""

import glob
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from explore.arena.folders import named_run
from explore.arena.openings import OpeningList
from explore.config import schema
from explore.config.composition import compose
from explore.config.entries import COMMAND_LINE, Entry
from explore.config.locations import SUFFIXES, shipped_or_own
from explore.config.overrides import Overrides, read_overrides
from explore.config.players import effective_settings, settings_yaml
from explore.config.runs import NAMED_OPENINGS, named_openings
from explore.errors import InputError
from explore.fields import Rule, setting
from explore.learning.data.files import psv_advice
from explore.learning.settings import (
    LearningPlan,
    LearningSettings,
    check_teacher,
    is_leaf,
    plan_learning,
    read_keys,
)
from explore.records.files import write_text
from explore.search.player import Player
from explore.seeds import derive_seed
from explore.workers.settings import MAX_GAMES, RunSettings

RECIPES = "conf/train"
DATA_SUFFIXES = (".hcpe", ".hcpe3")


@dataclass(frozen=True)
class RatingSettings:
    games: int = setting(64, "Games that rate each iteration; 0 is none", 0, MAX_GAMES)
    final_games: int = setting(400, "New games that give the reported Elo", 2, MAX_GAMES)


@dataclass(frozen=True)
class RecipeSettings:
    description: str | None = setting("", "One line, shown when recipes are listed")
    iterations: int = setting(10, "Rounds of self-play, training and rating", 1, 100_000)
    window: int = setting(
        4, "Training uses the self-play of this many recent iterations", 1, 100_000
    )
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
SCHEDULE_KEYS = {key: RECIPE_KEYS[key] for key in ("iterations", "window")}
SELF_PLAY_RUN_KEYS = (
    *("game", "board_size", "max_plies", "opening_network"),
    *("resign.threshold", "resign.playout"),
)
# Beside the expert's keys. The games follow from the compute, and the learner is the question.
SWEEPABLE_KEYS = SCHEDULE_KEYS | {
    key: rule
    for key, rule in schema.keys_of(LearningSettings).items()
    if key not in ("learner", "selfplay.games")
}
SWEEPABLE_KEYS["selfplay.openings"] = schema.Key(
    str, False, "none", Rule("", choices=NAMED_OPENINGS)
)
_PRESETS = {"expert": RecipeSettings.expert, "student": "greedy", "opponent": "greedy"}
_NOT_THE_EXPERTS = ("name", "network", "activation", "weights")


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

    def learners(self) -> list[Player]:
        """The expert and the student, before any training."""
        start, learners = self.learning.start, [self.expert, self.learning.student]
        return [replace(p, network=start) if start and p.has_network else p for p in learners]

    def players(self) -> list[Player]:
        """The last one's network samples the rating matches' openings."""
        return [*self.learners(), *filter(None, [self.opponent])]

    def expert_at(self, number: int) -> Player:
        """In that iteration, since its simulations may rise."""
        first, last = self.learning.settings().first_simulations, self.recipe.iterations
        share = first + (1 - first) * (number - 1) / (last - 1) if last > 1 else 1
        simulations = max(1, round(share * self.expert.search.simulations))
        return replace(self.expert, search=replace(self.expert.search, simulations=simulations))

    def place_of(self, number: int) -> tuple[int, int, int]:
        """What `Trainer.fit` must know of that iteration."""
        return number - 1, self.recipe.iterations, derive_seed(self.run.seed, "training")

    def changed(self, values: Mapping[str, Any]) -> "RecipePlan":
        """With other values for its own keys. Any others among them are passed over."""
        recipe = schema.build(RecipeSettings, schema.values_of(self.recipe) | dict(values))
        learning = replace(self.learning, values={**self.learning.values, **values})
        if name := values.get("selfplay.openings"):
            learning = replace(learning, openings=named_openings(name, self.run.rules))
        return replace(self, recipe=recipe, learning=learning)

    def with_games(self, games: float) -> "RecipePlan":
        return self.changed({"selfplay.games": 2 * max(1, round(games / 2))})

    def training_settings(self) -> dict[str, Any]:
        """By dotted key, as a file would have them. Those of rating are left out."""
        run, start = schema.values_of(self.run), self.learning.start
        settings = {key: run[key] for key in SELF_PLAY_RUN_KEYS}
        if self.run.resign.threshold is None:
            del settings["resign.playout"]
        if self.run.draw.score is not None:
            settings |= {key: x for key, x in run.items() if key.startswith("draw.")}
        if self.learning.values.get("selfplay.openings", "none") not in NAMED_OPENINGS:
            settings["book_plies"] = self.run.book_plies
        settings |= {key: x for key, x in self.settings().items() if key in SCHEDULE_KEYS}
        settings |= self.learning.described() | {"start_activation": start and start.activation}
        del settings["student"]
        expert = self.learning.in_training(self.expert).items()
        settings |= {f"expert.{key}": x for key, x in expert if key not in _NOT_THE_EXPERTS}
        return {key: value for key, value in settings.items() if value is not None}

    def write(self, path: Path) -> Path:
        """As a recipe that trains the same networks."""
        return write_text(path, [settings_yaml(self.training_settings())])

    def settings(self) -> dict[str, Any]:
        settings = schema.values_of(self.recipe)
        settings |= self.learning.described() | {"data": [str(path) for path in self.data]}
        settings["expert"] = self.learning.in_training(self.expert)
        if self.learning.start_weights:
            del settings["data"], settings["window"]
        return settings | ({"opponent": effective_settings(self.opponent)} if self.opponent else {})


def recipe_entries(name: str) -> tuple[Path, list[Entry]]:
    path = shipped_or_own(name, RECIPES, "recipe")
    return path, list(compose(path, RECIPES, [*_PRESETS]).values())


def _with_changes(written: Sequence[Entry], changes: Sequence[Entry]) -> list[Entry]:
    """A file or a run that the changes choose as the expert is taken whole."""
    chosen = [entry for entry in changes if entry.key == "expert"]
    if any(x.text.endswith(SUFFIXES) or named_run(x.text, x.folder) for x in chosen):
        written = [entry for entry in written if not entry.key.startswith("expert.")]
    return [*written, *changes]


def plan_recipe(name: str, overrides: Overrides) -> RecipePlan:
    (path, written), changes = recipe_entries(name), read_overrides(overrides)
    keys = read_keys(path, _with_changes(written, changes), RECIPE_KEYS, _PRESETS)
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
            advice = psv_advice(path.iterdir() if path.is_dir() else [])
            raise entry.error(f"there is no hcpe or hcpe3 file at {path}.{advice}")
        for file in found:
            if file.suffix.lower() not in DATA_SUFFIXES:
                advice = psv_advice([file])
                raise entry.error(
                    f"{file} must end in .hcpe or .hcpe3, to say which it is.{advice}"
                )
        files += sorted(found)
    return tuple(dict.fromkeys(files))
