"""The loop of `explore train`: a learner's iterations, each rated on a ladder."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from explore.arena.arena import Arena, Pairing
from explore.arena.match import play_match
from explore.learning.learners.base import Learner
from explore.learning.recipe import RecipePlan
from explore.rating.elo import Rating
from explore.rating.ladder import Ladder
from explore.rating.score import Score, Totals
from explore.rating.tally import Tally
from explore.results import Inline
from explore.search.player import Player


@dataclass(frozen=True)
class Rung:
    against: int  # the iteration that it met
    score: Inline[Score]


@dataclass(frozen=True)
class Iteration:
    iteration: int
    seconds: float
    on_ladder: Inline[Rating | None]
    rating: Rung | None = None
    # What the learner noted in the journal:
    selfplay: dict[str, Any] | None = None
    training: dict[str, Any] | None = None
    pieces: dict[str, float] | None = None


class Iterations:
    """Every iteration is rated on the same openings, and the last once more on others."""

    def __init__(self, plan: RecipePlan, arena: Arena, learner: Learner) -> None:
        self._plan, self._arena, self._journal, self._learner = plan, arena, arena.journal, learner
        self._pairs = plan.recipe.rating.games // 2
        self._tallies: list[Tally] = []
        self.rows: list[Iteration] = []

    def run(self, count: int) -> Iterator[Iteration]:
        ladder, journal = Ladder(), self._journal
        for number in range(1, count + 1):
            title, rung, on_ladder = f"Iteration {number} of {count}", None, None
            figures = self._learner.iterate(number, title)
            if self._pairs:
                label, anchor = f"rating-{number}", ladder.anchor
                tally = self._match(label, number, anchor, range(self._pairs), f"{title}: rating")
                rung = Rung(anchor, Score.of(label, tally))
                on_ladder = ladder.add(number, tally.rating())
            seconds = journal.remember(f"ended/{number}", lambda: journal.seconds)
            self.rows.append(Iteration(number, seconds, on_ladder, rung, **figures))
            yield self.rows[-1]

    def final_score(self) -> Score:
        last, pairs = len(self.rows), self._plan.recipe.rating.final_games // 2
        openings = range(self._pairs, self._pairs + pairs)
        tally = self._match(f"final-{last}", last, 0, openings, "Final rating")
        return Score.of(f"final-{last}", tally, self._journal.look(last))

    def totals(self) -> Totals:
        """With the games of self-play."""
        rated, played = Totals.of(*self._tallies), [x.selfplay for x in self.rows if x.selfplay]
        games, plies = (sum(counts[key] for counts in played) for key in ("games", "plies"))
        return replace(rated, games=rated.games + games, plies=rated.plies + plies)

    def _match(self, label: str, number: int, against: int, openings: range, title: str) -> Tally:
        pairs, student = len(openings), self._plan.learning.student
        if not self._journal.holds(label, pairs):  # else their networks need not be read
            pairing = Pairing(label, self._player(number), self._player(against), openings.start)
            play_match(self._arena, pairing, pairs, title)
        other = student if against else self._plan.opponent or student
        self._tallies.append(self._arena.tally(Pairing(label, student, other), pairs))
        return self._tallies[-1]

    def _player(self, number: int) -> Player:
        if number == 0 and self._plan.opponent:
            return self._plan.opponent
        name = f"iteration {number}" if number else "its start"
        return replace(self._learner.player(number), name=name)
