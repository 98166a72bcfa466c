"""A convolution, with the residual sum and the ReLU that follow it done in the same pass."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional


class Convolution:
    def __init__(
        self,
        weight: Tensor,
        bias: Tensor | None = None,
        *,
        relu: bool = False,
        pads: Sequence[int] = (0, 0, 0, 0),
        strides: Sequence[int] = (1, 1),
        dilations: Sequence[int] = (1, 1),
        group: int = 1,
        auto_pad: str = "NOTSET",
        kernel_shape: Sequence[int] = (),
    ) -> None:
        if weight.ndim != 4 or auto_pad != "NOTSET" or list(pads[:2]) != list(pads[2:]):
            raise ValueError("only 2-D convolutions with explicit, even padding are supported")
        steps = [*strides, *dilations]  # oneDNN divides by these without a look
        if (
            (len(steps), len(pads)) != (4, 4)
            or min(*steps, group, *weight.shape) < 1
            or min(pads) < 0
        ):
            raise ValueError("a convolution has an impossible size, stride, padding or group")
        self._geometry = list(pads[:2]), list(strides), list(dilations), group
        self._bias, self._relu = bias, relu
        self._weight = weight.contiguous(memory_format=torch.channels_last)
        self._packed = None
        if _onednn_runs(weight):
            typical_input = [64, weight.shape[1] * group, 9, 9]
            self._packed = torch.ops.mkldnn._reorder_convolution_weight(
                self._weight, *self._geometry, typical_input
            )

    def __call__(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        x = x.contiguous(memory_format=torch.channels_last)
        if self._packed is None:
            padding, strides, dilations, group = self._geometry
            y = functional.conv2d(x, self._weight, self._bias, strides, padding, dilations, group)
            y = y if residual is None else y + residual
            return y.relu_() if self._relu else y

        # The fused operators that torch.compile emits. It needs a C++ compiler; they don't.
        convolve = torch.ops.mkldnn._convolution_pointwise
        operands = (self._packed, self._bias, *self._geometry)
        activation = "relu" if self._relu else None
        if residual is None:
            return convolve(x, *operands, activation or "none", [], "")
        return convolve.binary(x, residual, *operands, "add", None, activation, [], "")


def _onednn_runs(weight: Tensor) -> bool:
    if weight.device.type != "cpu" or not torch.backends.mkldnn.is_available():
        return False
    return weight.dtype == torch.float32 or (
        weight.dtype == torch.bfloat16 and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )
