"""What can be trained: a network, or alpha-beta's linear evaluation."""

from explore.arena.arena import Arena
from explore.learning.learners.base import Learner
from explore.learning.learners.linear import LinearLearner
from explore.learning.learners.network import NetworkLearner
from explore.learning.recipe import RecipePlan


def make_learner(arena: Arena, recipe: RecipePlan) -> Learner:
    return (LinearLearner if recipe.learning.start_weights else NetworkLearner)(arena, recipe)
