"""Units of work that the coordinator sends to workers. Each one's result depends on it alone."""

import abc
import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from explore.games.protocol import BLACK, WHITE, Line, Outcome
from explore.records.games import RECORD_FORMAT, SIDES, Record
from explore.search.player import Player
from explore.search.settings import MAX_PLIES, LeafRule
from explore.workers.settings import DrawSettings, SelfPlaySettings


class Turn(NamedTuple):
    move: int
    value: float | None
    visits: int
    top: bool
    candidates: bytes = b""


@dataclass(frozen=True)
class GameJob:
    """Answered by a PlayedGame."""

    opening: Line
    players: tuple[Player, Player]  # Black, White
    seed: int
    max_plies: int
    affinity: int  # jobs with the same number go to the same worker, whose cache knows them
    resign_below: float | None = None
    play_out: bool = False  # search as if resigning, but play on
    stop_after: int = MAX_PLIES  # unlike `max_plies`, a limit that the players do not see coming
    self_play: SelfPlaySettings | None = None  # the game is wanted as training data
    leaf_rule: LeafRule | None = None  # or for its gradient
    so_far: tuple[Turn, ...] = ()  # from an attempt that was cut short
    draw: DrawSettings | None = None

    @property
    def can_resume(self) -> bool:
        """Whether its moves are all that there is to a game in progress."""
        return all(p.algorithm.resumes for p in self.players) and not self.leaf_rule

    @property
    def takes_worker(self) -> bool:
        """Whether playing it in step with others would gain nothing."""
        return all(p.is_engine or p.algorithm.own_search for p in self.players)


class PlayedGame(NamedTuple):
    outcome: Outcome
    moves: list[str]
    values: list[float | None]  # the mover's chance of winning, unless an engine gave no score
    visits: list[int]  # of the move played
    top: list[bool]
    first_to_give_up: int | None  # the side whose value first fell below `resign_below`
    hcpe3: bytes = b""
    gradient: np.ndarray | None = None
    times_ms: list[int] | None = None  # of each move, if a player is on a clock


def make_record(pair: int, black: str, job: GameJob, played: PlayedGame) -> Record:
    record = {
        "format": RECORD_FORMAT,
        "pair": pair,
        "black": black,
        "names": {black: job.players[BLACK].name, "ab"[black == "a"]: job.players[WHITE].name},
        "start": job.opening.start,
        "opening": list(job.opening.moves),
        "moves": played.moves,
        "result": SIDES[played.outcome.winner],
        "reason": played.outcome.reason,
        "values": played.values,
        "visits": played.visits,
        "top": played.top,
    }
    if played.times_ms is not None:
        record["times_ms"] = played.times_ms
    if played.outcome.detail:
        record["detail"] = played.outcome.detail
    if job.play_out and played.first_to_give_up is not None:
        record["would_resign"] = SIDES[played.first_to_give_up]
    if played.hcpe3:
        record["hcpe3"] = base64.b64encode(played.hcpe3).decode()
    return record


@dataclass(frozen=True)
class ProbeJob:
    """Answered by each player's chance that two of its runs disagree in this position."""

    position: Line
    ply: int
    players: tuple[Player, ...]  # which differ only in temperature, and so share their searches
    seed: int
    max_plies: int
    affinity: int

    @property
    def takes_worker(self) -> bool:
        return self.players[0].is_engine


Play = Callable[[Sequence[GameJob]], list[PlayedGame]]


class Workbench(NamedTuple):
    """What a worker lends to a task."""

    device: str
    precision: str
    play: Play


class Task(abc.ABC):
    """Work that has a worker to itself. Answered by what `run` returns."""

    affinity: int
    takes_worker = True

    @abc.abstractmethod
    def run(self, bench: Workbench) -> Any: ...


Job = GameJob | ProbeJob | Task
