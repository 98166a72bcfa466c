"""A player's search, noise and temperature settings. Values are win rates."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from explore.fields import Need, setting
from explore.search.algorithms import ALGORITHMS

HUNDREDTHS = "dlshogi's USI options are in hundredths: its 174 is 1.74 here."
THOUSANDTHS = "dlshogi's USI options are in thousandths: its 15 is 0.015 here."
MAX_PLIES = 10_000
MAX_SIMULATIONS = 100_000
UNFROZEN_RATE = 3e-5  # a whole network needs far smaller steps than its head
NOISE_KINDS = ("none", "dirichlet", "shaped", "dlshogi")


def _only_if(*needs: Need, group: str = "") -> Callable[..., Any]:
    """Declares settings that have an effect only then."""
    return partial(setting, needs=needs, group=group)


def _not_replaced(name: str) -> Need:
    return Need(
        lambda p: getattr(p.search, name) is None or "puct_below_root" in p.algorithm.reads,
        f"search.{name} replaces it at the root, and nothing else uses it",
    )


_EARLY_IS_SET = Need(
    lambda p: p.search.root_policy_temperature_early is not None,
    "search.root_policy_temperature_early is not set",
)
_network = _only_if(group="network")
_puct_root, _puct_below_root = _only_if(group="puct_root"), _only_if(group="puct_below_root")
_pgs, _pgs_unfrozen = _only_if(group="policy_gradient"), _only_if(group="pgs_unfrozen")
_gumbel, _alphabeta = _only_if(group="gumbel"), _only_if(group="alphabeta")


@dataclass(frozen=True)
class SearchSettings:
    algorithm: str = setting(
        "puct",
        "`raw` is the network's policy alone; `usi` is an external engine",
        choices=tuple(ALGORITHMS),
    )
    simulations: int = setting(32, "Visits to the root's moves, per move", 1, MAX_SIMULATIONS)
    policy_temperature: float = _network(
        1.0, "Divides the logits at every node", 0.01, 20, hint=HUNDREDTHS
    )
    root_policy_temperature: float = _network(
        1.0, "Divides the root's logits once more, before noise", 0.01, 20, hint=HUNDREDTHS
    )
    root_policy_temperature_early: float | None = _network(
        None, "The root policy temperature at ply 0, from which it decays", 0.01, 20
    )
    root_policy_halflife: float = _only_if(_EARLY_IS_SET, group="network")(
        19.0, "Half-life of that decay, in plies", 0.1, MAX_PLIES
    )
    c_init: float = _only_if(_not_replaced("c_init_root"))(
        1.44, "PUCT's exploration constant at 0 visits", 0, 20, hint=HUNDREDTHS
    )
    c_base: float = _only_if(_not_replaced("c_base_root"))(
        28288.0, "A larger value makes that constant grow more slowly with visits", 1, 1e9
    )
    c_init_root: float | None = _puct_root(None, "`c_init` at the root", 0, 20, hint=HUNDREDTHS)
    c_base_root: float | None = _puct_root(None, "`c_base` at the root", 1, 1e9)
    fpu_reduction: float = _puct_below_root(
        0.27, "An unvisited move's value starts this far below its parent's", 0, 20, hint=HUNDREDTHS
    )
    fpu_reduction_root: float = _puct_root(0.0, "The same at the root", 0, 20, hint=HUNDREDTHS)
    forced_playouts: float = _puct_root(
        0.0, "A visited root move gets √(this · prior · visits) visits or more; KataGo has 2", 0, 20
    )
    stopping: str = _only_if(group="dlshogi")(
        "selfplay",
        "`dlshogi`: when a search ends, as in its self-play or as in its USI engine",
        choices=("selfplay", "engine"),
    )
    td_lambda: float = setting(1.0, "λ of the return that a simulation backs up", 0, 1)
    learning_rate: float = _pgs(
        0.003, f"The step of PGS's update; {UNFROZEN_RATE:.5f} for `pgs_unfrozen`", 0, 1000
    )
    update_interval: int = _pgs_unfrozen(
        32, "Simulations that `pgs_unfrozen` sums into one update", 1, MAX_SIMULATIONS
    )
    mate_depth: int = setting(
        3, "Plies of mate search at each new position; 0 is off", choices=(0, 1, 3, 5, 7)
    )
    considered_moves: int = _gumbel(
        16, "Root moves at the start of Gumbel's sequential halving", 1, 600
    )
    gumbel_scale: float = _gumbel(1.0, "Size of the Gumbel noise; 0 is deterministic", 0, 20)
    c_visit: float = _gumbel(50.0, "Gumbel's weight on values, before any visit", 0, 10_000)
    c_scale: float = _gumbel(1.0, "Multiplies Gumbel's weight on values", 0, 100)
    depth: int = _alphabeta(1, "Full-width plies of `alphabeta`, the root move included", 1, 6)
    quiescence: int = _alphabeta(2, "Plies of captures and check evasions after those", 0, 16)


@dataclass(frozen=True)
class LeafRule:
    learner: str  # `pgleaf` or `tdleaf`
    td_lambda: float


def _kind_is(*kinds: str) -> Need:
    return Need(lambda p: p.noise.kind in kinds, "noise.kind is {0.noise.kind}")


_KIND_SUITS = Need(
    lambda p: p.noise.kind != "dlshogi" or "puct_root" in p.algorithm.reads,
    "search.algorithm is {0.search.algorithm}",
)
_NOISY = Need(lambda p: p.noise.active, "noise.epsilon is 0", ("noise.epsilon",))
_NO_TOTAL = Need(lambda p: p.noise.concentration is None, "noise.concentration replaces it")


@dataclass(frozen=True)
class NoiseSettings:
    kind: str = _only_if(_KIND_SUITS)(
        "none", "Root noise; setting only `epsilon` selects `dirichlet`", choices=NOISE_KINDS
    )
    epsilon: float = _only_if(_kind_is("dirichlet", "shaped"))(
        0.25, "The noise's share of the root prior", 0, 1, hint="It is a fraction: 25% is 0.25."
    )
    alpha: float = _only_if(_kind_is("dirichlet"), _NO_TOTAL, _NOISY)(
        0.15, "Dirichlet α for each legal move", 1e-4, 1000
    )
    concentration: float | None = _only_if(_kind_is("dirichlet", "shaped"), _NOISY)(
        None, "Total α, divided among the legal moves; `shaped` takes 10.83 if unset", 0.01, 1e5
    )
    probability: float = _only_if(_kind_is("dlshogi"), group="puct_root")(
        0.003,
        "`dlshogi`: the chance that a move is boosted in one root selection",
        0,
        1,
        hint="dlshogi's root_noise is in thousandths: its 3 is 0.003 here.",
    )

    @property
    def active(self) -> bool:
        amount = self.probability if self.kind == "dlshogi" else self.epsilon
        return self.kind != "none" and amount > 0


def _schedule_is(*schedules: str) -> Need:
    reason = "temperature.schedule is {0.temperature.schedule}"
    return Need(lambda p: p.temperature.schedule in schedules, reason)


def _starts_warm(player: Any) -> bool:
    schedule = player.temperature.schedule  # dlshogi's never goes below 0.1
    return schedule == "dlshogi" or (player.temperature.start > 0 and schedule != "phases")


def _lasts(player: Any) -> bool:
    temperature = player.temperature
    return temperature.plies > 0 if temperature.schedule == "dlshogi" else temperature.active


_LEVELS = tuple(f"temperature.{x}" for x in ("start", "end", "opening", "middlegame", "endgame"))
_WARM = Need(lambda p: p.temperature.active or _starts_warm(p), "τ is 0 at every ply", _LEVELS)
_LASTS = Need(_lasts, "temperature.plies is 0", ("temperature.plies",))
_CUT = Need(lambda p: p.temperature.value_cutoff is not None, "temperature.value_cutoff is not set")
HAS_RANDOM_PLIES = (_schedule_is("dlshogi"), _LASTS)
_STARTS = _schedule_is("step", "linear", "halflife", "dlshogi")
_phase, _phase_length = _only_if(_schedule_is("phases")), _only_if(_schedule_is("phases"), _WARM)


@dataclass(frozen=True)
class TemperatureSettings:
    schedule: str = _only_if(_WARM, _LASTS)(
        "step",
        "How the move temperature τ changes",
        choices=("step", "linear", "halflife", "phases", "dlshogi"),
    )
    start: float = _only_if(_STARTS)(
        0.0, "τ at the first ply; 0 plays the top move", 0, 100, hint=THOUSANDTHS
    )
    end: float = _only_if(_schedule_is("step", "linear", "halflife"))(
        0.0, "τ after the schedule ends", 0, 100, hint=THOUSANDTHS
    )
    plies: int = _only_if(_STARTS, _WARM)(
        30, "The schedule's length; for `halflife`, the half-life", 0, MAX_PLIES
    )
    value_cutoff: float | None = _only_if(_WARM, _LASTS, group="visits")(
        None, "Never sample a move this far below the top one in win rate", 0, 1, hint=THOUSANDTHS
    )
    opening: float = _phase(0.0, "`phases`: τ in the opening", 0, 100)
    middlegame: float = _phase(0.0, "`phases`: τ in the middle game", 0, 100)
    endgame: float = _phase(0.0, "`phases`: τ in the endgame", 0, 100)
    opening_plies: int = _phase_length(20, "`phases`: the opening's length", 0, MAX_PLIES)
    middlegame_plies: int = _phase_length(40, "`phases`: the middle game's length", 0, MAX_PLIES)
    drop: float = _only_if(_schedule_is("dlshogi"), _WARM, _LASTS)(
        0.0, "`dlshogi`: τ falls this much every two plies", 0, 100, hint=THOUSANDTHS
    )
    cutoff_drop: float = _only_if(_schedule_is("dlshogi"), _CUT, _WARM, _LASTS, group="visits")(
        0.0, "`dlshogi`: the value cutoff falls this much every two plies", 0, 1, hint=THOUSANDTHS
    )
    random2: float = _only_if(_schedule_is("dlshogi"), group="dlshogi")(
        0.0,
        "`dlshogi`: after `plies`, sample from the top two moves if within this ratio of visits",
        0,
        100,
    )

    @property
    def draws_second(self) -> bool:
        return self.random2 > 1 and self.schedule == "dlshogi"

    @property
    def active(self) -> bool:
        if self.schedule == "phases":
            return max(self.opening, self.middlegame, self.endgame) > 0
        if self.schedule == "dlshogi":
            return self.plies > 0 or self.draws_second
        return self.end > 0 or (self.start > 0 and self.plies > 0)
