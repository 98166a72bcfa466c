"""Fits a network to the policy and value targets of a dataset."""

import functools
import io
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from explore.arena.observer import Observer
from explore.errors import InputError, RunError
from explore.games.protocol import Game
from explore.learning.data.dataset import Dataset
from explore.learning.data.samples import Batch, Chunk, Samples
from explore.learning.recipe import RecipePlan
from explore.learning.recorded import RecordedPass
from explore.learning.settings import TrainSettings
from explore.networks.device import DTYPES, is_out_of_memory, keep_freed_memory, training_precision
from explore.networks.graph.resnet import new_resnet
from explore.networks.graph.steps import Graph
from explore.networks.graph.trainable import Trainable
from explore.networks.loading import read_graph
from explore.seeds import derive_seed
from explore.storage import write_whole

WARM_UP_STEPS = 50
SMALLEST_PIECE = 4  # even pieces of at most this many leave none of 1, which batch norm refuses
FIGURES = ("policy_loss", "value_loss", "accuracy")
Figures = dict[str, Any]


def starting_graph(game: Game, recipe: RecipePlan) -> Graph:
    start, model = recipe.learning.start, recipe.learning.settings().model
    if start is None:
        seed = derive_seed(recipe.run.seed, "start")
        return new_resnet(game.shape, model.blocks, model.channels, seed)
    if (graph := read_graph(start)).fixed_batch:
        raise InputError(
            f"{start.path} has a fixed batch size, so it cannot be trained. "
            "Export it without --fixed_batchsize."
        )
    return graph


