"""The network that a training run starts from, checked before any game is played."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from explore.arena.arena import Arena
from explore.learning.recipe import RecipePlan
from explore.networks.files import NetworkFile
from explore.search.player import Player
from explore.storage import write_whole
from explore.workers.jobs import Task, Workbench


@dataclass(frozen=True)
class _Start(Task):
    """Answered by the network's file, if the network is a new one."""

    recipe: RecipePlan
    affinity: int = 0

    def run(self, bench: Workbench) -> bytes:
        from explore.learning.trainer import starting_graph
        from explore.networks.formats.native import write_native

        graph = starting_graph(self.recipe.run.rules, self.recipe)
        if self.recipe.learning.start:
            return b""
        with tempfile.TemporaryDirectory() as folder:
            return write_native(graph, Path(folder, "start.safetensors")).read_bytes()


def first_expert(arena: Arena, recipe: RecipePlan) -> Player:
    """With a network of the size that it will play with. Raises InputError if that cannot train."""
    expert, task = recipe.learners()[0], _Start(recipe)
    if recipe.learning.start_weights:
        return expert
    if arena.pool.workers:
        (new,) = arena.pool.gather([task])
    else:  # a dry run
        new = task.run(Workbench("cpu", "fp32", arena.pool.gather))
    if not (new and expert.has_network):
        return expert
    path = write_whole(Path(tempfile.mkdtemp(dir=arena.scratch), "start.safetensors"), new)
    return replace(expert, network=NetworkFile.find(str(path)))
