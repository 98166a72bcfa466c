"""A player's search, noise and temperature settings. Values are win rates."""

from dataclasses import dataclass

from explore.fields import setting

HUNDREDTHS = "dlshogi's USI options count hundredths: its 174 is 1.74 here."
THOUSANDTHS = "dlshogi's USI options count thousandths: its 15 is 0.015 here."
MAX_PLIES = 10_000
MAX_SIMULATIONS = 100_000
SAMPLED_SEARCHES = ("mcs", "pgs", "pgs_unfrozen")  # below the root, they sample their moves
UNFROZEN_RATE = 3e-5  # a whole network needs far smaller steps than its head


@dataclass(frozen=True)
class SearchSettings:
    algorithm: str = setting(
        "puct",
        "`raw` is the network's policy alone; `usi` is an outside engine",
        choices=("raw", "puct", "gumbel", *SAMPLED_SEARCHES, "alphabeta", "usi"),
    )
    simulations: int = setting(32, "Visits to the root's moves, per move", 1, MAX_SIMULATIONS)
    policy_temperature: float = setting(
        1.0, "Divides the logits at every node", 0.01, 20, hint=HUNDREDTHS
    )
    root_policy_temperature: float = setting(
        1.0, "Divides the root's logits once more, before noise", 0.01, 20, hint=HUNDREDTHS
    )
    root_policy_temperature_early: float | None = setting(
        None, "The root policy temperature at ply 0, from which it decays", 0.01, 20
    )
    root_policy_halflife: float = setting(19.0, "Half-life of that decay, in plies", 0.1, MAX_PLIES)
    c_init: float = setting(
        1.44, "PUCT's exploration constant at no visits", 0, 20, hint=HUNDREDTHS
    )
    c_base: float = setting(28288.0, "Visits over which that constant grows", 1, 1e9)
    c_init_root: float | None = setting(None, "`c_init` at the root", 0, 20, hint=HUNDREDTHS)
    c_base_root: float | None = setting(None, "`c_base` at the root", 1, 1e9)
    fpu_reduction: float = setting(
        0.27, "How far below its parent an unvisited move starts", 0, 20, hint=HUNDREDTHS
    )
    fpu_reduction_root: float = setting(0.0, "The same at the root", 0, 20, hint=HUNDREDTHS)
    td_lambda: float = setting(1.0, "λ of the return that a simulation backs up", 0, 1)
    learning_rate: float = setting(
        0.003, f"The step of PGS's update; {UNFROZEN_RATE:.5f} for `pgs_unfrozen`", 0, 1000
    )
    update_interval: int = setting(
        32, "Simulations that `pgs_unfrozen` sums into one update", 1, MAX_SIMULATIONS
    )
    mate_depth: int = setting(
        3, "Plies of mate search at each new position; 0 is off", choices=(0, 1, 3, 5, 7)
    )
    considered_moves: int = setting(16, "Root moves that Gumbel starts halving from", 1, 600)
    gumbel_scale: float = setting(1.0, "Size of the Gumbel noise; 0 is deterministic", 0, 20)
    c_visit: float = setting(50.0, "Gumbel's weight on values, before any visit", 0, 10_000)
    c_scale: float = setting(1.0, "Multiplies Gumbel's weight on values", 0, 100)
    depth: int = setting(1, "Full-width plies of `alphabeta`, the root move included", 1, 6)
    quiescence: int = setting(2, "Plies of captures and check evasions after those", 0, 16)


@dataclass(frozen=True)
class LeafRule:
    learner: str  # `pgleaf` or `tdleaf`
    td_lambda: float


@dataclass(frozen=True)
class NoiseSettings:
    kind: str = setting(
        "none",
        "Root noise; setting only `epsilon` selects `dirichlet`",
        choices=("none", "dirichlet", "shaped", "dlshogi"),
    )
    epsilon: float = setting(
        0.25, "The noise's share of the root prior", 0, 1, hint="It is a fraction: 25% is 0.25."
    )
    alpha: float = setting(0.15, "Dirichlet α for each legal move", 1e-4, 1000)
    concentration: float | None = setting(
        None, "Total α, divided among the legal moves; `shaped` takes 10.83 if unset", 0.01, 1e5
    )
    probability: float = setting(
        0.003,
        "`dlshogi`: the chance that a move is boosted in one root selection",
        0,
        1,
        hint="dlshogi's root_noise counts thousandths: its 3 is 0.003 here.",
    )

    @property
    def active(self) -> bool:
        return (
            self.kind != "none"
            and (self.probability if self.kind == "dlshogi" else self.epsilon) > 0
        )


@dataclass(frozen=True)
class TemperatureSettings:
    schedule: str = setting(
        "step",
        "How the move temperature τ changes",
        choices=("step", "linear", "halflife", "phases", "dlshogi"),
    )
    start: float = setting(
        0.0, "τ at the first ply; 0 plays the top move", 0, 100, hint=THOUSANDTHS
    )
    end: float = setting(0.0, "τ once the schedule has run out", 0, 100, hint=THOUSANDTHS)
    plies: int = setting(30, "The schedule's length; for `halflife`, the half-life", 0, MAX_PLIES)
    value_cutoff: float | None = setting(
        None, "Never sample a move this far below the top one in win rate", 0, 1, hint=THOUSANDTHS
    )
    opening: float = setting(0.0, "`phases`: τ in the opening", 0, 100)
    middlegame: float = setting(0.0, "`phases`: τ in the middle game", 0, 100)
    endgame: float = setting(0.0, "`phases`: τ in the endgame", 0, 100)
    opening_plies: int = setting(20, "`phases`: the opening's length", 0, MAX_PLIES)
    middlegame_plies: int = setting(40, "`phases`: the middle game's length", 0, MAX_PLIES)
    drop: float = setting(
        0.0, "`dlshogi`: τ falls this much every two plies", 0, 100, hint=THOUSANDTHS
    )
    cutoff_drop: float = setting(
        0.0, "`dlshogi`: the value cutoff falls this much every two plies", 0, 1, hint=THOUSANDTHS
    )

    @property
    def active(self) -> bool:
        if self.schedule == "phases":
            return max(self.opening, self.middlegame, self.endgame) > 0
        if self.schedule == "dlshogi":
            return self.plies > 0
        return self.end > 0 or (self.start > 0 and self.plies > 0)
