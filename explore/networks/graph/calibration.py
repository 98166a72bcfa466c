"""Chooses the 8-bit form of a convolution, from what it is fed in real positions."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from explore.networks.graph.convolution import Convolution

HEADROOM = 1.3  # over the calibration's range: clipping costs far more than coarser steps do
OWN_RANGE = 0.5  # how far a range is the channel's own, rather than its whole layer's
GROUP = 16  # channels whose weights make up for each other's rounding
MOST_PATCHES = 4096  # from one batch
DAMPING = 0.01
# Without VNNI, the products of two neighbouring channels are added in 16 bits, which saturate.
# 255 × 128 fits. Every CPU gets the same limit, so that they all play the same network.
PAIR_LIMIT = 128


class Quantized(NamedTuple):
    """An input is `(byte - zero) × step`, and a weight on those bytes is `weight × scale`."""

    steps: Tensor  # by input channel
    zeros: Tensor  # likewise
    weight: Tensor
    scales: Tensor  # by output channel
    bias: Tensor


class Calibration:
    """Stands in for a convolution, and notes what passes through."""

    def __init__(self, convolution: Convolution, reads_bits: bool) -> None:
        self.convolution, self._reads_bits = convolution, reads_bits
        self._lows = self._highs = torch.zeros(convolution.weight.shape[1])
        self._count, self._sums, self._products = 0, torch.zeros(()), torch.zeros(())

    def __call__(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        squares = x.permute(0, 2, 3, 1).flatten(0, 2)
        self._lows = self._lows.minimum(squares.amin(0))
        self._highs = self._highs.maximum(squares.amax(0))
        self._count += len(x)
        self._sums = self._sums + self._patches(x.sum(0, keepdim=True)).mean(1)
        patches = self._patches(x[:: -(-len(squares) // MOST_PATCHES)])
        patches -= patches.mean(1, keepdim=True)
        self._products = self._products + patches.mT @ patches
        return self.convolution(x, residual)

    def quantized(self) -> Quantized:
        weight, bias = self.convolution.weight, self.convolution.bias
        if not (self._products.isfinite().all() and weight.isfinite().all()):
            raise ValueError("it holds numbers that are not finite")  # which bytes would hide
        steps, zeros = self._input_steps()
        outputs, inputs, *kernel = weight.shape
        # From here on, weights are [group, output, channel in the group × tap], and act on bytes.
        exact = _grouped(weight * steps[:, None, None]).flatten(2).transpose(0, 1)
        by_tap = _grouped(steps[None, :, None, None].expand(1, -1, *kernel), 1).flatten(2)[0]
        limit = 2 * PAIR_LIMIT if self._reads_bits else PAIR_LIMIT
        scales = _weight_scales(exact, limit)
        products = self._products / by_tap[:, None] / by_tap[:, :, None]
        rounded = _round_weights(exact / scales[:, None], products, limit)
        # The bias makes up for the rounding's mean effect.
        mean_input = self._sums / self._count / by_tap
        lost = ((exact - rounded * scales[:, None]) * mean_input[:, None]).sum((0, 2))
        rounded = rounded.transpose(0, 1).reshape(outputs, -1, *kernel)[:, :inputs]
        bias = lost if bias is None else bias + lost
        return Quantized(steps, zeros, rounded.to(torch.int8).contiguous(), scales, bias)

    def _input_steps(self) -> tuple[Tensor, Tensor]:
        if self._reads_bits:
            return torch.ones_like(self._highs), torch.zeros_like(self._highs)
        spans = (self._highs - self._lows).clamp(min=1e-6)
        # A channel that is quiet in these positions may be loud in others.
        wider = HEADROOM * spans.clamp(min=spans.max() / 20) ** OWN_RANGE
        wider *= spans.max() ** (1 - OWN_RANGE)
        steps = wider / 255
        lows = self._lows * HEADROOM
        return steps, (-lows / steps).round()

    def _patches(self, x: Tensor) -> Tensor:
        """What the kernel sees at each square, as [group, square, channel in the group × tap]."""
        height, width = self.convolution.weight.shape[2:]
        x = functional.pad(x, (width // 2, width // 2, height // 2, height // 2))
        windows = _grouped(x).unfold(3, height, 1).unfold(4, width, 1)
        return windows.permute(1, 0, 3, 4, 2, 5, 6).flatten(4).flatten(1, 3).clone()


def _grouped(x: Tensor, filler: float = 0) -> Tensor:
    """[n, channel, height, width] as [n, group, channel in the group, height, width]."""
    whole = functional.pad(x, (0, 0, 0, 0, 0, -x.shape[1] % GROUP), value=filler)
    return whole.unflatten(1, (-1, GROUP))


def _weight_scales(weight: Tensor, pair_limit: int) -> Tensor:
    """The finest for each output at which its weights fit in bytes, and its pairs in the limit."""
    pairs = weight.unflatten(2, (GROUP // 2, 2, -1)).sum(3).abs().amax((0, 2, 3))
    return torch.maximum(weight.abs().amax((0, 2)) / 127, pairs / pair_limit).clamp(min=1e-20)


def _round_weights(weight: Tensor, products: Tensor, pair_limit: int) -> Tensor:
    """Round one input's weights at a time, and let those of correlated inputs take up the error.

    This is GPTQ (Frantar and others, 2022). `products` is the covariance of each group's inputs.
    """
    size, products = weight.shape[2], products.double()
    damping = DAMPING * products.diagonal(dim1=1, dim2=2).mean(1) + 1e-6
    inverse = (products + damping[:, None, None] * torch.eye(size)).inverse()
    factor = torch.linalg.cholesky_ex(inverse, upper=True).L
    shares = (factor / factor.diagonal(dim1=1, dim2=2)[:, :, None]).float()
    columns, taps = weight.mT.clone(memory_format=torch.contiguous_format), size // GROUP
    for index in range(size):
        rounded = columns[:, index].round().clamp_(-127, 127)
        if index // taps % 2:
            partner = columns[:, index - taps]
            rounded.clamp_(-pair_limit - partner, pair_limit - partner)
        error = columns[:, index] - rounded
        columns[:, index + 1 :].addcmul_(shares[:, index, index + 1 :, None], -error[:, None])
        columns[:, index] = rounded
    return columns.mT
