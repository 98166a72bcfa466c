"""Loads a user's network file onto a device, or says why it cannot play."""

import torch

from explore.errors import InputError
from explore.games.protocol import Game
from explore.networks.device import DTYPES
from explore.networks.files import NetworkFile
from explore.networks.onnx_network import OnnxNetwork


def load_network(file: NetworkFile, game: Game, device: str, precision: str) -> OnnxNetwork:
    if device != "cpu":
        torch.cuda.set_device(device)
        torch.backends.cudnn.benchmark = True
        torch.backends.cudnn.allow_tf32 = False  # fp32 means fp32
    try:
        with torch.inference_mode():
            network = OnnxNetwork(file.path, torch.device(device), DTYPES[precision])
        game.check_network(network.planes, network.scalars, network.policy_size)
    except torch.OutOfMemoryError:
        raise
    except Exception as error:  # a foreign file can fail anywhere in protobuf, onnx or torch
        cause = str(error).partition("\n")[0]
        raise InputError(f"{file.path} is not a dlshogi-format ONNX network: {cause}") from error
    return network
