"""Find the exploration settings to use in shogi self-play."""

__version__ = "0.1.0"
