"""Work that the journal does not hold yet: the moves of games in progress, and probes' answers.

It only saves time. Whatever is missing from it, or cannot be read, is worked out again.
"""

import base64
import contextlib
import functools
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from explore.records.journal import Journal
from explore.search.player import Player
from explore.seeds import derive_seed
from explore.workers.jobs import GameJob, ProbeJob, Turn
from explore.workers.messages import Moves
from explore.workers.pool import Pool

UNFINISHED_FORMAT = 1


class Unfinished:
    def __init__(self, journal: Journal) -> None:
        self._path = journal.folder / "unfinished.jsonl"
        self._heading = json.dumps({"format": UNFINISHED_FORMAT, "journal": journal.id})
        self._turns: dict[int, list[Turn]] = {}
        self._answers: dict[int, list[float]] = {}
        lines = self._path.read_bytes().splitlines() if self._path.exists() else []
        if lines[:1] != [self._heading.encode()]:
            self.clear()
            return
        for line in lines[1:]:
            with contextlib.suppress(ValueError, TypeError, RecursionError):  # one was cut short
                self._absorb(*json.loads(line))

    def run(
        self,
        pool: Pool,
        jobs: Sequence[GameJob | ProbeJob],
        count_moves: Callable[[int], None] = lambda _: None,
    ) -> Iterator[tuple[int, Any]]:
        """As `pool.run`, but from where an earlier start of the run had come."""
        left: list[tuple[int, GameJob | ProbeJob]] = []
        for index, job in enumerate(jobs):
            if isinstance(job, GameJob):
                turns = self._turns and self._turns.get(_key(job))
                left.append((index, replace(job, so_far=tuple(turns)) if turns else job))
            elif self._answers and _key(job) in self._answers:
                yield index, self._answers[_key(job)]
            else:
                left.append((index, job))
        if not left:
            return
        with self._path.open("a", encoding="utf-8", buffering=1) as file:
            print("" if file.tell() else self._heading, file=file)

            def save(number: int, first: int | None, values: list[Any]) -> None:
                entry = _key(left[number][1]), first, values
                print(json.dumps(entry, default=lambda x: base64.b64encode(x).decode()), file=file)

            def on_moves(moves: Moves) -> None:
                for game in moves.games:
                    save(*game)
                count_moves(sum(len(turns) for *_, turns in moves.games))

            for number, result in pool.run([job for _, job in left], on_moves):
                if isinstance(left[number][1], ProbeJob):
                    save(number, None, result)
                yield left[number][0], result

    def clear(self) -> None:
        self._turns, self._answers = {}, {}
        self._path.unlink(missing_ok=True)

    def _absorb(self, key: int, first: int | None, values: list[Any]) -> None:
        if first is None:
            self._answers[key] = [float(value) for value in values]
        elif first <= len(turns := self._turns.setdefault(key, [])):
            turns[first:] = [
                Turn(int(move), float(value), int(visits), bool(top), base64.b64decode(target))
                for move, value, visits, top, target in values
            ]


def _key(job: GameJob | ProbeJob) -> int:
    return derive_seed(job.seed, _players_key(job.players))


@functools.lru_cache(maxsize=256)
def _players_key(players: tuple[Player, ...]) -> int:
    return derive_seed(json.dumps([player.fingerprint() for player in players]))
