"""A training pass on a GPU, where launching each operator from Python takes longer than it runs."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from explore.learning.data.samples import PADDING, Batch
from explore.networks.recording import Recording

WIDTH_STEP = 64  # of legal moves


class RecordedPass:
    def __init__(self, weights: Sequence[Tensor]) -> None:
        self._weights, self._device = weights, weights[0].device
        self._rows = self._width = 0
        self._recording: Recording[tuple[Tensor, list[Tensor | None]]] | None = None

    def __call__(self, run: Callable[..., Tensor], batch: Batch) -> Tensor:
        """`run` takes the batch's tensors and adds to the gradients. It is the same every time."""
        rows, width = batch.labels.shape
        if rows != self._rows or width > self._width:
            self._rows, self._width = rows, -(-width // WIDTH_STEP) * WIDTH_STEP
            self._recording = None
        more = (0, 0), (0, self._width - width)
        padded = batch._replace(
            labels=np.pad(batch.labels, more),
            policy=np.pad(batch.policy, more, constant_values=PADDING),
        )
        sources = [torch.from_numpy(x).pin_memory() for x in padded]
        if not self._recording:
            self._inputs = [x.to(self._device, copy=True) for x in sources]
            self._recording = Recording(lambda: self._afresh(run), torch.cuda.Stream(self._device))
        for target, source in zip(self._inputs, sources, strict=True):
            target.copy_(source, non_blocking=True)
        figures, gradients = self._recording.replay()
        for weight, gradient in zip(self._weights, gradients, strict=True):
            weight.grad = gradient
        return figures

    def _afresh(self, run: Callable[..., Tensor]) -> tuple[Tensor, list[Tensor | None]]:
        for weight in self._weights:
            weight.grad = None
        return run(*self._inputs), [weight.grad for weight in self._weights]
