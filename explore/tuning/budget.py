"""What a sweep costs, and how many trials and confirming games fit into a time limit."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from explore.arena import variety
from explore.arena.arena import Arena, Pairing
from explore.arena.deadline import duration_text
from explore.arena.match import play_match
from explore.errors import InputError
from explore.rating.tally import Tally
from explore.search.player import Player
from explore.tuning.confirmation import PROBES_FACTOR
from explore.tuning.plan import WAVE, SweepPlan

CONFIRM_SHARE = 0.3  # of the time that is left for games
FEWEST_CONFIRM_GAMES = 32
VARIETY_CHECKS = 2  # of the choice, as a rule


class Costs(NamedTuple):
    """In moves."""

    trial_players: list[Player]
    confirm_players: list[Player]
    setup: float
    trial: float
    confirmation: float  # whatever its games
    confirm_game: float  # 0 if their number is fixed


def costs_of_play(plan: SweepPlan, arena: Arena, with_variety: bool) -> Costs:
    sweep, samples, plies = plan.sweep, plan.samples()[2 : 2 + WAVE], arena.typical_plies
    large = plan.confirming
    confirming = samples if large is plan else [large.samples()[2], large.baseline]
    early, probes = min(sweep.variety_plies, plies), sweep.probes * with_variety
    tail = arena.tail_games * plies
    each_wave = tail + 2 * probes * len(variety.alike(samples))
    setup = variety.games_for(probes) * early + 2 * probes * (2 + VARIETY_CHECKS)
    profiles = (
        tail
        + variety.games_for(PROBES_FACTOR * probes) * early
        + variety.games_for(probes // 2) * plies
        + 2 * (PROBES_FACTOR + 0.5) * probes * len(variety.alike(confirming))
        + 2 * variety.SELF_PLAY_GAMES * early * with_variety
    )
    return Costs(
        samples, confirming, setup, sweep.games * plies + each_wave / WAVE, profiles, plies
    )


class Budget:
    """Turns costs into seconds, by the players' pace."""

    def __init__(self, plan: SweepPlan, arena: Arena, costs: Costs) -> None:
        self._plan, self._arena, self._costs, self.deadline = plan, arena, costs, plan.deadline
        self._pace = self._confirm_pace = 0.0

    def workload(self, trials: int) -> list[tuple[list[Player], float]]:
        """Players, and the moves that they make."""
        costs = self._costs
        confirming = costs.confirmation + self._plan.sweep.confirm_games * costs.confirm_game
        in_trials = costs.setup + trials * costs.trial
        return [(costs.trial_players, in_trials), (costs.confirm_players, confirming)]

    def start(self) -> None:
        """Raises InputError if not even the smallest sweep fits."""
        if self.deadline:
            self._pace = self._arena.seconds_a_move(self._costs.trial_players)
            self._confirm_pace = self._arena.seconds_a_move(self._costs.confirm_players)
            least = self._pace * self.workload(2)[0][1] + self._confirming_seconds(0)
            if least > self.deadline.seconds:
                raise InputError(
                    f"time_limit: this sweep needs {duration_text(least)} or more here. "
                    "Raise it, or lower games, probes or the simulations."
                )

    def waves(self, most: int) -> Iterator[tuple[int, int]]:
        """Each one's first trial and its end. One is played before the next is asked for."""
        journal, deadline, first = self._arena.journal, self.deadline, 0
        noted = deadline and journal.notes.get(deadline.note)
        stored = max(journal.finished_sizes, default=0)
        while first < (noted or most):
            count = min(WAVE, (noted or most) - first)
            if deadline and not noted:
                reserve = self._confirming_seconds(CONFIRM_SHARE * deadline.seconds)
                fitting = round((deadline.left() - reserve) / (self._pace * self._costs.trial))
                count = min(count, max(fitting, stored - first, 0 if first else 2))
            if count <= 0:
                break
            is_new, started = not journal.result(f"trial-{first}", 0), time.monotonic()
            yield first, (first := first + count)
            if is_new and deadline and not noted:
                pace = (time.monotonic() - started) / (count * self._costs.trial)
                self._pace, self._confirm_pace = pace, self._confirm_pace * pace / self._pace
            if count < WAVE:
                break
        if deadline:
            journal.note(deadline.note, first)

    def confirm_games(self) -> int:
        """With a time limit, the most that could fit."""
        if not self.deadline:
            return self._plan.sweep.confirm_games
        pairs = self.deadline.left() / (2 * self._costs.confirm_game * self._confirm_pace)
        return max(FEWEST_CONFIRM_GAMES, 2 * round(1.5 * pairs))

    def play_confirmation(self, pairs: int, pairing: Pairing) -> Tally:
        arena, journal = self._arena, self._arena.journal

        def play_to(end: int) -> Tally:
            return play_match(arena, pairing, end, "Confirmation")

        if not self.deadline:
            return play_to(pairs)
        name, pace = f"fitted/{pairing.label}", 2 * self._costs.confirm_game * self._confirm_pace
        if name not in journal.notes:
            journal.note(name, self.deadline.fill(arena, pairing.label, pairs, pace, play_to).pairs)
        return play_to(journal.notes[name])

    def _confirming_seconds(self, wanted: float) -> float:
        costs, pace = self._costs, self._confirm_pace
        least = pace * (costs.confirmation + FEWEST_CONFIRM_GAMES * costs.confirm_game)
        return max(least, wanted + pace * costs.confirmation / 2) if costs.confirm_game else least
