"""The figures of matches, and what all figures share.

They hold no user's text but ASCII, so no name can need a font that is missing.
"""

import operator
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from explore.rating.elo import Rating
from explore.storage import replacing

MODEL, RECOMMENDED, BASELINE, FAINT = "#2563a8", "#d9590b", "#333333", "#9aa3ad"
_ELO_AND_BOUNDS = ("elo", "elo_low", "elo_high")


def elo_history(history: Mapping[int, Rating]) -> Figure:
    figure, (axes,) = new_figure(6.0, 3.2)
    games, (elo, low, high) = list(history), columns([*history.values()], *_ELO_AND_BOUNDS)
    # The first few games swing too widely to set the scale.
    settled = np.concatenate([[0, -10, 10], *(x[len(games) // 5 :] for x in (elo, low, high))])
    bottom, top = np.nanmin(settled) - 40, np.nanmax(settled) + 40
    low, high = np.nan_to_num(low, nan=bottom), np.nan_to_num(high, nan=top)
    axes.fill_between(games, low, high, color=MODEL, alpha=0.15, linewidth=0)
    axes.plot(games, elo, color=MODEL, marker="o", markersize=4, markevery=[-1])
    axes.vlines(games[-1], low[-1], high[-1], color=MODEL)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    zero_line(axes)
    axes.set(
        xlabel="Games played", ylabel="Elo, with its interval", ylim=(bottom, top), xlim=(0, None)
    )
    return figure


def ratings(by_name: Mapping[str, Rating]) -> Figure:
    names, rated = list(by_name), list(by_name.values())
    figure, (axes,) = new_figure(5.6, 1.2 + 0.36 * len(rated))
    order = sorted(range(len(rated)), key=lambda index: rated[index].elo)
    elo, low, high = columns([rated[index] for index in order], *_ELO_AND_BOUNDS)
    rows, errors = np.arange(len(rated)), np.nan_to_num([elo - low, high - elo])
    axes.errorbar(elo, rows, xerr=errors, fmt="o", color=MODEL, capsize=3)
    for bound, marker in ((low, "<"), (high, ">")):  # an arrow where the games set no bound
        axes.plot(elo[np.isnan(bound)], rows[np.isnan(bound)], marker, color=MODEL, markersize=11)
    labels = [f"{index + 1}. {names[index][:24] * names[index].isascii()}" for index in order]
    axes.set_yticks(rows, labels, parse_math=False)
    axes.axvline(0, color=BASELINE, linewidth=0.8, linestyle=":")
    axes.set(xlabel="Elo above player 1, with its interval", ylim=(-0.6, len(rated) - 0.4))
    return figure


def star(axes: Axes, x: float, rating: Rating, label: str) -> None:
    (elo,), (low,), (high,) = columns([rating], *_ELO_AND_BOUNDS)
    errors = np.nan_to_num([[elo - low], [high - elo]])
    axes.errorbar(
        x, elo, errors, fmt="*", color=RECOMMENDED, markersize=15, capsize=3, zorder=5, label=label
    )


def new_figure(
    width: float, height: float, height_ratios: Sequence[float] = (1,)
) -> tuple[Figure, list[Axes]]:
    figure = Figure((width, height), layout="constrained")
    figure.subplots(len(height_ratios), sharex=True, height_ratios=height_ratios)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, figure.axes


def columns(rows: Sequence[Any], *keys: str) -> list[np.ndarray]:
    """A missing bound becomes NaN, which is not drawn."""
    return [np.array([*map(operator.attrgetter(key), rows)], float) for key in keys]


def band(axes: Axes, x: Any, low: np.ndarray, high: np.ndarray) -> None:
    """Far from any trial a band is huge, so it may widen the view only so much."""
    bottom, top = axes.dataLim.intervaly
    axes.fill_between(x, low, high, color=MODEL, alpha=0.15, linewidth=0)
    axes.dataLim.intervaly = (
        max(min(bottom, low.min()), bottom - 100),
        min(max(top, high.max()), top + 100),
    )


def zero_line(axes: Axes) -> None:
    axes.axhline(0, color=BASELINE, linewidth=0.8, linestyle=":")


def save(figure: Figure, path: Path) -> Path:
    with replacing(path) as unfinished:
        figure.savefig(unfinished, format="png", dpi=130)
    return path
