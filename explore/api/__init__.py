"""The commands as functions. Each returns what `--json` prints."""

from explore.api.matches import match
from explore.api.sweeps import sweep

__all__ = ["match", "sweep"]
