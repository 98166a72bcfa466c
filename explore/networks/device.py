"""Resolves the `device` and `precision` keys against the hardware."""

import re

import torch

from explore.errors import InputError
from explore.networks import nvidia

# With int8, it is the type of all that lies between the convolutions.
DTYPES = {
    "fp32": torch.float32,
    "bf16": torch.bfloat16,
    "fp16": torch.float16,
    "int8": torch.float32,
}
LARGE_BLOCK_BYTES = 31 << 20  # glibc adapts to blocks of up to 32 MB


def resolve(device: str, precision: str) -> tuple[list[str], str]:
    """The devices, and the precision. `auto` gives a float one: int8 depends on the networks."""
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if device == "cpu" or (device == "auto" and not torch.cuda.is_available()):
        if precision == "int8" and not has_int8_instructions():
            raise InputError("precision=int8 needs an x86 CPU with AVX2. Use precision=auto.")
        native_bf16 = torch.backends.mkldnn.is_available() and _has_bf16_instructions()
        return ["cpu"], ("bf16" if native_bf16 else "fp32") if precision == "auto" else precision
    if not torch.cuda.is_available():
        remedy = nvidia.why_unused() or "Use device=cpu."
        raise InputError(f"device={device}, but torch {torch.__version__} sees no GPU. {remedy}")
    if device not in ("auto", "cuda", *gpus):
        raise InputError(f"device={device}, but the GPUs are {', '.join(gpus)}.")
    if precision == "int8":
        raise InputError("precision=int8 is for CPUs. Use device=cpu, or precision=auto.")
    return [device] if device in gpus else gpus, "fp16" if precision == "auto" else precision


def training_precision(device: str, precision: str) -> str:
    """Nothing trains in int8."""
    return resolve(device, "auto")[1] if precision == "int8" else precision


def has_int8_instructions() -> bool:
    return torch.backends.mkldnn.is_available() and torch.cpu._is_avx2_supported()


def keep_freed_memory() -> None:
    """Once glibc has freed a block this large, it keeps freed memory for the next batch.

    Otherwise it may give it back, and page faults then take up to a quarter of the time.
    """
    torch.empty(LARGE_BLOCK_BYTES, dtype=torch.uint8)


def is_out_of_memory(error: Exception) -> bool:
    # torch's CPU allocator, CUDA's driver and cuDNN each say so in a plain RuntimeError.
    said = re.search("(can't allocate|not enough|out of) memory|_ALLOC_FAILED", str(error))
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or bool(said)


def _has_bf16_instructions() -> bool:
    # oneDNN also "supports" bf16 on older AVX-512 CPUs, by emulation that is slower than fp32.
    native = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    return native and torch.ops.mkldnn._is_mkldnn_bf16_supported()  # not if held to AVX2
