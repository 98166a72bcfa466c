"""One match of a run that has several: its own page and records, and its row in MLflow."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from explore.arena.arena import Arena
from explore.rating.score import Score
from explore.records import files
from explore.records.games import Record
from explore.reporting import pages, wording
from explore.reporting.report import Report
from explore.search.player import Player

MATCHES_FOLDER = "matches"


@dataclass(frozen=True)
class InnerMatch:
    arena: Arena
    name: str
    players: Sequence[Player]
    score: Score
    swept: Mapping[str, Any]
    conditions: Sequence[str]
    first_game: int  # its number among all the run's games

    @property
    def title(self) -> str:
        values = ", ".join(f"{key}={wording.value_text(x)}" for key, x in self.swept.items())
        return f"{self.name}: {values}" if values else self.name

    def sentences(self) -> list[str]:
        score, (a, b) = self.score, (player.name for player in self.players)
        if score.failed:
            return [f"{a} failed in training.", self.title]
        return [
            f"{a} is at {wording.elo_with_interval(score.rating)} against {b}.",
            *[self.title] * bool(self.swept),
            f"It won {score.wins}, drew {score.draws} and lost {score.losses} of its "
            f"{score.totals.games:,} games.",
            *wording.caveats(score.totals, score.looks, {"a": a, "b": b}),
            *self.conditions,
        ]

    def write_files(self) -> list[Path]:
        folder = self.arena.journal.folder / MATCHES_FOLDER / self.score.match
        folder.mkdir(parents=True, exist_ok=True)
        first, *rest = self.sentences()
        report = Report(self.title, first, rest, self._games, {})
        page = pages.render("games", None, report, [f"Part of {self.arena.journal.folder.name}"])
        return [
            files.write_text(folder / "report.html", [page]),
            files.write_records(folder, self._games()),
        ]

    def _games(self) -> Iterator[Record]:
        records = self.arena.journal.games(self.score.match, self.score.pairs)
        for number, record in enumerate(records, self.first_game):
            yield {"number": number, "match": self.score.match} | record
