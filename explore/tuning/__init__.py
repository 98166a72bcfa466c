"""Sweeps: proposals, the model of their results, and the confirmation."""
