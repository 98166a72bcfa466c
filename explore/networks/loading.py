"""Loads a user's network file onto a device, or says why it cannot play."""

import contextlib
import functools
from collections.abc import Iterable, Iterator
from dataclasses import replace

import torch

from explore.errors import InputError
from explore.games.protocol import Game
from explore.networks.device import DTYPES, is_out_of_memory, resolve
from explore.networks.files import NetworkFile
from explore.networks.formats.checkpoints import read_checkpoint
from explore.networks.formats.native import read_native
from explore.networks.formats.onnx_reader import read_onnx
from explore.networks.graph.runner import Network
from explore.networks.graph.steps import Graph
from explore.networks.rounding import rounding_fault


def read_graph(file: NetworkFile) -> Graph:
    with _blaming(file), file.unchanged():
        if file.form == "checkpoint":
            return read_checkpoint(file.path, file.activation)
        return read_native(file.path) if file.form == "safetensors" else read_onnx(file.path)


def choose_hardware(
    files: Iterable[NetworkFile], game: Game, device: str, precision: str, seat: int = 0
) -> tuple[list[str], str, str]:
    """The devices, a precision that suits all these networks, and any note for the user.

    `seat` picks the device that they are tried on.
    """
    devices, chosen = resolve(device, precision)
    for file in dict.fromkeys(files):
        if fault := _fault_in(file, game, devices[seat % len(devices)], chosen):
            problem = f"{file.path} cannot play in {chosen}: {fault}."
            if precision != "auto":
                raise InputError(f"precision: {problem} Use precision=fp32, or auto.")
            return devices, "fp32", f"{problem} Using fp32."
    return devices, chosen, ""


def load_network(file: NetworkFile, game: Game, device: str, precision: str) -> Network:
    """In fp32 if it needs that: a network that is trained in mid-run was not there to be asked."""
    own_precision = "fp32" if _fault_in(file, game, device, precision) else precision
    network = _load(file, game, device, own_precision)
    network.bf16_trunk = precision == "bf16"  # all of a searcher's trunks share one store
    return network


@functools.cache
def _fault_in(file: NetworkFile, game: Game, device: str, precision: str) -> str | None:
    if precision == "fp32":
        return None
    exact, reduced = (_load(file, game, device, each) for each in ("fp32", precision))
    with _blaming(file):
        return rounding_fault(game, exact, reduced)


def _load(file: NetworkFile, game: Game, device: str, precision: str) -> Network:
    if device != "cpu":
        torch.cuda.set_device(device)
        torch.backends.cudnn.benchmark = True
        torch.backends.cudnn.allow_tf32 = False  # fp32 means fp32
    with _blaming(file), torch.inference_mode():
        graph = read_graph(file)
        planes = (graph.planes[0], *(size or game.shape.side for size in graph.planes[1:]))
        network = Network(replace(graph, planes=planes), torch.device(device), DTYPES[precision])
        game.check_network(network.planes, network.scalars, network.policy_size)
    return network


@contextlib.contextmanager
def _blaming(file: NetworkFile) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # a foreign file can fail anywhere in protobuf, onnx or torch
        if isinstance(error, InputError) or is_out_of_memory(error):
            raise
        cause = str(error).partition("\n")[0]
        raise InputError(f"{file.path} cannot be loaded as a network: {cause}") from error
