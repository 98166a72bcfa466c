"""A training run's figures."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from explore.learning.iteration import Iteration
from explore.linear.weights import KINDS
from explore.rating.elo import Rating
from explore.rating.score import Score
from explore.reporting.plots import MODEL, RECOMMENDED, band, columns, new_figure, star, zero_line


def elo_by_iteration(rows: Sequence[Iteration], final: Score, from_zero: bool) -> Figure:
    figure, (axes,) = new_figure(4.9, 3.6)
    ratings = [Rating(0, 0, 0, 0.5)] * from_zero + [row.on_ladder for row in rows if row.on_ladder]
    iterations = range(not from_zero, len(rows) + 1)
    elo, low, high = columns(ratings, "elo", "elo_low", "elo_high")
    axes.plot(iterations, elo, color=MODEL, marker="o", markersize=3, label="Along the ladder")
    star(axes, iterations[-1], final.rating, f"Direct, in {final.totals.games} games")
    zero_line(axes)
    bottom, top = axes.get_ylim()
    band(axes, iterations, np.nan_to_num(low, nan=bottom), np.nan_to_num(high, nan=top))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="Iteration", ylabel="Elo, with its interval")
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
            axes.plot(iterations, held_out, ".-", color=RECOMMENDED, label="Held out, afterwards")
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