class Trainer:
    def __init__(
        self, game: Game, graph: Graph, settings: TrainSettings, device: str, precision: str
    ) -> None:
        self._game, self._settings = game, settings
        self._device, precision = torch.device(device), training_precision(device, precision)
        keep_freed_memory()
        self.model = Trainable(graph, self._device)
        self._autocast = torch.autocast(
            self._device.type, DTYPES[precision], precision != "fp32", cache_enabled=False
        )
        self._scaler = torch.GradScaler(self._device.type, enabled=precision == "fp16")
        weights = list(self.model.parameters())
        groups: list[dict[str, Any]] = [
            {"params": [x for x in weights if x.ndim > 1], "weight_decay": settings.weight_decay},
            {"params": [x for x in weights if x.ndim <= 1], "weight_decay": 0.0},
        ]
        self._optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)
        self._recorded = RecordedPass(weights) if self._device.type == "cuda" else None
        self._steps = 0
        self._room = sys.maxsize  # the most positions to put through the network at once

    def save(self, path: Path) -> None:
        """What a later trainer needs, beside the weights, to go on as this one would."""
        parts = {"optimizer": self._optimizer.state_dict(), "scaler": self._scaler.state_dict()}
        torch.save(parts | {"steps": self._steps}, state := io.BytesIO())
        write_whole(path, state.getvalue())  # torch would garble a disk's error

    def restore(self, path: Path) -> None:
        state = torch.load(io.BytesIO(path.read_bytes()), "cpu")
        self._optimizer.load_state_dict(state["optimizer"])
        self._scaler.load_state_dict(state["scaler"])
        self._steps = state["steps"]

    def fit(
        self,
        data: Dataset,
        iteration: int,
        iterations: int,
        seed: int,
        observer: Observer | None = None,
        title: str = "",
    ) -> Figures:
        """One iteration's epochs. Returns the positions trained on, and their mean figures."""
        if not data.positions:
            raise TrainingFailed(
                "self-play gave no position to train on: every game was forfeited."
            )
        settings, started = self._settings, time.monotonic()
        chunks = data.stretch(iteration * settings.epochs, (iteration + 1) * settings.epochs, seed)
        total, done = int(chunks[:, 2].sum()), 0
        sums = torch.zeros(len(FIGURES), device=self._device)
        observer = observer or Observer()
        observer.stage(title, total, unit="positions")
        self.model.train()
        read = functools.partial(self.read, keep=data.positions <= settings.shuffle)
        # On a CPU, a thread that reads ahead would only take a core from torch.
        for batch in data.batches(
            chunks, settings.shuffle, read, derive_seed(seed, iteration), not sums.is_cpu
        ):
            sums += self.step(batch, (iteration + done / total) / iterations) * len(batch.values)
            done += len(batch.values)
            observer.advance(len(batch.values))
        # Weights can all be finite, and still give outputs that are not.
        outputs = torch.tensor(list(self.test([batch]).values()))
        if not all(x.isfinite().all() for x in (sums, outputs, *self.model.parameters())):
            raise TrainingFailed("training diverged. Lower train.learning_rate.")
        figures = {"positions": done} | _named(sums / done)
        if data.held_out:
            figures["held_out"] = self.test(self.read(data.held_out).batches(None))
        return figures | {"seconds": round(time.monotonic() - started, 3)}

    def step(self, batch: Batch, progress: float) -> Tensor:
        """`progress` runs from 0 to 1 over all iterations."""
        settings = self._settings
        self._steps += 1
        decay = 1 - progress if settings.schedule == "linear" else 1
        share = decay * min(1, self._steps / WARM_UP_STEPS)
        for group in self._optimizer.param_groups:
            group["lr"] = settings.learning_rate * share
        figures = self._pass(batch)
        self._scaler.step(self._optimizer)
        self._scaler.update()
        return figures

    @torch.no_grad()
    def test(self, batches: Iterable[Batch]) -> Figures:
        self.model.eval()
        weighted = [(self._pass(batch) * len(batch.values), len(batch.values)) for batch in batches]
        sums, counts = zip(*weighted, strict=True)
        return _named(torch.stack(sums).sum(0) / sum(counts))

    def read(self, chunks: Sequence[Chunk], keep: bool = False) -> Samples:
        return Samples(self._game, self.model.inputs, chunks, self._settings, keep)

    def _pass(self, batch: Batch) -> Tensor:
        """Its figures and, in training, its gradient, in pieces as large as memory allows."""
        while True:
            count = len(batch.values)
            try:
                if self._recorded and self.model.training:
                    return self._recorded(self._share, batch)
                return self._pass_in_pieces(batch)
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                self._room, self._recorded = min(self._room, count) // 2, None
                if self._room < SMALLEST_PIECE:
                    raise RunError("there is not enough memory to train this network") from error

    def _pass_in_pieces(self, batch: Batch) -> Tensor:
        self._optimizer.zero_grad()
        count, figures = len(batch.values), []
        for piece in zip(*(np.array_split(x, -(-count // self._room)) for x in batch), strict=True):
            tensors = (torch.from_numpy(x).to(self._device) for x in piece)
            figures.append(self._share(*tensors, share=len(piece[0]) / count))
        return torch.stack(figures).sum(0)

    def _share(self, *piece: Tensor, share: float = 1) -> Tensor:
        planes, scalars, labels, policy, values = piece
        with self._autocast:
            logits, value_logits = self.model(planes, scalars)
        # A search only ever reads the legal moves, so no weight is spent on learning the rules.
        legal = logits.gather(1, labels).float().masked_fill(policy < 0, -1e9)
        policy_loss = functional.cross_entropy(legal, policy.clamp(min=0))
        value_loss = functional.binary_cross_entropy_with_logits(value_logits, values)
        accuracy = (legal.argmax(1) == policy.argmax(1)).float().mean()
        figures = torch.stack([policy_loss, value_loss, accuracy]) * share
        if self.model.training:
            self._scaler.scale(figures[0] + self._settings.value_weight * figures[1]).backward()
        return figures.detach()


class TrainingFailed(RunError):
    pass


def _named(figures: Tensor) -> Figures:
    return dict(zip(FIGURES, figures.tolist(), strict=True))
