"""What follows a convolution on a GPU, in one pass over memory where torch makes three.

It needs Triton, which comes with torch for CUDA on Linux.
"""

import torch
import triton
from torch import Tensor
from triton import language as tl

BLOCK = 2048


def finish(y: Tensor, bias: Tensor | None, residual: Tensor | None, activation: str) -> Tensor:
    """It overwrites `y`. A residual may have one square that stands for all."""
    y = y.contiguous(memory_format=torch.channels_last)
    if residual is not None:
        residual = residual.contiguous(memory_format=torch.channels_last)
    channels, shared = y.shape[1], residual is not None and residual.shape != y.shape
    sizes = y.numel(), channels, y[0].numel() if shared else 0
    _finish[(triton.cdiv(y.numel(), BLOCK),)](y, bias, residual, *sizes, activation, BLOCK)
    return y


@triton.jit
def _finish(
    y: tl.tensor,
    bias: tl.tensor,
    residual: tl.tensor,
    count: tl.tensor,
    channels: tl.constexpr,
    sharing: tl.constexpr,
    activation: tl.constexpr,
    block: tl.constexpr,
) -> None:
    at = tl.program_id(0) * block + tl.arange(0, block)
    inside = at < count
    x = tl.load(y + at, inside).to(tl.float32)
    if bias is not None:
        x += tl.load(bias + at % channels)
    if residual is not None:
        own = at // sharing * channels + at % channels if sharing else at
        x += tl.load(residual + own, inside)
    if activation == "swish":
        x *= tl.sigmoid(x)
    elif activation == "relu":
        x = tl.where(x < 0, 0, x)  # a NaN stays one
    tl.store(y + at, x, inside)
