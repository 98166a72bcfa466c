"""The weights that training starts from."""

from explore.errors import InputError
from explore.games.protocol import Game
from explore.learning.settings import ModelSettings
from explore.networks.files import NetworkFile
from explore.networks.graph.resnet import new_resnet
from explore.networks.graph.steps import Graph
from explore.networks.loading import read_graph


def starting_graph(game: Game, start: NetworkFile | None, model: ModelSettings, seed: int) -> Graph:
    if start is None:
        return new_resnet(game.shape, model.blocks, model.channels, seed)
    graph = read_graph(start)
    if graph.fixed_batch:
        raise InputError(
            f"{start.path} has a fixed batch size, so it cannot be trained. "
            "Export it without --fixed_batchsize."
        )
    return graph
