"""How long training runs take, counted in moves of the expert, whose pace can be measured."""

from explore.arena.pace import typical_plies
from explore.learning.racing.allowance import planned_cost
from explore.learning.racing.race import Rules
from explore.learning.recipe import RecipePlan

# Training has no cache and no int8, so on a CPU its compute takes longer than a search's.
SLOWER_THAN_SEARCH = 1.5
# For each seed, in whole runs and in meetings, by the halvings allowed. Not all are always needed.
RUNS, MEETINGS = (2, 3, 3.35, 3.5), (1.5, 4.5, 6.5, 8)


def moves_of_run(recipe: RecipePlan) -> float:
    selfplay, iterations = recipe.learning.settings().selfplay, recipe.recipe.iterations
    plies = selfplay.games * typical_plies(recipe.run.rules, recipe.run.max_plies)
    if recipe.learning.start_weights:
        return iterations * plies
    compute = planned_cost(recipe, 1, plies, plies * selfplay.full_searches)
    return SLOWER_THAN_SEARCH * compute / recipe.expert.algorithm.cost


def moves_of_games(recipe: RecipePlan, games: float) -> float:
    """Of games that rate networks."""
    share = recipe.learning.student.algorithm.cost / recipe.expert.algorithm.cost
    return games * typical_plies(recipe.run.rules, recipe.run.max_plies) * share


def moves_of_race(b: RecipePlan, rules: Rules, seeds: int) -> float:
    depth = min(rules.halvings, len(RUNS) - 1)
    return seeds * (
        RUNS[depth] * moves_of_run(b) + moves_of_games(b, MEETINGS[depth] * rules.games)
    )
