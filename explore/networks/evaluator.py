"""Input buffers for one batch of positions, and the call that evaluates them."""

import numpy as np
import torch
from torch import Tensor

from explore.networks.graph.runner import ROW_STEP, Network
from explore.networks.recording import Recording


class Evaluator:
    """Fill the first rows of `planes` and `scalars`, `launch`, do other work, then `collect`."""

    def __init__(self, network: Network, capacity: int, with_trunk: bool) -> None:
        self._network, self._with_trunk = network, with_trunk
        self.places = network.places  # of each label, in a row of logits
        self.trunk_channels = network.trunk_shape[0] if with_trunk else 0
        rows = _rounded_up(capacity, ROW_STEP)
        self._planes = self._buffer(torch.uint8, rows, *network.planes[1:], network.planes[0])
        self._scalars = self._buffer(torch.uint8, rows, network.scalars)
        self.planes, self.scalars = self._planes.numpy(), self._scalars.numpy()

    def _buffer(self, dtype: torch.dtype, *shape: int) -> Tensor:
        return torch.zeros(shape, dtype=dtype)

    def batch_size(self, count: int) -> int:
        """The rows that get evaluated when `count` are wanted."""
        return _rounded_up(count, self._network.row_step)

    @torch.inference_mode()
    def launch(self, count: int) -> None:
        size = _rounded_up(count, ROW_STEP)
        self._outputs = self._network.unordered(
            self._planes[:size], self._scalars[:size], self._with_trunk, self.batch_size(count)
        )

    def collect(self) -> tuple[np.ndarray, ...]:
        """What the network returns, valid until the next launch."""
        return tuple(output.contiguous().numpy() for output in self._outputs)


class CudaEvaluator(Evaluator):
    """Replays a CUDA graph between pinned buffers on a stream of its own. `launch` never waits."""

    def __init__(self, network: Network, capacity: int, with_trunk: bool) -> None:
        super().__init__(network, capacity, with_trunk)
        kinds = [(torch.float32, [network.policy_size]), (torch.float32, [])]
        if with_trunk:
            dtype = torch.uint16 if network.bf16_trunk else torch.float32
            kinds.append((dtype, [network.trunk_shape.numel()]))
        self._outputs = tuple(self._buffer(x, len(self._planes), *shape) for x, shape in kinds)
        self._stream = torch.cuda.Stream(network.device)
        self._recordings: dict[int, Recording[None]] = {}

    def _buffer(self, dtype: torch.dtype, *shape: int) -> Tensor:
        return torch.zeros(shape, dtype=dtype, pin_memory=True)

    def batch_size(self, count: int) -> int:
        return min(_rounded_up(count, 64), len(self._planes))  # each size costs a graph

    def launch(self, count: int) -> None:
        if (size := self.batch_size(count)) not in self._recordings:
            self._recordings[size] = Recording(lambda: self._evaluate(size), self._stream)
        with torch.cuda.stream(self._stream):
            self._recordings[size].replay()

    def collect(self) -> tuple[np.ndarray, ...]:
        self._stream.synchronize()
        return super().collect()

    @torch.inference_mode()
    def _evaluate(self, size: int) -> None:
        device = self._network.device
        planes, scalars = (
            x[:size].to(device, non_blocking=True) for x in (self._planes, self._scalars)
        )
        outputs = self._network.unordered(planes, scalars, self._with_trunk)
        for target, source in zip(self._outputs, outputs, strict=True):
            target[:size].copy_(source, non_blocking=True)


def make_evaluator(network: Network, capacity: int, with_trunk: bool = False) -> Evaluator:
    kind = CudaEvaluator if network.device.type == "cuda" else Evaluator
    return kind(network, capacity, with_trunk)


def _rounded_up(count: int, step: int) -> int:
    return -(-count // step) * step
