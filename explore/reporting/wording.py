"""Numbers and scores in words, for the terminal and the pages alike."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from explore.rating.elo import Rating
from explore.rating.score import Score, Totals

Table = Sequence[Sequence[str]]  # a heading, then its rows
NOTABLE_DRAWS = 0.05


def signed(elo: float) -> str:
    return f"{round(elo):+d}" if round(elo) else "0"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def value_text(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(value)
    return "off" if value is None else f"{value:g}" if isinstance(value, float) else str(value)


def interval_name(rating: Rating) -> str:
    """With two digits of what its level lacks to 100%."""
    return f"{100 - float(f'{100 - 100 * rating.confidence:.2g}'):.12g}% interval"


def bounds(rating: Rating) -> str:
    low, high = rating.elo_low, rating.elo_high
    if low is None:
        return "unknown" if high is None else f"at most {signed(high)}"
    return f"at least {signed(low)}" if high is None else f"{signed(low)} to {signed(high)}"


def elo_with_interval(rating: Rating) -> str:
    if math.isnan(rating.elo):
        return "failed"
    missing = [rating.elo_low, rating.elo_high].count(None)
    if missing == 2:
        return f"{signed(rating.elo)} Elo (too few games for an interval)"
    return f"{signed(rating.elo)} Elo ({interval_name(rating)}{':' * missing} {bounds(rating)})"


def comparison(a: str, b: str, score: Score) -> str:
    unsure = "These games do not show yet"
    if score.rests_on_forfeits:
        unsure = "Too many games were forfeited to show"
    opening = {
        "better": f"{a} is stronger than {b}",
        "worse": f"{a} is weaker than {b}",
        "no_difference": f"{unsure} whether {a} is stronger than {b}",
    }[score.verdict]
    return f"{opening}: {elo_with_interval(score.rating)}.{limit_drew(score.totals)}"


def limit_drew(totals: Totals) -> str:
    """A sentence for the verdict itself, if the limit drew most games."""
    drawn, games = totals.drawn_by_limit, totals.games
    sentence = f" {drawn:,} of the {games:,} games were drawn at the move limit."
    return f"{sentence} The result means little. Raise max_plies." if 2 * drawn > games else ""


def caveats(totals: Totals, looks: int, names: Mapping[str, str]) -> list[str]:
    """What else a reader must know of these games. `names` go with `forfeits_by_player`."""
    lines = [
        f"{names.get(player, player)} lost {counted(count, 'game')} by forfeit."
        for player, count in totals.forfeits_by_player.items()
        if count
    ]
    if lines:
        lines.append("A verdict must be the same with and without the pairs that had a forfeit.")
    if totals.drawn_by_limit >= NOTABLE_DRAWS * totals.games > 0 and not limit_drew(totals):
        lines.append(f"Games drawn at the move limit, max_plies: {totals.drawn_by_limit:,}.")
    if looks > 1:
        lines.append(
            f"This is result {looks} of a run that was extended. Each result is a new chance to "
            "be wrong, so its interval is wider."
        )
    return lines
