"""dlshogi's self-play command and USI options, to and from our settings."""
