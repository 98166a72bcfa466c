"""A race's outcome in words, for `race` and for the `learning` goal alike."""

from explore.learning.racing.race import OTHER, START, Outcome
from explore.rating.score import Score
from explore.rating.seeds import Speedup
from explore.reporting.wording import (
    Table,
    bounds,
    counted,
    elo_with_interval,
    interval_name,
    signed,
)


def speedup_sentence(outcome: Outcome, a: str, b: str) -> str:
    found, level = outcome.speedups, interval_name(outcome.rating)
    if found == Speedup(None, None, None):
        return "These runs do not give the speed-up."
    low, high = (x and f"{x:.2g}×" for x in (found.speedup_low, found.speedup_high))
    ends = f"{low} to {high}" if low and high else f"at least {low}" if low else f"at most {high}"
    if found.speedup is None:
        return f"The speed-up of {a} over {b} is {ends}."
    ends = f"{level}: {ends}" if low or high else "not precise enough for an interval"
    return f"By compute, {a} learns {found.speedup:.2g}× as fast as {b} ({ends})."


def details(outcome: Outcome) -> list[str]:
    seconds, luck = outcome.cpu_seconds, round(outcome.luck)
    effect = f"changes one run's Elo by about {luck}" if luck else "is too small to see here"
    lines = [
        f"Each side trained {counted(outcome.seeds, 'run')} of {outcome.compute:,.0f} compute. "
        f"A run took {seconds['a']:,.0f} CPU seconds for A, and {seconds['b']:,.0f} for B. "
        f"The luck of training {effect}."
    ]
    if outcome.over_start:
        a, b = map(elo_with_interval, outcome.over_start.values())
        lines.append(f"Against the start, A's networks are at {a}, and B's at {b}.")
        verdicts = {rating.verdict for rating in outcome.over_start.values()}
        if "worse" in verdicts and "better" not in verdicts:
            lines.append(
                "Neither recipe clearly improves the start, so the winner may only do less harm. "
                "Try more games, or a lower train.learning_rate."
            )
    return lines


def by_length(outcome: Outcome) -> Table:
    """Elo is above the mean of B's whole runs."""
    rows = [["Side", "Compute", "CPU seconds", "Mean Elo", "By seed"]]
    for side, share in dict.fromkeys((run.side, run.share) for run in outcome.runs):
        runs = [run for run in outcome.runs if (run.side, run.share) == (side, share)]
        seconds, elo = sum(x.cpu_seconds for x in runs), sum(x.elo for x in runs)
        length = "1" if share == 1 else f"1/{1 / share:.0f}"
        means = f"{seconds / len(runs):,.0f}", signed(elo / len(runs))
        rows.append([side.upper(), length, *means, " ".join(signed(x.elo) for x in runs)])
    return rows


def by_match(scores: list[Score]) -> Table:
    """The rating games so far. Elo is for the side that is named first."""
    rows = [
        [_sides_of(x.match), f"{x.totals.games:,}", signed(x.rating.elo), bounds(x.rating)]
        for x in scores
    ]
    return [["Networks", "Games", "Elo", "Interval"], *rows]


def _sides_of(match: str) -> str:
    """Who plays in a match of `Race._meetings`."""
    whole = {"a-b": "A vs B", "links": "A vs B, across seeds", START: "B vs the start"}
    if match in whole:
        return whole[match]
    side, _, number, *own = match.split("-")
    halvings = int(number)
    opponent = _shortened(side, halvings - 1) if own else OTHER[side].upper()
    return f"{_shortened(side, halvings)} vs {opponent}"


def _shortened(side: str, halvings: int) -> str:
    return side.upper() + f" (1/{2**halvings} compute)" * bool(halvings)
