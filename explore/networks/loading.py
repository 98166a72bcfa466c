"""Loads a user's network file onto a device, or says why it cannot play."""

import torch

from explore.errors import InputError
from explore.games.protocol import Game
from explore.networks.checkpoints import read_checkpoint
from explore.networks.device import DTYPES
from explore.networks.files import NetworkFile
from explore.networks.network import Network
from explore.networks.onnx_reader import read_onnx


def load_network(file: NetworkFile, game: Game, device: str, precision: str) -> Network:
    if device != "cpu":
        torch.cuda.set_device(device)
        torch.backends.cudnn.benchmark = True
        torch.backends.cudnn.allow_tf32 = False  # fp32 means fp32
    try:
        with torch.inference_mode():
            graph = (
                read_checkpoint(file.path, file.activation)
                if file.is_checkpoint
                else read_onnx(file.path)
            )
            network = Network(graph, torch.device(device), DTYPES[precision])
        game.check_network(network.planes, network.scalars, network.policy_size)
    except torch.OutOfMemoryError:
        raise
    except Exception as error:  # a foreign file can fail anywhere in protobuf, onnx or torch
        cause = str(error).partition("\n")[0]
        raise InputError(f"{file.path} cannot be loaded as a network: {cause}") from error
    return network
