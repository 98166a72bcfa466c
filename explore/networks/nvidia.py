"""Why torch does not use an NVIDIA GPU that the machine has."""

import os
import subprocess

import torch

INSTALL = "https://pytorch.org/get-started/locally/"


def gpus_installed() -> list[str]:
    """As the driver lists them: each with its name, its memory and the driver's version."""
    query = ["nvidia-smi", "--query-gpu=name,memory.total,driver_version", "--format=csv,noheader"]
    try:
        listing = subprocess.check_output(query, stdin=subprocess.DEVNULL, text=True, timeout=10)
    except (OSError, subprocess.SubprocessError):
        return []
    return listing.strip().splitlines()


def why_unused() -> str:
    """Empty if torch sees a GPU, or if there is none."""
    if torch.cuda.is_available() or not (gpus := gpus_installed()):
        return ""
    if not torch.version.cuda:
        why = f"torch {torch.__version__} is built for CPUs only. Get one with CUDA at {INSTALL}"
    elif "CUDA_VISIBLE_DEVICES" in os.environ:
        why = "CUDA_VISIBLE_DEVICES may hide it. Unset that variable."
    else:
        why = (
            f"torch {torch.__version__} needs a driver for CUDA {torch.version.cuda}. "
            f"Update the driver, or get a torch for an older CUDA at {INSTALL}"
        )
    return f"The GPU ({gpus[0]}) is not used: {why}"


def fault_of(device: str) -> str:
    """torch also lists a GPU that is too old for its kernels."""
    try:
        torch.ones(1, device=device).item()
    except RuntimeError as error:
        cause = str(error).partition("\n")[0]
        return f"{cause}. If the GPU is old, get a torch for an older CUDA at {INSTALL}"
    return ""
