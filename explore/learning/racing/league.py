"""Trained networks that meet each other, and are rated in one Bradley-Terry pool."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from explore.arena.arena import Arena, Pairing
from explore.arena.schedule import Schedule
from explore.rating.bradley_terry import Standings
from explore.rating.elo import moments
from explore.rating.score import Score, Totals
from explore.rating.tally import Tally
from explore.search.player import Player


class Meeting(NamedTuple):
    pairing: Pairing
    pairs: range


class _OneAfterAnother(Schedule):
    """A batch is for one network, so few networks at a time make full batches."""

    def missing(self) -> Iterator[tuple[Pairing, int]]:
        for pairing, pairs in self.pairs.items():
            for pair in pairs:
                if not self.arena.journal.result(pairing.label, pair):
                    yield pairing, pair


class League:
    """Players go by their names."""

    def __init__(self, arena: Arena) -> None:
        self._arena = arena
        self.meetings: list[Meeting] = []

    def play(self, meetings: Sequence[Meeting], title: str) -> None:
        self.meetings += meetings
        schedule = _OneAfterAnother(self._arena, dict(meetings))
        if next(schedule.missing(), None):
            schedule.play(title)

    def standings(self) -> Standings:
        players: list[Player] = [x for m, _ in self.meetings for x in (m.a, m.b)]
        places = {name: n for n, name in enumerate(dict.fromkeys(x.name for x in players))}
        points = np.zeros((len(places), len(places)))
        for pairing, pairs in self.meetings:
            counts = self._arena.tally(pairing, pairs.stop, pairs.start).all.evidence
            games, score = 2 * sum(counts), moments(counts)[0]
            a, b = places[pairing.a.name], places[pairing.b.name]
            points[a, b] += games * score
            points[b, a] += games * (1 - score)
        return Standings([*places], points)

    def tally(self, label: str) -> Tally:
        """Meetings may share a label, and then its pairs too."""
        own = [meeting for meeting in self.meetings if meeting.pairing.label == label]
        return self._arena.tally(own[0].pairing, max(pairs.stop for _, pairs in own))

    def scores(self) -> list[Score]:
        return [Score.of(label, self.tally(label)) for label in self._labels()]

    def totals(self) -> Totals:
        return Totals.of(*map(self.tally, self._labels()))

    def _labels(self) -> list[str]:
        return list(dict.fromkeys(pairing.label for pairing, _ in self.meetings))
