"""Convolutions that multiply bytes. All else stays in fp32, the residual stream included."""

from collections import defaultdict

import torch
from torch import Tensor
from torch.nn import functional

from explore.networks.graph.calibration import Calibration, Quantized
from explore.networks.graph.convolution import Convolution
from explore.networks.graph.steps import Call

WIDE = 64  # channels; a narrower 1×1 convolution gains less than rounding its input costs
ROWS = "input1/rows"  # each convolution is told how many of the batch's rows are not padding
WHOLE = 2.0**23  # adding it rounds a float32, and leaves the whole number in its lowest bits


def gains_from_int8(convolution: Convolution, shape: torch.Size, reads_bits: bool) -> bool:
    """`shape` is its input's. Only those that keep the board's size are rounded."""
    outputs, inputs, height, width = convolution.weight.shape
    usual = [1, 1], [(height - 1) / 2, (width - 1) / 2], [1, 1], 1
    large = reads_bits or height * width > 1 or min(inputs, outputs) >= WIDE
    return convolution.geometry == usual and large and shape[2:].numel() > 1


def in_int8(calls: list[Call], kept: set[str]) -> list[Call]:
    """With each Calibration replaced by what it has found. The `kept` tensors stay in fp32."""
    forms = {x[0]: f.quantized() for f, _, x, _ in calls if isinstance(f, Calibration)}
    readers = defaultdict(list)  # each as its output, and whether this is its first input
    for _, inputs, outputs, _ in calls:
        for place, name in enumerate(inputs):
            readers[name].append((outputs[0], place == 0))

    converted = []
    for function, inputs, outputs, spent in calls:
        if isinstance(function, Calibration):
            convolution, output, residual = function.convolution, outputs[0], "".join(inputs[1:])
            reader = None
            match readers[output]:
                case [(name, True)] if convolution.activation == "relu" and output not in kept:
                    reader = None if residual else forms.get(name)
            # Any other kind of step might hold a view of the residual.
            users = {residual, *(name for name, _ in readers[residual])}
            overwrites = residual in spent and users <= forms.keys()
            function = Int8Convolution(convolution, forms[output], reader, overwrites)
            inputs = [ROWS, *inputs]
        converted.append((function, inputs, outputs, spent))
    return converted


class Int8Convolution:
    """It takes bytes or floats. It gives floats, or the bytes that its only `reader` takes."""

    def __init__(
        self,
        convolution: Convolution,
        form: Quantized,
        reader: Quantized | None,
        overwrites_residual: bool,
    ) -> None:
        self._geometry, self._activation = convolution.geometry, convolution.activation
        self._form, self._overwrites_residual = form, overwrites_residual
        self._per_step, self._offsets = 1 / form.steps, form.zeros + WHOLE
        self._shifted = bool(form.zeros.any())
        self._corrections: dict[torch.Size, Tensor] = {}
        self._gives_bytes = reader is not None and not self._shifted
        steps = reader.steps if reader and self._gives_bytes else 1
        scales, self._bias = form.scales / steps, form.bias / steps
        typical_input = [64, form.weight.shape[1], 9, 9]
        packed = torch.ops.onednn.qconv_prepack(
            form.weight, scales, 1.0, 0, *self._geometry, typical_input
        )
        self._weights = packed, scales, torch.zeros(len(scales), dtype=torch.int64)

    def __call__(self, rows: int, x: Tensor, residual: Tensor | None = None) -> Tensor:
        """Whole numbers add up alike in any batch, so the padding that fp32 needs is left out."""
        if rows >= len(x) or len(self._bias) % 8:  # swish must fill whole vectors
            return self._convolve(x, residual)
        y = self._convolve(x[:rows], None if residual is None else residual[:rows])
        return functional.pad(y, (0, 0, 0, 0, 0, 0, 0, len(x) - rows))

    def _convolve(self, x: Tensor, residual: Tensor | None) -> Tensor:
        x = self._as_bytes(x)
        fused = "relu" if self._activation == "relu" else "none"
        inputs, rest = (x, 1.0, 0, *self._weights), (self._bias, *self._geometry, 1.0, 0)
        if (start := self._start(x, residual)) is None:
            dtype = None if self._gives_bytes else torch.float32
            y = torch.ops.onednn.qconv_pointwise(*inputs, *rest, dtype, fused, [], "")
        else:
            y = torch.ops.onednn.qconv2d_pointwise.binary(
                *inputs, start, *rest, torch.float32, 1.0, 0, "sum", None, fused, [], ""
            )
        return functional.silu(y, inplace=True) if self._activation == "swish" else y

    def _as_bytes(self, x: Tensor) -> Tensor:
        if x.dtype != torch.uint8:
            whole = torch.addcmul(self._offsets, x.permute(0, 2, 3, 1), self._per_step)
            x = whole.clamp_(WHOLE, WHOLE + 255).view(torch.int32).byte().permute(0, 3, 1, 2)
        return x.contiguous(memory_format=torch.channels_last)

    def _start(self, x: Tensor, residual: Tensor | None) -> Tensor | None:
        """A tensor for the products to be added into, if they do not start from zero."""
        shape = len(x), len(self._bias), *x.shape[2:]
        if residual is not None and self._overwrites_residual and residual.shape == shape:
            return residual.add_(self._correction(x.shape[1:])) if self._shifted else residual
        if residual is None and not self._shifted:
            return None
        start = torch.empty(shape, memory_format=torch.channels_last)
        if residual is None or not self._shifted:
            return start.copy_(self._correction(x.shape[1:]) if residual is None else residual)
        return torch.add(residual.expand(shape), self._correction(x.shape[1:]), out=start)

    def _correction(self, shape: torch.Size) -> Tensor:
        """Takes off what the inputs' zeros add at each square. oneDNN's own way is 40% slower."""
        if shape not in self._corrections:
            form = self._form
            zeros = form.zeros[None, :, None, None].expand(1, *shape)
            added = functional.conv2d(zeros, form.weight.float(), None, *self._geometry)
            correction = added * -form.scales[:, None, None]
            self._corrections[shape] = correction.contiguous(memory_format=torch.channels_last)
        return self._corrections[shape]
