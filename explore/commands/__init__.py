"""Each command, with its keys, its result and its sentences."""
