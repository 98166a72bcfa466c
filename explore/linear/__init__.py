"""Alpha-beta with a linear evaluation: its weights, features, search and gradient."""
