"""The `time_limit` key."""

from explore.arena.deadline import Deadline, parse_duration
from explore.config import schema
from explore.config.entries import COMMAND_LINE
from explore.config.runs import Keys
from explore.fields import Rule

SHORTEST_SECONDS = 10
_MEANING = "Play as much as fits in this time, such as `20m` or `8h`"
TIME_LIMIT_KEYS = {"time_limit": schema.Key(str, True, None, Rule(_MEANING))}


def deadline_of(keys: Keys) -> Deadline | None:
    """Its clock starts now."""
    if not (text := keys.values.get("time_limit")):
        return None
    try:
        seconds = parse_duration(text)
    except ValueError as error:
        raise keys.entries["time_limit"].error(str(error)) from None
    if seconds < SHORTEST_SECONDS:
        raise keys.entries["time_limit"].error(f"it must be {SHORTEST_SECONDS}s or more.")
    return Deadline(seconds)


def most_within_limit(keys: Keys, key: str, highest: int) -> None:
    """With a time limit, a size still holds only if it is typed on the command line."""
    typed = key in keys.entries and keys.entries[key].origin == COMMAND_LINE
    if keys.values.get("time_limit") and not typed:
        keys.values[key] = highest
