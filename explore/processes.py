"""Ends processes for good."""

import contextlib
import os
import signal

import psutil


def kill_descendants(pid: int) -> None:
    with contextlib.suppress(psutil.Error):
        for child in psutil.Process(pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                child.kill()


def kill_group(leader: int) -> None:
    """Where there are process groups, this also reaches children whose parent has died."""
    kill_descendants(leader)
    if hasattr(os, "killpg"):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)
