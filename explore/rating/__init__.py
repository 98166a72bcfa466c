"""Match statistics, as pure functions."""
