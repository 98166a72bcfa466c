"""Openings, matches, tournaments, self-play and variety."""
