"""Plays the best setting found on openings and seeds that took no part in the choice."""

import functools
import json
from collections.abc import Sequence
from dataclasses import dataclass

from explore.arena import variety
from explore.arena.arena import Arena
from explore.results import as_dict
from explore.search.player import Player
from explore.seeds import derive_seed
from explore.tuning.plan import SweepPlan
from explore.tuning.results import Profile
from explore.tuning.surrogate.space import Params

PROBES_FACTOR = 2
UNMEASURED = Profile(None, None, None, None)


@dataclass(frozen=True)
class Booking:
    """One confirmation, as the journal notes it before any of its games."""

    number: int
    params: Params
    trials: int
    games: int
    look: int
    conditions: int = 0  # a hash of the baseline as it plays here, if `confirm.` keys change it
    limit: str = ""  # with a time limit, `games` is the most that it may play

    @property
    def label(self) -> str:
        return f"confirmation-{self.number}"


def bookings(arena: Arena) -> list[Booking]:
    """The first release noted only a number and the params."""
    journal, found = arena.journal, []
    for name, noted in journal.notes.items():
        if name.startswith("confirmation/"):
            trials = int(name.split("/")[1])
            games = journal.identity["sweep"]["confirm_games"]
            found.append(
                Booking(**{"trials": trials, "games": games, "look": journal.look(trials)} | noted)
            )
    return found


def book(
    arena: Arena, plan: SweepPlan, trials: int, params: Params, games: int, limit: str
) -> Booking:
    """An earlier one that answers the same question with enough games, or else a new one."""
    changed = plan.confirming.baseline.fingerprint()
    conditions = 0 if changed == plan.baseline.fingerprint() else derive_seed(json.dumps(changed))
    earlier = bookings(arena)
    alike = [x for x in earlier if x.conditions == conditions]
    answers = [x for x in alike if (x.trials, x.limit) == (trials, limit)]
    if answers := [x for x in answers if limit or x.games >= games]:
        return answers[-1]
    number = max([arena.journal.look(trials) - 1, *(x.number + 1 for x in earlier)])
    look = 1 + len(alike)
    booking = Booking(number, params, trials, games, look, conditions, limit)
    arena.journal.forget([booking.label])
    arena.journal.note(f"confirmation/{trials}/{number}", as_dict(booking))
    return booking


class Confirmation:
    """Openings go in order to the trials, to their probes, then to each confirmation."""

    def __init__(self, arena: Arena, plan: SweepPlan, booking: Booking) -> None:
        self._arena, self._plan, self._booking = arena, plan.confirming, booking
        sweep, pairs = plan.sweep, booking.games // 2
        self._counts = PROBES_FACTOR * sweep.probes, sweep.probes // 2
        block = pairs + sum(map(variety.games_for, self._counts))
        self.first_opening = (
            sweep.games // 2 + variety.games_for(sweep.probes) + booking.number * block
        )

    def profiles(self, measure: bool) -> tuple[Profile, Profile]:
        """Of the best setting and the baseline. Unless they are wanted, only if they are noted."""
        label, journal, plan = self._booking.label, self._arena.journal, self._plan
        players = {
            f"profile/{label}": plan.candidate("recommended", self._booking.params),
            f"profile/{label}/baseline": plan.baseline,
        }
        if measure and not players.keys() <= journal.notes.keys():
            self._arena.observer.stage("Measuring variety on new positions")
            for name, profile in zip(players, self._measured([*players.values()]), strict=True):
                journal.note(name, as_dict(profile))
        found, baseline = (
            Profile(**journal.notes[x]) if x in journal.notes else UNMEASURED for x in players
        )
        return found, baseline

    def _measured(self, players: Sequence[Player]) -> list[Profile]:
        arena, label, plies = self._arena, self._booking.label, self._plan.sweep.variety_plies
        draw = functools.partial(variety.draw_probes, arena, self._plan.baseline)
        first, (count, half) = self.first_opening + self._booking.games // 2, self._counts
        early = draw(f"{label}/probes", first, count, plies)
        whole = draw(
            f"{label}/phases", first + variety.games_for(count), half, self._plan.run.max_plies
        )
        profiles = []
        chances = variety.measure(arena, players, early), variety.measure(arena, players, whole)
        for player, in_early, in_whole in zip(players, *chances, strict=True):
            mean, phases = variety.mean(in_early, early), variety.by_phase(in_whole, whole)
            by_phase = {phase: as_dict(value) for phase, value in phases.items()}
            unique = variety.unique_share(arena, player, label, plies)
            profiles.append(Profile(mean.mean, mean.error, by_phase, unique))
        return profiles
