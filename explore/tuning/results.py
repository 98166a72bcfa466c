"""What a sweep finds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from explore.learning.racing.race import Outcome
from explore.rating.elo import Rating
from explore.rating.score import Score, Totals
from explore.rating.seeds import Speedup
from explore.results import Inline


@dataclass(frozen=True)
class Setting:
    params: dict[str, Any]
    unused: list[str]  # keys that mean nothing beside the others


@dataclass(frozen=True)
class TrialResult:
    setting: Inline[Setting]
    variety: float | None
    opponents: list[str]
    score: Inline[Score]


@dataclass(frozen=True)
class Profile:
    """How varied a player is, on positions that took no part in the choice."""

    variety: float | None  # all None if the goal does not need them
    variety_error: float | None
    variety_by_phase: dict[str, dict[str, float]] | None
    unique_positions: float | None


@dataclass(frozen=True)
class Confirmed:
    setting: Inline[Setting]
    score: Inline[Score]
    profile: Inline[Profile]
    varied_enough: bool
    file: Path  # what the verdict recommends, which may be the baseline
    best_found_file: Path
    speedups: Inline[Speedup | None] = None
    recipe: Path | None = None  # likewise, for the `learning` goal


@dataclass(frozen=True)
class Baseline:
    name: str
    setting: Inline[Setting]
    profile: Inline[Profile]
    trial_variety: float | None


@dataclass(frozen=True)
class Effect:
    """The model's estimates along one key."""

    values: list[Any]
    best: Any
    elo: list[float]
    elo_low: list[float]
    elo_high: list[float]
    variety: list[float] | None
    elo_span: float
    variety_span: float | None
    as_good: list[Any]  # where the best value lies, with 95% chance: two ends, or some choices
    at_edge: bool
    scale: str


@dataclass(frozen=True)
class FrontPoint:
    params: dict[str, Any]
    variety: float
    elo: float
    elo_low: float
    elo_high: float

    @property
    def rating(self) -> Rating:
        return Rating(self.elo, self.elo_low, self.elo_high, 0.5)


@dataclass(frozen=True)
class Estimates:
    effects: dict[str, Effect]
    front: list[FrontPoint]
    gain_from_doubling: float

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "Estimates":
        effects = {key: Effect(**effect) for key, effect in data["effects"].items()}
        return cls(effects, [FrontPoint(**x) for x in data["front"]], data["gain_from_doubling"])


@dataclass(frozen=True)
class SweepResult:
    sweep: str
    goal: str
    advice_for: str
    verdict: str
    advice: str
    recommended: Confirmed
    baseline: Baseline
    trials: list[TrialResult]
    failed_trials: int
    estimates: Inline[Estimates]
    totals: Inline[Totals]
    conditions: str  # of the confirmation
    trial_conditions: str
    variety_plies: int
    study: dict[str, str]
    luck: float | None = None  # the `learning` goal: the standard deviation of a trial's Elo
    race: Outcome | None = None  # and its confirmation
    other_matches: list[Score] | None = None  # in which the baseline's or shorter runs were rated
    selfplay_command: list[str] | None = None  # what to run, if the baseline came from dlshogi
