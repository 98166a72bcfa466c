"""All that one iteration of a training run hands to the next, and its file."""

import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from explore.errors import InputError
from explore.games.protocol import Line
from explore.storage import replacing

CHECKPOINT_FORMAT = 1


class Spent(NamedTuple):
    """By one iteration."""

    games: int
    plies: int
    positions: int  # new ones to train on
    compute: float  # simulations, and three for each position trained on
    cpu_seconds: float = 0.0


@dataclass(frozen=True)
class Checkpoint:
    """It holds bytes, since a path would not reach another machine."""

    model: bytes = b""  # the file of a network, or of weights
    optimizer: bytes = b""
    window: tuple[bytes, ...] = ()  # the hcpe3 games that the next iteration still trains on
    restarts: tuple[Line, ...] = ()
    spent: tuple[Spent, ...] = ()
    size: int = 1  # the network's multiplications for one position
    failure: str = ""

    @property
    def work(self) -> float:
        """Compute that compares between networks of any size."""
        return self.size * sum(iteration.compute for iteration in self.spent)

    def write(self, path: Path) -> None:
        facts = {name: getattr(self, name) for name in ("restarts", "spent", "size", "failure")}
        with replacing(path) as unfinished, zipfile.ZipFile(unfinished, "w") as archive:
            archive.writestr("run.json", json.dumps({"format": CHECKPOINT_FORMAT} | facts))
            archive.writestr("model.safetensors", self.model)
            archive.writestr("optimizer", self.optimizer)
            for number, games in enumerate(self.window):
                archive.writestr(f"window-{number}.hcpe3", games)

    @classmethod
    def read(cls, path: Path) -> "Checkpoint":
        """One that is missing or damaged is the start of the run."""
        try:
            with zipfile.ZipFile(path) as archive:
                facts = json.loads(archive.read("run.json"))
                if facts["format"] > CHECKPOINT_FORMAT:
                    raise InputError(f"{path} was written by a later release of explore.")
                model, optimizer, *window = map(archive.read, archive.namelist()[1:])
        except (OSError, zipfile.BadZipFile, KeyError):
            return cls()
        restarts = tuple(Line(start, tuple(moves)) for start, moves in facts["restarts"])
        spent = tuple(Spent(*iteration) for iteration in facts["spent"])
        return cls(
            model, optimizer, tuple(window), restarts, spent, facts["size"], facts["failure"]
        )
