"""Plays one pairing to its length, or to an SPRT decision."""

from collections.abc import Iterable
from dataclasses import dataclass

from explore.arena.arena import Arena, Pairing, PlayedPair
from explore.arena.schedule import Schedule, Stage
from explore.fields import setting
from explore.rating import sprt
from explore.rating.tally import Tally

FIRST_SPRT_PAIRS = 32


@dataclass(frozen=True)
class SprtSettings:
    elo0: float | None = setting(
        None, "Stop early: H0 says that A is stronger by this Elo", -1000, 1000
    )
    elo1: float | None = setting(None, "H1 says that A is stronger by this Elo", -1000, 1000)
    alpha: float = setting(0.05, "Chance of accepting H1 when H0 is true", 1e-6, 0.4)
    beta: float = setting(0.05, "Chance of accepting H0 when H1 is true", 1e-6, 0.4)
    elo_model: str = setting(
        "logistic", "The unit of `sprt.elo0` and `sprt.elo1`", choices=sprt.ELO_MODELS
    )


NO_SPRT = SprtSettings()


class MatchSchedule(Schedule):
    """`tally` takes pairs in index order. In the order that they end, short games come first."""

    def __init__(
        self, arena: Arena, pairing: Pairing, pairs: int, test: SprtSettings = NO_SPRT
    ) -> None:
        super().__init__(arena, {pairing: pairs})
        self._pairing, self._test = pairing, test
        self.tally, self._ended = Tally(pairing.deterministic), arena.tally(pairing, pairs)
        self.llr: float | None = None
        self.decision: str | None = None
        self._catch_up()

    def stages(self) -> Iterable[Stage]:
        return () if self.over else super().stages()

    def stage_pairs(self) -> int:
        # A test waits for the longest early game, and every game beside it slows it down.
        for_test = max(FIRST_SPRT_PAIRS, self.arena.pool.slots // 8, self.tally.pairs)
        most = super().stage_pairs()
        return most if self._test.elo0 is None else min(most, for_test)

    def take(self, played: PlayedPair) -> str:
        self._ended.add(played.result)
        self._catch_up()
        text = f"+{self._ended.wins} ={self._ended.draws} -{self._ended.losses}"
        lower, upper = sprt.bounds(self._test.alpha, self._test.beta)
        return (
            text
            if self.llr is None
            else f"{text}  LLR {self.llr:+.2f} ({lower:+.2f}, {upper:+.2f})"
        )

    def _catch_up(self) -> None:
        test, tally, journal = self._test, self.tally, self.arena.journal
        while tally.pairs in self.pairs[self._pairing] and not self.over:
            if not (result := journal.result(self._pairing.label, tally.pairs)):
                return
            tally.add(result)
            if test.elo0 is not None and test.elo1 is not None:
                self.llr, self.decision = sprt.judge(
                    tally, test.elo0, test.elo1, test.alpha, test.beta, test.elo_model
                )
                self.over = self.decision != "undecided"


def play_match(arena: Arena, pairing: Pairing, pairs: int, title: str) -> Tally:
    (schedule := MatchSchedule(arena, pairing, pairs)).play(title)
    return schedule.tally
