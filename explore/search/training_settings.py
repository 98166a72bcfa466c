"""A player's rules for the games that it plays as training data. Rated games ignore them."""

from dataclasses import dataclass

from explore.fields import setting
from explore.search.settings import HAS_RANDOM_PLIES


@dataclass(frozen=True)
class TrainingSettings:
    resign_below: float = setting(
        0.0,
        "A training game ends when the search gives either side a win rate below this; 0 is off",
        0,
        0.45,
        group="network",
        hint="It is the loser's win rate: dlshogi's --threshold 0.99 is 0.005 here.",
    )
    random_plies: str = setting(
        "keep",
        "Whether the random plies of the `dlshogi` schedule are trained on: its `--train_random`",
        choices=("keep", "skip"),
        group="network",
        needs=HAS_RANDOM_PLIES,
    )
