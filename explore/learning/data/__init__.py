"""Training data: its files, its samples and their batches."""
