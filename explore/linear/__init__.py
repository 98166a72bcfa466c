"""The linear evaluation that alpha-beta searches with."""
