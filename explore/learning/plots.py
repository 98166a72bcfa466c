"""A training run's figures."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from explore.learning.iteration import Iteration
from explore.learning.racing.race import Outcome
from explore.linear.weights import KINDS
from explore.rating.elo import Rating
from explore.rating.score import Score
from explore.reporting.plots import (
    BASELINE,
    MODEL,
    RECOMMENDED,
    band,
    columns,
    new_figure,
    star,
    zero_line,
)


def elo_by_iteration(rows: Sequence[Iteration], final: Score, from_zero: bool) -> Figure:
    figure, (axes,) = new_figure(4.9, 3.6)
    ratings = [Rating(0, 0, 0, 0.5)] * from_zero + [row.on_ladder for row in rows if row.on_ladder]
    iterations = range(not from_zero, len(rows) + 1)
    elo, low, high = columns(ratings, "elo", "elo_low", "elo_high")
    axes.plot(
        iterations, elo, color=MODEL, marker="o", markersize=3, label="Sum of the ladder's gains"
    )
    star(axes, iterations[-1], final.rating, f"Direct, in {final.totals.games} games")
    zero_line(axes)
    bottom, top = axes.get_ylim()
    band(axes, iterations, np.nan_to_num(low, nan=bottom), np.nan_to_num(high, nan=top))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="Iteration", ylabel="Elo, with its interval")
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return figure


def elo_by_compute(outcome: Outcome) -> Figure:
    figure, (axes,) = new_figure(7.2, 4.4)
    start = [] if outcome.start_elo is None else [(0.0, outcome.start_elo)]
    for side, colour in (("b", BASELINE), ("a", RECOMMENDED)):
        runs = [run for run in reversed(outcome.runs) if run.side == side]
        lines = [
            start + [(x.compute / outcome.compute, x.elo) for x in runs if x.pair == pair]
            for pair in range(1, outcome.seeds + 1)
        ]
        for line in lines:
            axes.plot(*np.transpose(line), ".-", color=colour, linewidth=0.7, alpha=0.4)
        mean = np.mean(lines, axis=0).T
        axes.plot(*mean, "o-", color=colour, linewidth=2.2, label=f"{side.upper()}, on average")
    shares = sorted({run.share for run in outcome.runs})
    if not start:
        axes.set_xscale("log", base=2)
        axes.set_xlim(shares[0] / 1.5, 1.5)
    ticks = {0.0: "Start"} if start else {}
    ticks |= {x: "1" if x == 1 else f"1/{1 / x:.0f}" for x in shares if x > 0.1 or not start}
    axes.set_xticks([*ticks], [*ticks.values()])
    axes.minorticks_off()
    zero_line(axes)
    axes.set(xlabel="Compute, as a share of B's", ylabel="Elo above B's networks")
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return figure


def losses(rows: Sequence[Iteration]) -> Figure:
    figure, panels = new_figure(4.9, 3.6, height_ratios=(1, 1))
    trained = [row.training for row in rows if row.training]
    iterations = range(1, len(trained) + 1)
    for axes, name in zip(panels, ("policy", "value"), strict=True):
        key = f"{name}_loss"
        axes.plot(iterations, [row[key] for row in trained], ".-", color=MODEL, label="In training")
        if "held_out" in trained[0]:
            held_out = [row["held_out"][key] for row in trained]
            axes.plot(
                iterations, held_out, ".-", color=RECOMMENDED, label="Validation, after training"
            )
        axes.set(ylabel=name.title())
    panels[1].xaxis.set_major_locator(MaxNLocator(integer=True))
    panels[1].set(xlabel="Iteration")
    legend = panels[0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside upper center", ncols=2, frameon=False)
    return figure


def pieces(rows: Sequence[Iteration]) -> Figure:
    figure, (axes,) = new_figure(4.9, 3.6)
    valued = [row.pieces or {} for row in rows]
    for kind in sorted(KINDS, key=lambda kind: -valued[-1].get(kind, 0)):
        values = [row.get(kind, np.nan) for row in valued]
        axes.plot(range(1, len(rows) + 1), values, ".-", color=f"C{KINDS.index(kind)}", label=kind)
    zero_line(axes)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="Iteration", ylabel="Mean value in self-play, unpromoted")
    figure.legend(loc="outside right center", frameon=False)
    return figure
