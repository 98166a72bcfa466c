"""Lets a run's ID or folder stand for the player, the network or the weights that it made."""

import re
from dataclasses import replace
from pathlib import Path

from explore.arena.folders import named_run
from explore.config.entries import Entry

PLAYER_FILES = ("recommended.yaml", "player.yaml")
NETWORK_FILE, WEIGHTS_FILE = "network.safetensors", "weights.safetensors"
_TRAINED_KEYS = re.compile(
    r"(\w+\.)*(network|opening_network|weights)|(?!temperature)(\w+\.)?start"
)


def as_player(choice: Entry) -> tuple[Entry, list[Entry]]:
    """The player's file or preset, and the keys to lay over it."""
    if not (run := named_run(choice.text, choice.folder)):
        return choice, []
    file = _made_by(run, choice, (*PLAYER_FILES, NETWORK_FILE), "player")
    choice = replace(choice, literal=True)
    if file.name != NETWORK_FILE:
        return replace(choice, text=str(file)), []
    keys = {"name": run.name, "network": str(file)}
    return replace(choice, text="greedy"), [Entry(key, x, literal=True) for key, x in keys.items()]


def as_trained_file(entry: Entry) -> Entry:
    """Any other key, or any other value, is left as it is."""
    if _TRAINED_KEYS.fullmatch(entry.key) and (run := named_run(entry.text, entry.folder)):
        file = _made_by(run, entry, (NETWORK_FILE, WEIGHTS_FILE), "network or weights")
        return replace(entry, text=str(file), literal=True)
    return entry


def _made_by(run: Path, asker: Entry, names: tuple[str, ...], noun: str) -> Path:
    for name in names:
        if (run / name).is_file():
            return run / name
    raise asker.error(f"{run.name} has no {noun}: it has not finished, or it makes none.")
