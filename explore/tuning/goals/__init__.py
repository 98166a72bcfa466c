"""What a sweep can look for. A goal owns its measure, its verdict and its wording."""

from explore.tuning.goals.learning import Learning
from explore.tuning.goals.strength import Goal
from explore.tuning.goals.tradeoff import Tradeoff

GOALS: dict[str, type[Goal]] = {"tradeoff": Tradeoff, "strength": Goal, "learning": Learning}
