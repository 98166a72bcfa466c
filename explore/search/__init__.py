"""Tree search over many games at once, root noise and move choice."""
