"""The model of Elo and variety over the settings, and what is read from it."""
