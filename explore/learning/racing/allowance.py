"""What an iteration costs, and how many games make a whole run cost what its budget allows."""

from collections.abc import Sequence

from explore.learning.racing.checkpoint import Spent
from explore.learning.recipe import RecipePlan

# Of one position, in simulations: a forward pass, and a backward one of twice that.
TRAINING_COST = 3


def cost_of(recipe: RecipePlan, number: int, plies: float, trained: float) -> float:
    """Of that iteration's moves, and of the positions that it trains on."""
    move = recipe.learning.settings().selfplay.cost_of_move(recipe.expert_at(number))
    return plies * move + TRAINING_COST * trained


def planned_cost(recipe: RecipePlan, first: int, plies: float, positions: float) -> float:
    """If each iteration from `first` on plays so many plies, which give so many positions."""
    later = range(first, recipe.recipe.iterations + 1)
    return sum(cost_of(recipe, n, plies, positions * _passes(recipe, n, n)) for n in later)


def games_allowed(
    recipe: RecipePlan, budget: float, spent: Sequence[Spent], plies: float, positions: float
) -> int:
    """For the next iteration and each after it, if a game has so many plies and positions."""
    number = len(spent) + 1
    owed = sum(x.positions * _passes(recipe, n, number) for n, x in enumerate(spent, 1))
    left = budget - sum(x.compute for x in spent) - TRAINING_COST * owed
    return max(2, round(left / planned_cost(recipe, number, max(1, plies), positions)))


def _passes(recipe: RecipePlan, played_in: int, first: int) -> float:
    """Over one iteration's games, in iteration `first` and later."""
    last = min(played_in + recipe.recipe.window - 1, recipe.recipe.iterations)
    return recipe.learning.settings().train.epochs * max(0, last + 1 - first)
