"""The figures. They hold no user's text but ASCII, so no name can need a font that is missing."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, MaxNLocator, NullFormatter

from explore.linear.weights import KINDS
from explore.reporting.sentences import value_text
from explore.search.settings import TemperatureSettings
from explore.search.temperature import temperature_at

Result = Mapping[str, Any]
MODEL, RECOMMENDED, BASELINE, FAINT = "#2563a8", "#d9590b", "#333333", "#9aa3ad"


def front(result: Result) -> Figure:
    figure, (axes,) = _figure(7.2, 4.4)
    found, baseline = result["recommended"], result["baseline"]
    variety, elo = _columns(result["trials"], "variety", "elo")
    axes.scatter(
        variety,
        elo,
        s=18,
        color=FAINT,
        label=f"Trials ({max(x['games'] for x in result['trials'])} games each)",
    )
    variety, elo, low, high = _columns(result["front"], "variety", "elo", "elo_low", "elo_high")
    axes.plot(variety, elo, color=MODEL, label="Front, as modelled, with its 95% band")
    _band(axes, variety, low, high)
    axes.axvline(baseline["variety"], color=BASELINE, linewidth=0.8, linestyle=":")
    axes.plot(baseline["variety"], 0, "s", color=BASELINE, markersize=8, label="Baseline")
    if not found.get("failed"):
        _star(axes, found["variety"], found, f"Best found, in {found['games']} fresh games")
    _zero_line(axes)
    axes.set(
        xlabel="Variety: the chance that two runs choose different moves",
        ylabel="Elo against the baseline" + "'s student" * (result["goal"] == "learning"),
    )
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return figure


def effect(key: str, result: Result) -> Figure:
    figure, (elo_axes, variety_axes) = _figure(3.6, 3.9, height_ratios=(2, 1))
    curve = result["effects"][key]
    values, best = curve["values"], curve["best"]
    elo, low, high = (np.array(curve[name]) for name in ("elo", "elo_low", "elo_high"))
    if curve["scale"] == "choice":
        values, best = [value_text(value) for value in values], value_text(best)
        elo_axes.errorbar(
            values, elo, yerr=[elo - low, high - elo], fmt="o", color=MODEL, capsize=3
        )
        variety_axes.plot(values, curve["variety"], "o", color=MODEL)
        variety_axes.margins(x=0.2)
    else:
        elo_axes.plot(values, elo, color=MODEL)
        _band(elo_axes, values, low, high)
        variety_axes.plot(values, curve["variety"], color=MODEL)
    if curve["scale"] == "log":
        variety_axes.set_xscale("log")
        variety_axes.xaxis.set_major_locator(
            LogLocator(subs=(1, 3) if values[-1] < 2000 * values[0] else (1,))
        )
        variety_axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
        variety_axes.xaxis.set_minor_formatter(NullFormatter())
    for axes in (elo_axes, variety_axes):
        axes.axvline(best, color=RECOMMENDED, linewidth=1.2, zorder=1)
        if curve["scale"] != "choice":
            axes.axvspan(*curve["as_good"], color=RECOMMENDED, alpha=0.1, linewidth=0)
    _zero_line(elo_axes)
    variety_axes.axhline(
        result["baseline"]["trial_variety"], color=BASELINE, linewidth=0.8, linestyle=":"
    )
    elo_axes.set(ylabel="Elo")
    variety_axes.set(xlabel=key, ylabel="Variety")
    return figure


def schedules(recommended: TemperatureSettings, baseline: TemperatureSettings) -> Figure:
    figure, (axes,) = _figure(4.6, 3.2)
    plies = range(101)
    for settings, label, colour, style in (
        (baseline, "Baseline", BASELINE, "--"),
        (recommended, "Best found", RECOMMENDED, "-"),
    ):
        temperatures = [temperature_at(settings, ply) for ply in plies]
        axes.step(plies, temperatures, style, where="post", color=colour, label=label)
    axes.set(xlabel="Plies after the opening", ylabel="Move temperature τ")
    axes.legend(frameon=False)
    return figure


def variety_by_phase(result: Result) -> Figure:
    figure, (axes,) = _figure(4.6, 3.2)
    for side, label, colour, shift in (
        ("baseline", "Baseline", FAINT, -0.2),
        ("recommended", "Best found", RECOMMENDED, 0.2),
    ):
        phases = result[side]["variety_by_phase"]
        means, errors = _columns(list(phases.values()), "mean", "error")
        axes.bar(
            np.arange(len(phases)) + shift,
            means,
            0.4,
            yerr=errors,
            color=colour,
            capsize=3,
            label=label,
        )
        axes.set_xticks(range(len(phases)), list(phases))
    axes.set(ylabel="Variety", ylim=(0, min(1.0, max(0.1, 1.15 * axes.get_ylim()[1]))))
    axes.legend(frameon=False)
    return figure


def elo_history(history: Sequence[Result]) -> Figure:
    figure, (axes,) = _figure(6.0, 3.2)
    games, elo, low, high = _columns(history, "games", "elo", "elo_low", "elo_high")
    # The first few games swing too widely to set the scale.
    settled = np.concatenate(
        [[0, -10, 10], *(column[len(games) // 5 :] for column in (elo, low, high))]
    )
    bottom, top = np.nanmin(settled) - 40, np.nanmax(settled) + 40
    low, high = np.nan_to_num(low, nan=bottom), np.nan_to_num(high, nan=top)
    axes.fill_between(games, low, high, color=MODEL, alpha=0.15, linewidth=0)
    axes.plot(games, elo, color=MODEL, marker="o", markersize=4, markevery=[-1])
    axes.vlines(games[-1], low[-1], high[-1], color=MODEL)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    _zero_line(axes)
    axes.set(
        xlabel="Games played",
        ylabel="Elo, with its interval",
        ylim=(bottom, top),
        xlim=(0, None),
    )
    return figure


def ratings(rated: Sequence[Result]) -> Figure:
    figure, (axes,) = _figure(5.6, 1.2 + 0.36 * len(rated))
    order = sorted(range(len(rated)), key=lambda index: rated[index]["elo"])
    elo, low, high = _columns([rated[index] for index in order], "elo", "elo_low", "elo_high")
    rows = np.arange(len(rated))
    axes.errorbar(
        elo, rows, xerr=np.nan_to_num([elo - low, high - elo]), fmt="o", color=MODEL, capsize=3
    )
    for bound, marker in ((low, "<"), (high, ">")):  # an arrow where the games set no bound
        axes.plot(elo[np.isnan(bound)], rows[np.isnan(bound)], marker, color=MODEL, markersize=11)
    names = [name[:24] if (name := rated[index]["name"]).isascii() else "" for index in order]
    labels = [f"{index + 1}. {name}" for index, name in zip(order, names, strict=True)]
    axes.set_yticks(rows, labels, parse_math=False)
    axes.axvline(0, color=BASELINE, linewidth=0.8, linestyle=":")
    axes.set(xlabel="Elo above player 1, with its interval", ylim=(-0.6, len(rated) - 0.4))
    return figure


def elo_by_iteration(result: Result) -> Figure:
    figure, (axes,) = _figure(4.9, 3.6)
    start = {"iteration": 0, "elo": 0, "elo_low": 0, "elo_high": 0}
    rows = [start] * (result["opponent"] == "its start") + result["iterations"]
    iterations, elo, low, high = _columns(rows, "iteration", "elo", "elo_low", "elo_high")
    axes.plot(iterations, elo, color=MODEL, marker="o", markersize=3, label="Along the ladder")
    _star(axes, iterations[-1], result, f"Direct, in {result['final']['games']} games")
    _zero_line(axes)
    bottom, top = axes.get_ylim()
    _band(axes, iterations, np.nan_to_num(low, nan=bottom), np.nan_to_num(high, nan=top))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="Iteration", ylabel="Elo, with its 95% interval")
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return figure


def losses(result: Result) -> Figure:
    figure, panels = _figure(4.9, 3.6, height_ratios=(1, 1))
    trained = [row["training"] for row in result["iterations"]]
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


def pieces(result: Result) -> Figure:
    figure, (axes,) = _figure(4.9, 3.6)
    rows = result["iterations"]
    for kind in sorted(KINDS, key=lambda kind: -rows[-1]["pieces"].get(kind, 0)):
        values = [row["pieces"].get(kind, np.nan) for row in rows]
        axes.plot(range(1, len(rows) + 1), values, ".-", color=f"C{KINDS.index(kind)}", label=kind)
    _zero_line(axes)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="Iteration", ylabel="Mean value in self-play, unpromoted")
    figure.legend(loc="outside right center", frameon=False)
    return figure


def _star(axes: Axes, x: float, rating: Result, label: str) -> None:
    (elo,), (low,), (high,) = _columns([rating], "elo", "elo_low", "elo_high")
    errors = np.nan_to_num([[elo - low], [high - elo]])
    axes.errorbar(
        x, elo, errors, fmt="*", color=RECOMMENDED, markersize=15, capsize=3, zorder=5, label=label
    )


def _figure(
    width: float, height: float, height_ratios: Sequence[float] = (1,)
) -> tuple[Figure, list[Axes]]:
    figure = Figure((width, height), layout="constrained")
    grid = figure.subplots(
        len(height_ratios), sharex=True, squeeze=False, height_ratios=height_ratios
    )
    for axes in grid[:, 0]:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, list(grid[:, 0])


def _columns(rows: Sequence[Result], *keys: str) -> list[np.ndarray]:
    """A missing bound becomes NaN, which is not drawn."""
    return [np.array([row[key] for row in rows], float) for key in keys]


def _band(axes: Axes, x: Any, low: np.ndarray, high: np.ndarray) -> None:
    """Far from any trial a band is huge, so it may widen the view only so much."""
    bottom, top = axes.dataLim.intervaly
    axes.fill_between(x, low, high, color=MODEL, alpha=0.15, linewidth=0)
    axes.dataLim.intervaly = (
        max(min(bottom, low.min()), bottom - 100),
        min(max(top, high.max()), top + 100),
    )


def _zero_line(axes: Axes) -> None:
    axes.axhline(0, color=BASELINE, linewidth=0.8, linestyle=":")
