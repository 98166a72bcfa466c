"""The commands as functions. Each returns what `--json` prints."""

from explore.api.matches import match
from explore.api.self_play import selfplay
from explore.api.sweeps import sweep
from explore.api.tournaments import tournament
from explore.api.training import train

__all__ = ["match", "selfplay", "sweep", "tournament", "train"]
