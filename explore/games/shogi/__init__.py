"""Shogi."""
