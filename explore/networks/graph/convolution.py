"""A convolution, with the residual sum and the activation that follow it."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from explore.networks.device import is_out_of_memory

FUSED_TOLERANCE = 8  # in last bits of the largest output


class Convolution:
    """`activation` is `none`, `relu` or `swish`. A residual may be smaller, and is broadcast."""

    def __init__(
        self,
        weight: Tensor,
        bias: Tensor | None = None,
        *,
        activation: str = "none",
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
        sizes = [*steps, group, *weight.shape]
        if len(steps) != 4 or len(pads) != 4 or min(sizes) < 1 or min(pads) < 0:
            raise ValueError("a convolution has an impossible size, stride, padding or group")
        self.geometry = list(strides), list(pads[:2]), list(dilations), group
        self.weight = weight.contiguous(memory_format=torch.channels_last)
        self.bias, self.activation = bias, activation
        self._convolve = self._plain
        if _onednn_runs(weight):
            self._convolve = self._onednn
            self._onednn_geometry = list(pads[:2]), list(strides), list(dilations), group
            typical_input = [64, weight.shape[1] * group, 9, 9]
            self._packed = torch.ops.mkldnn._reorder_convolution_weight(
                self.weight, *self._onednn_geometry, typical_input
            )
        elif _cudnn_runs(weight):
            self._convolve = self._fused_if_sound
            self._fused = self._cudnn if activation == "relu" else self._triton
            self._sound: dict[torch.Size, bool] = {}

    def __call__(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        return self._convolve(x.contiguous(memory_format=torch.channels_last), residual)

    def _plain(self, x: Tensor, residual: Tensor | None) -> Tensor:
        return self._finish(functional.conv2d(x, self.weight, self.bias, *self.geometry), residual)

    def _finish(self, y: Tensor, residual: Tensor | None) -> Tensor:
        y = y if residual is None else y.add_(residual)
        if self.activation == "swish":
            return functional.silu(y, inplace=True)
        return y.relu_() if self.activation == "relu" else y

    def _onednn(self, x: Tensor, residual: Tensor | None) -> Tensor:
        # The fused operators that torch.compile emits. It needs a C++ compiler; they don't.
        convolve = torch.ops.mkldnn._convolution_pointwise
        operands = self._packed, self.bias, *self._onednn_geometry
        # Their own swish is slower than a second pass, and so is their broadcasting.
        broadcasts = residual is not None and residual.shape[2:] != x.shape[2:]
        if self.activation == "swish" or broadcasts:
            return self._finish(convolve(x, *operands, "none", [], ""), residual)
        if residual is None:
            return convolve(x, *operands, self.activation, [], "")
        relu = "relu" if self.activation == "relu" else None
        return convolve.binary(x, residual, *operands, "add", None, relu, [], "")

    def _cudnn(self, x: Tensor, residual: Tensor | None) -> Tensor:
        if residual is None:
            return torch.cudnn_convolution_relu(x, self.weight, self.bias, *self.geometry)
        z = residual.expand(len(x), len(self.weight), *x.shape[2:])
        z = z.contiguous(memory_format=torch.channels_last)
        return torch.cudnn_convolution_add_relu(x, self.weight, z, 1, self.bias, *self.geometry)

    def _triton(self, x: Tensor, residual: Tensor | None) -> Tensor:
        from explore.networks.graph import epilogue

        y = functional.conv2d(x, self.weight, None, *self.geometry)
        return epilogue.finish(y, self.bias, residual, self.activation)

    def _fused_if_sound(self, x: Tensor, residual: Tensor | None) -> Tensor:
        """cuDNN has other kernels for each batch size, so each is tried when it first comes."""
        if x.shape not in self._sound:
            self._sound[x.shape] = self._fused_agrees(x, residual)
        return (self._fused if self._sound[x.shape] else self._plain)(x, residual)

    def _fused_agrees(self, x: Tensor, residual: Tensor | None) -> bool:
        x, residual = torch.randn_like(x), None if residual is None else torch.randn_like(residual)
        expected = self._plain(x, residual)
        # Kernels add in different orders, which shows in more than fp32's last bits.
        tolerance = max(FUSED_TOLERANCE * torch.finfo(x.dtype).eps, 1e-4) * expected.abs().max()
        try:
            return bool((self._fused(x, residual) - expected).abs().max() <= tolerance)
        except Exception as error:  # Triton, or the C compiler that it calls, may be missing
            if is_out_of_memory(error):
                raise
            return False


def _onednn_runs(weight: Tensor) -> bool:
    if weight.device.type != "cpu" or not torch.backends.mkldnn.is_available():
        return False
    return weight.dtype == torch.float32 or (
        weight.dtype == torch.bfloat16 and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )


def _cudnn_runs(weight: Tensor) -> bool:
    return weight.is_cuda and torch.backends.cudnn.is_acceptable(weight)
