"""Who plays an iteration's self-play, and from where. `train` and `race` both ask here."""

from collections.abc import Sequence
from dataclasses import replace

from explore.arena.arena import Pairing
from explore.arena.openings import make_openings
from explore.games.protocol import Line
from explore.learning.recipe import RecipePlan
from explore.learning.restarts import RestartedOpenings
from explore.networks.files import NetworkFile
from explore.search.settings import LeafRule
from explore.seeds import derive_seed
from explore.workers.jobs import Play


def label_of(number: int) -> str:
    return f"selfplay-{number}"


def self_play_of(
    recipe: RecipePlan, number: int, network: NetworkFile, play: Play, restarts: Sequence[Line] = ()
) -> Pairing:
    """`network` is the latest one, which also samples any openings."""
    run, learning, settings = recipe.run, recipe.learning, recipe.learning.settings()
    label, expert = label_of(number), recipe.expert_at(number)
    expert = replace(expert, network=network) if expert.has_network else expert
    seed = derive_seed(run.seed, label)
    openings = make_openings(learning.openings, run.rules, play, run.sampler or network, seed)
    if learning.start_weights:
        rule = LeafRule(settings.learner, settings.train.td_lambda)
        return Pairing(label, expert, expert, openings=openings, leaf_rule=rule)
    if restarts:
        openings = RestartedOpenings(openings, restarts, settings.restarts.share)
    return Pairing(label, expert, expert, openings=openings, self_play=settings.selfplay)
