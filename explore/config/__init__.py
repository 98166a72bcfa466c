"""Turns files, presets and KEY=VALUE words into validated settings."""
