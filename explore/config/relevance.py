"""Which keys a player reads, given its other settings."""

from typing import NamedTuple

from explore.config.schema import keys_of
from explore.fields import Need, Rule
from explore.search.player import Player

_CHECKPOINT = Need(lambda p: p.network.form == "checkpoint", "the network's file records its own")
_IMPORTED = Need(lambda p: p.selfplay_command, "it is not set", ("selfplay_command",))
_RULES = {name: key.rule for name, key in keys_of(Player).items()} | {
    "activation": Rule("", group="network", needs=(_CHECKPOINT,)),
    "network": Rule(""),
    "selfplay_command": Rule("", group="network", needs=(_IMPORTED,)),
    "weights": Rule("", group="alphabeta"),
}
_SECTIONS = {key.partition(".")[0] for key in _RULES}  # a sweep asks about other keys too
# A whole preset may be one that turns its section off.
_ALWAYS_READ = ("search.algorithm", "search", "noise", "temperature")


class Ignored(NamedTuple):
    because: str
    switches: tuple[str, ...] = ()  # as in `Need`


def ignored(key: str, player: Player) -> Ignored | None:
    section = key.partition(".")[0]
    if key in _ALWAYS_READ or section not in _SECTIONS:
        return None
    rule = _RULES.get(key, Rule(""))
    if (rule.group or section) not in player.algorithm.reads:
        return Ignored(f"search.algorithm is {player.search.algorithm}")
    unmet = (need for need in rule.needs if not need.holds(player))
    return next((Ignored(need.otherwise.format(player), need.switches) for need in unmet), None)
