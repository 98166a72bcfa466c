"""Plays one pairing to its length or to an SPRT decision, and sums it up."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from explore.arena.arena import Arena, Pairing
from explore.rating import sprt
from explore.rating.looks import alpha_at
from explore.rating.tally import Tally
from explore.records.games import Record, half_points
from explore.workers.settings import SprtSettings

OUTCOMES = ("losses", "draws", "wins")
FIRST_SPRT_PAIRS = 32


class Standing:
    """Reads pairs in index order. In the order that they end, short games would come first."""

    def __init__(self, arena: Arena, pairing: Pairing, pairs: int, test: SprtSettings) -> None:
        self._journal, self._label, self._pairs, self._test = (
            arena.journal,
            pairing.label,
            pairs,
            test,
        )
        self.tally = Tally(pairing.deterministic)
        self.llr: float | None = None
        self.decision: str | None = None

    @property
    def over(self) -> bool:
        return self.tally.pairs == self._pairs or self.decision in ("h0", "h1")

    def catch_up(self) -> None:
        test = self._test
        while not self.over and (result := self._journal.result(self._label, self.tally.pairs)):
            self.tally.add(result)
            if test.elo0 is not None and test.elo1 is not None:
                self.llr, self.decision = sprt.judge(
                    self.tally, test.elo0, test.elo1, test.alpha, test.beta
                )


def play_match(
    arena: Arena, pairing: Pairing, pairs: int, test: SprtSettings, title: str
) -> Standing:
    standing = Standing(arena, pairing, pairs, test)
    standing.catch_up()
    ended = arena.tally(pairing, pairs)
    arena.observer.stage(title, 2 * pairs, 2 * ended.pairs)
    lower, upper = sprt.bounds(test.alpha, test.beta)
    while not standing.over:
        first, stage = standing.tally.pairs, arena.stage_pairs
        if test.elo0 is not None:
            # The test waits for the longest early game, and every game beside it slows it down.
            stage = min(stage, max(FIRST_SPRT_PAIRS, arena.pool.slots // 8, first))
        for result in arena.play([pairing], range(first, min(pairs, first + stage))):
            ended.add(result)
            standing.catch_up()
            text = f"+{ended.wins} ={ended.draws} -{ended.losses}"
            if standing.llr is not None:
                text += f"  LLR {standing.llr:+.2f} ({lower:+.2f}, {upper:+.2f})"
            arena.observer.advance(2, text)
            if standing.over:
                break
    return standing


def summary(tally: Tally, look: int = 1) -> dict[str, Any]:
    return asdict(tally.rating(look)) | {
        "games": 2 * tally.pairs,
        "plies": tally.plies,
        "wins": tally.wins,
        "draws": tally.draws,
        "losses": tally.losses,
        "pentanomial": tally.all.pentanomial,
        "distinct_pairs": tally.all.distinct_pairs,
        **endings(tally),
        **confidence(look),
    }


def confidence(look: int) -> dict[str, Any]:
    return {"looks": look, "confidence": 1 - alpha_at(look)}


def endings(*tallies: Tally) -> dict[str, Any]:
    """The games that play did not decide."""
    forfeits = {side: sum(tally.forfeits[side] for tally in tallies) for side in "ab"}
    return {
        "forfeits": sum(forfeits.values()),
        "forfeits_by_player": forfeits,
        "drawn_by_limit": sum(tally.drawn_by_limit for tally in tallies),
    }


def breakdown(records: Iterable[Record]) -> dict[str, Any]:
    """Player `a`'s results by colour and reason, and how often resigning was a mistake."""
    colours: Counter[tuple[str, str]] = Counter()
    reasons: Counter[tuple[str, str]] = Counter()
    checked = false = 0
    for record in records:
        outcome = OUTCOMES[half_points(record)]
        colours["black" if record["black"] == "a" else "white", outcome] += 1
        reasons[record["reason"], outcome] += 1
        if "would_resign" in record:
            checked += 1
            false += record["result"] in ("draw", record["would_resign"])

    def table(counts: Counter[tuple[str, str]]) -> dict[str, dict[str, int]]:
        rows = sorted({row for row, _ in counts})
        return {row: {outcome: counts[row, outcome] for outcome in OUTCOMES[::-1]} for row in rows}

    rate = false / checked if checked else None
    return {
        "by_colour": table(colours),
        "by_reason": table(reasons),
        "resignation": {"checked": checked, "false": false, "false_rate": rate},
    }


def elo_history(
    arena: Arena, pairing: Pairing, pairs: int, points: int = 100
) -> list[dict[str, Any]]:
    """The rating after evenly spaced numbers of games, the last included."""
    marks = {-(-pairs * step // points) for step in range(1, points + 1)}
    tally, history, look = Tally(pairing.deterministic), [], arena.journal.look(2 * pairs)
    results = (arena.journal.result(pairing.label, pair) for pair in range(pairs))
    for result in filter(None, results):
        tally.add(result)
        if tally.pairs in marks:
            history.append({"games": 2 * tally.pairs} | asdict(tally.rating(look)))
    return history
