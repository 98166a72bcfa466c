"""Loads a user's network file onto a device, or says why it cannot play."""

import contextlib
import copy
import functools
from collections.abc import Iterable, Iterator
from dataclasses import replace

import torch

from explore.errors import InputError
from explore.games.protocol import Game
from explore.networks import nvidia
from explore.networks.device import (
    DTYPES,
    has_int8_instructions,
    is_out_of_memory,
    resolve,
    training_precision,
)
from explore.networks.files import NetworkFile
from explore.networks.formats.checkpoints import read_checkpoint
from explore.networks.formats.native import read_native
from explore.networks.formats.onnx_reader import read_onnx
from explore.networks.graph.runner import Network
from explore.networks.graph.steps import Graph
from explore.networks.rounding import calibrated, rounding_fault

# The rest runs in fp32. Below this share, bf16 throughout could be the faster.
LEAST_INT8_SHARE = 0.8
NETWORKS_KEPT = 4  # so that two players' networks are not built again after their check


def read_graph(file: NetworkFile) -> Graph:
    with _blaming(file), file.unchanged():
        if file.form == "checkpoint":
            return read_checkpoint(file.path, file.activation)
        return read_native(file.path) if file.form == "safetensors" else read_onnx(file.path)


def choose_hardware(
    files: Iterable[NetworkFile], game: Game, device: str, precision: str, seat: int = 0
) -> tuple[list[str], str, str]:
    """The devices, a precision that suits all these networks, and any note for the user.

    `seat` picks the device that they are tried on. `auto:bf16` is `auto` with no other choice
    but bf16 and fp32, for a run that began in bf16.
    """
    precision, _, only = precision.partition(":")
    devices, chosen = resolve(device, precision)
    note = nvidia.why_unused() if device == "auto" else ""
    files, device = list(dict.fromkeys(files)), devices[seat % len(devices)]
    if precision == "auto" and only in ("", "int8") and _int8_suits(files, game, device):
        return devices, "int8", note
    if only and only != chosen:
        chosen = "fp32"
    for file in files if chosen != "fp32" else ():
        if fault := checked(file, game, device, chosen)[1]:
            problem = f"{file.path} cannot play in {chosen}: {fault}."
            if precision != "auto":
                raise InputError(f"precision: {problem} Use precision=fp32, or auto.")
            return devices, "fp32", f"{problem} Using fp32. {note}".strip()
    return devices, chosen, note


def load_network(file: NetworkFile, game: Game, device: str, precision: str) -> Network:
    """In a wider precision if need be: one that is trained in mid-run was not there to ask."""
    for each in dict.fromkeys([precision, training_precision(device, precision), "fp32"]):
        network, fault = checked(file, game, device, each)
        if not fault:
            break
    network = copy.copy(network)
    network.bf16_trunk = precision == "bf16"  # all of a searcher's trunks share one store
    return network


def _int8_suits(files: list[NetworkFile], game: Game, device: str) -> bool:
    """Whether all are faster and close enough. No clock is read, so the answer repeats."""
    if not (files and device == "cpu" and has_int8_instructions()):
        return False
    return all(
        checked(file, game, device, "fp32")[0].int8_share >= LEAST_INT8_SHARE
        and not checked(file, game, device, "int8")[1]
        for file in files
    )


@functools.lru_cache(NETWORKS_KEPT)
def checked(
    file: NetworkFile, game: Game, device: str, precision: str
) -> tuple[Network, str | None]:
    """The network, and what is wrong with it in this precision."""
    if precision == "fp32":
        return _load(file, game, device, precision), None
    exact, _ = checked(file, game, device, "fp32")
    try:
        reduced = calibrated(game, exact) if precision == "int8" else None
    except (ValueError, RuntimeError) as error:  # it may still play in another precision
        if is_out_of_memory(error):
            raise
        return exact, str(error).partition("\n")[0]
    reduced = reduced or _load(file, game, device, precision)
    with _blaming(file):
        return reduced, rounding_fault(game, exact, reduced)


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
