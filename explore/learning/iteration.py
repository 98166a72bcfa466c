"""The loop of `explore train`: a learner's iterations, each rated on a ladder."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

from explore.arena.arena import Arena, Pairing
from explore.arena.match import endings, play_match, summary
from explore.learning.recipe import RecipePlan
from explore.rating.elo import Rating
from explore.rating.ladder import Ladder
from explore.search.player import Player
from explore.workers.settings import SprtSettings

Result = dict[str, Any]


class Learner(Protocol):
    def iterate(self, number: int, title: str) -> Result:
        """Called for 1, 2, 3 and so on. What an earlier start of the run did is not done again."""

    def player(self, number: int) -> Player:
        """The student after that iteration."""

    def export(self, number: int) -> dict[str, Path]:
        """Write the files that users take away, by their keys in the result."""


class Iterations:
    def __init__(self, plan: RecipePlan, arena: Arena, learner: Learner) -> None:
        self._plan, self._arena, self._journal, self._learner = plan, arena, arena.journal, learner

    def run(self, count: int, on_iteration: Callable[[Result], None]) -> Result:
        recipe, ladder, rows = self._plan.recipe, Ladder(), []
        for number in range(1, count + 1):
            title = f"Iteration {number} of {count}"
            row: Result = {"iteration": number} | self._learner.iterate(number, title)
            if recipe.rating.games:
                match = self._match(f"rating-{number}", number, ladder.anchor, f"{title}: rating")
                rating = Rating(*(match[key] for key in ("elo", "elo_low", "elo_high", "los")))
                row |= {"rating": match | {"against": ladder.anchor}} | ladder.add(number, rating)
            row["seconds"] = self._journal.remember(
                f"ended/{number}", lambda: self._journal.seconds
            )
            rows.append(row)
            on_iteration(row)
        final = self._match(f"final-{count}", count, 0, "Final rating")
        parts = [row[key] for row in rows for key in ("selfplay", "rating") if key in row]
        totals = {key: sum(part[key] for part in [*parts, final]) for key in ("games", "plies")}
        matches = [final, *(row["rating"] for row in rows if "rating" in row)]
        tallies = (self._journal.tally(x["match"], range(x["games"] // 2)) for x in matches)
        return {"iterations": rows, "final": final} | totals | endings(*tallies)

    def _match(self, label: str, number: int, against: int, title: str) -> Result:
        """Every iteration is rated on the same openings, and the last once more on others."""
        sizes, journal = self._plan.recipe.rating, self._journal
        final = label.startswith("final")
        pairs, first = (
            (sizes.final_games // 2, sizes.games // 2) if final else (sizes.games // 2, 0)
        )
        look = journal.look(number) if final else 1

        def play() -> Result:
            pairing = Pairing(label, self._player(number), self._player(against), first)
            tally = play_match(self._arena, pairing, pairs, SprtSettings(), title).tally
            return {"match": label, "verdict": tally.verdict(look)} | summary(tally, look)

        match = journal.remember(label, play, lambda _: journal.holds(label, pairs))
        return summary(journal.tally(label, range(pairs)), look) | match

    def _player(self, number: int) -> Player:
        if number == 0 and self._plan.opponent:
            return self._plan.opponent
        name = f"iteration {number}" if number else "its start"
        return replace(self._learner.player(number), name=name)
