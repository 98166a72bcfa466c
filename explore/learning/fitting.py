"""One round of training, from files to a file."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from explore.arena.observer import Observer
from explore.errors import InputError
from explore.games.protocol import Game
from explore.learning.data.dataset import Dataset
from explore.learning.data.files import DataFile
from explore.learning.settings import ModelSettings
from explore.learning.trainer import Trainer, TrainingFailed
from explore.networks.device import resolve
from explore.networks.files import NetworkFile
from explore.networks.formats.native import write_native
from explore.networks.formats.onnx_writer import write_onnx
from explore.networks.graph.resnet import new_resnet
from explore.networks.graph.steps import Graph
from explore.networks.loading import read_graph

__all__ = ["Trainer", "TrainingFailed", "read_graph", "resolve", "write_native"]


def starting_graph(game: Game, start: NetworkFile | None, model: ModelSettings, seed: int) -> Graph:
    if start is None:
        return new_resnet(game.shape, model.blocks, model.channels, seed)
    if (graph := read_graph(start)).fixed_batch:
        raise InputError(
            f"{start.path} has a fixed batch size, so it cannot be trained. "
            "Export it without --fixed_batchsize."
        )
    return graph


def fit(
    trainer: Trainer,
    games: Sequence[Path],
    seed: int,
    out: Path,
    data: Sequence[DataFile] = (),
    place: tuple[int, int] = (0, 1),
    observer: Observer | None = None,
    title: str = "",
) -> dict[str, Any]:
    """`place` is the round's number, from 0, and how many there are. Part of `data` is held out."""
    started = time.monotonic()
    dataset = Dataset([DataFile(path, trainer.game) for path in games], tested=data)
    if not dataset.positions:
        raise TrainingFailed("self-play gave no position to train on: every game was forfeited.")
    figures: dict[str, Any] = trainer.fit(dataset, *place, seed, observer, title)
    if dataset.held_out:
        figures["held_out"] = trainer.test(trainer.read(dataset.held_out).batches(None))
    if not out.exists():  # else games may have been played with it
        write_native(trainer.model.graph(), out)
    return figures | {"seconds": round(time.monotonic() - started, 3)}


def write_for_dlshogi(game: Game, network: NetworkFile, path: Path) -> Path:
    return write_onnx(read_graph(network), game.shape.policy_planes * game.shape.side**2, path)
