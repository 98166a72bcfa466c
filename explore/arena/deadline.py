"""A limit on a run's time, and matches that fit into it."""

import re
import time
from collections.abc import Callable

from explore.arena.arena import Arena
from explore.rating.tally import Tally

UNITS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
REPORT_SECONDS = 3.0
FIRST_SHARE = 0.45  # of the time, played before the estimate gives way to a measurement


def parse_duration(text: str) -> float:
    """Raises ValueError."""
    text = re.sub(r"\s", "", text.lower())
    if not re.fullmatch(r"([0-9]{1,9}(\.[0-9]+)?[dhms])+", text):
        raise ValueError("give a time with its unit, such as 90s, 20m, 8h or 1h30m.")
    return sum(float(x) * UNITS[unit] for x, unit in re.findall(r"([0-9.]+)([dhms])", text))


def duration_text(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return (
        f"{minutes} min" if minutes >= 20 else f"{minutes} min {rest} s" if minutes else f"{rest} s"
    )


class Deadline:
    """It counts the time of the run's earlier starts too."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self._started = seconds, time.monotonic()
        self.name = f"within {seconds:g} s"
        self.note = f"fitted/{self.name}"  # under which the journal keeps the size that fitted

    def count_earlier(self, seconds: float) -> None:
        self._started -= seconds

    def left(self) -> float:
        """For play: a little is kept for the report."""
        return 0.995 * self.seconds - REPORT_SECONDS - (time.monotonic() - self._started)

    def fill(
        self, arena: Arena, label: str, most: int, pace: float, play_to: Callable[[int], Tally]
    ) -> Tally:
        """Play a match in stages, up to `most` pairs. `pace` is a guess at a pair's seconds."""
        pairs, share = 0, FIRST_SHARE
        while pairs < most and arena.journal.result(label, pairs):
            pairs += 1
        tail = arena.tail_games // 2
        tally = play_to(pairs)
        while tally.pairs == pairs < most:  # an SPRT may stop short
            more = min(most - pairs, int(share * self.left() / pace) - tail)
            if more < max(1, pairs // 40) and pairs:
                break
            started, more = time.monotonic(), max(more, min(most - pairs, tail))
            tally = play_to(pairs := pairs + more)
            pace, share = (time.monotonic() - started) / (more + tail), 0.97
        return tally
