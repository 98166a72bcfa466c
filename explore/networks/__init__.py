"""Network loading and batched, cached inference."""
