"""ONNX operators as torch functions: inputs by position, attributes by their ONNX names.

Integer tensors describe shapes. They stay on the CPU, so that reading them never stalls a GPU.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from onnx import TensorProto
from torch import Tensor
from torch.nn import functional

Integers = Tensor | Sequence[int]


def _integers(values: Integers) -> list[int]:
    return values.reshape(-1).tolist() if isinstance(values, Tensor) else list(values)


@functools.cache
def _placed(values: tuple[float, ...], device: torch.device, dtype: torch.dtype) -> Tensor:
    # Cached, because a CUDA graph cannot record a copy from pageable memory.
    with torch.inference_mode(False):  # training may be the next to use it
        return torch.tensor(values, device=device, dtype=dtype)


def _gather(x: Tensor, indices: Tensor, axis: int = 0) -> Tensor:
    if indices.ndim == 0:
        return x.select(axis, int(indices))
    wrapped = tuple(index % x.shape[axis] for index in _integers(indices))
    placed = _placed(wrapped, x.device, torch.int64)
    return x.index_select(axis, placed).unflatten(axis, indices.shape)


def _gemm(
    a: Tensor,
    b: Tensor,
    c: Tensor | None = None,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> Tensor:
    a, b = a.T if transA else a, b.T if transB else b
    return alpha * (a @ b) if c is None else torch.addmm(c, a, b, alpha=alpha, beta=beta)


def _batch_norm(x: Tensor, *norm: Tensor, epsilon: float = 1e-5, **_training_only: Any) -> Tensor:
    scale, bias, mean, variance = norm
    return functional.batch_norm(x, mean, variance, scale, bias, eps=epsilon)


def _layer_norm(
    x: Tensor,
    scale: Tensor,
    bias: Tensor | None = None,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> Tensor:
    return functional.layer_norm(x, x.shape[axis:], scale, bias, epsilon)


def _reshape(x: Tensor, shape: Tensor, allowzero: int = 0) -> Tensor:
    return x.reshape([size or x.shape[axis] for axis, size in enumerate(_integers(shape))])


def _unsqueeze(x: Tensor, axes: Integers) -> Tensor:
    added = _integers(axes)
    rank = x.ndim + len(added)
    for axis in sorted(axis % rank for axis in added):
        x = x.unsqueeze(axis)
    return x


def _slice(
    x: Tensor, starts: Tensor, ends: Tensor, axes: Tensor | None = None, steps: Tensor | None = None
) -> Tensor:
    cuts = [slice(None)] * x.ndim
    for index, (start, end) in enumerate(zip(_integers(starts), _integers(ends), strict=True)):
        axis = index if axes is None else int(axes[index])
        cuts[axis] = slice(start, end, 1 if steps is None else int(steps[index]))
    return x[tuple(cuts)]


def _split(
    x: Tensor, split: Integers | None = None, axis: int = 0, num_outputs: int = 1
) -> tuple[Tensor, ...]:
    return x.chunk(num_outputs, axis) if split is None else x.split(_integers(split), axis)


def _reduction(reduce: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def apply(
        x: Tensor, axes: Integers | None = None, keepdims: int = 1, noop_with_empty_axes: int = 0
    ) -> Tensor:
        if axes is None and noop_with_empty_axes:
            return x
        return reduce(x, _integers(range(x.ndim) if axes is None else axes), bool(keepdims))

    return apply


def _cast(x: Tensor, to: int, saturate: int = 1, like: Tensor | None = None) -> Tensor:
    if to == TensorProto.BOOL:
        return x.bool()
    if to in (TensorProto.INT32, TensorProto.INT64):
        return x.long()
    return x if x.is_floating_point() else _as_float(x, like)  # the run's precision decides


def _as_float(x: Tensor, like: Tensor | None) -> Tensor:
    """With the device and the precision of `like`, if there is one yet."""
    if like is None:
        return x.float()
    if x.device == like.device:
        return x.to(like.dtype)
    return _placed(tuple(x.reshape(-1).tolist()), like.device, like.dtype).reshape(x.shape)


def _divide(a: Tensor, b: Tensor) -> Tensor:
    return torch.div(a, b, rounding_mode=None if a.is_floating_point() else "trunc")


def _constant_of_shape(
    shape: Tensor, value: Tensor | None = None, like: Tensor | None = None
) -> Tensor:
    value = torch.zeros(1) if value is None else value
    value = _as_float(value, like) if value.is_floating_point() else value
    return value.reshape(()).expand(_integers(shape))


def bound(operator: str, attributes: dict[str, Any], like: Tensor) -> Callable[..., Any]:
    """Floats that it makes from integers get the device and the precision of `like`."""
    extra = {"like": like} if operator in ("Cast", "ConstantOfShape") else {}
    return functools.partial(OPERATORS[operator], **attributes, **extra)


OPERATORS: dict[str, Callable[..., Any]] = {
    "Add": torch.add,
    "BatchNormalization": _batch_norm,
    "Cast": _cast,
    "Clip": lambda x, min=None, max=None: x.clamp(min, max),
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "Constant": lambda **value: torch.as_tensor(*value.values()),
    "ConstantOfShape": _constant_of_shape,
    "Div": _divide,
    "Elu": functional.elu,
    "Equal": torch.eq,
    "Erf": torch.erf,
    "Exp": torch.exp,
    "Expand": lambda x, shape: x.expand(torch.broadcast_shapes(x.shape, _integers(shape))),
    "Flatten": lambda x, axis=1: x.reshape(x.shape[:axis].numel(), -1),
    "Gather": _gather,
    "Gelu": functional.gelu,
    "Gemm": _gemm,
    "GlobalAveragePool": lambda x: x.mean((2, 3), keepdim=True),
    "HardSigmoid": lambda x, alpha=0.2, beta=0.5: (alpha * x + beta).clamp(0, 1),
    "HardSwish": functional.hardswish,
    "Identity": lambda x: x,
    "LayerNormalization": _layer_norm,
    "LeakyRelu": lambda x, alpha=0.01: functional.leaky_relu(x, alpha),
    "MatMul": torch.matmul,
    "Mish": functional.mish,
    "Mod": lambda a, b, fmod=0: torch.fmod(a, b) if fmod else torch.remainder(a, b),
    "Mul": torch.mul,
    "Neg": torch.neg,
    "Pow": torch.pow,
    "Reciprocal": torch.reciprocal,
    "ReduceMax": _reduction(torch.amax),
    "ReduceMean": _reduction(torch.mean),
    "ReduceSum": _reduction(torch.sum),
    "Relu": torch.relu,
    "Reshape": _reshape,
    "Selu": lambda x, alpha=1.6732632, gamma=1.050701: gamma * functional.elu(x, alpha),
    "Shape": lambda x, start=0, end=None: torch.tensor(x.shape[start:end], dtype=torch.int64),
    "Sigmoid": torch.sigmoid,
    "Slice": _slice,
    "Softmax": lambda x, axis=-1: x.softmax(axis),
    "Softplus": functional.softplus,
    "Split": _split,
    "Sqrt": torch.sqrt,
    "Squeeze": lambda x, axes=None: x.squeeze() if axes is None else x.squeeze(_integers(axes)),
    "Sub": torch.sub,
    "Swish": lambda x, alpha=1.0: functional.silu(x) if alpha == 1 else x * (alpha * x).sigmoid(),
    "Tanh": torch.tanh,
    "Transpose": lambda x, perm=None: x.permute(perm or list(reversed(range(x.ndim)))),
    "Unsqueeze": _unsqueeze,
    "Where": torch.where,
}
