"""A sweep's figures."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

from explore.reporting import plots
from explore.reporting.plots import BASELINE, FAINT, MODEL, RECOMMENDED
from explore.reporting.wording import value_text
from explore.search.player import Player
from explore.search.temperature import temperature_at
from explore.tuning.results import SweepResult


def figures(result: SweepResult, elo_label: str, best: Player, baseline: Player) -> dict[str, Any]:
    return {
        "front": front(result, elo_label),
        "curves": {key: effect(key, result) for key in result.effects},
        "schedules": not best.is_engine and schedules(best, baseline),
        "phases": variety_by_phase(result),
    }


def front(result: SweepResult, elo_label: str) -> Figure:
    figure, (axes,) = plots.new_figure(7.2, 4.4)
    found, baseline = result.recommended, result.baseline.profile.variety
    games = max(trial.score.totals.games for trial in result.trials)
    variety, elo = plots.columns(result.trials, "variety", "score.rating.elo")
    axes.scatter(variety, elo, s=18, color=FAINT, label=f"Trials ({games} games each)")
    variety, elo, low, high = plots.columns(result.front, "variety", "elo", "elo_low", "elo_high")
    axes.plot(variety, elo, color=MODEL, label="Front, as modelled, with its 95% band")
    plots.band(axes, variety, low, high)
    axes.axvline(baseline, color=BASELINE, linewidth=0.8, linestyle=":")
    axes.plot(baseline, 0, "s", color=BASELINE, markersize=8, label="Baseline")
    if not found.score.failed:
        label = f"Best found, in {found.score.totals.games} fresh games"
        plots.star(axes, found.profile.variety, found.score.rating, label)
    plots.zero_line(axes)
    axes.set(xlabel="Variety: the chance that two runs choose different moves", ylabel=elo_label)
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return figure


def effect(key: str, result: SweepResult) -> Figure:
    figure, (elo_axes, variety_axes) = plots.new_figure(3.6, 3.9, height_ratios=(2, 1))
    curve = result.effects[key]
    values, best = curve.values, curve.best
    elo, low, high = map(np.array, (curve.elo, curve.elo_low, curve.elo_high))
    if curve.scale == "choice":
        values, best = [value_text(value) for value in values], value_text(best)
        elo_axes.errorbar(
            values, elo, yerr=[elo - low, high - elo], fmt="o", color=MODEL, capsize=3
        )
        variety_axes.plot(values, curve.variety, "o", color=MODEL)
        variety_axes.margins(x=0.2)
    else:
        elo_axes.plot(values, elo, color=MODEL)
        plots.band(elo_axes, values, low, high)
        variety_axes.plot(values, curve.variety, color=MODEL)
    if curve.scale == "log":
        variety_axes.set_xscale("log")
        variety_axes.xaxis.set_major_locator(
            LogLocator(subs=(1, 3) if values[-1] < 2000 * values[0] else (1,))
        )
        variety_axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
        variety_axes.xaxis.set_minor_formatter(NullFormatter())
    for axes in (elo_axes, variety_axes):
        axes.axvline(best, color=RECOMMENDED, linewidth=1.2, zorder=1)
        if curve.scale != "choice":
            axes.axvspan(*curve.as_good, color=RECOMMENDED, alpha=0.1, linewidth=0)
    plots.zero_line(elo_axes)
    variety_axes.axhline(
        result.baseline.trial_variety, color=BASELINE, linewidth=0.8, linestyle=":"
    )
    elo_axes.set(ylabel="Elo")
    variety_axes.set(xlabel=key, ylabel="Variety")
    return figure


def schedules(recommended: Player, baseline: Player) -> Figure:
    figure, (axes,) = plots.new_figure(4.6, 3.2)
    plies = range(101)
    for player, label, colour, style in (
        (baseline, "Baseline", BASELINE, "--"),
        (recommended, "Best found", RECOMMENDED, "-"),
    ):
        temperatures = [temperature_at(player.temperature, ply) for ply in plies]
        axes.step(plies, temperatures, style, where="post", color=colour, label=label)
    axes.set(xlabel="Plies after the opening", ylabel="Move temperature τ")
    axes.legend(frameon=False)
    return figure


def variety_by_phase(result: SweepResult) -> Figure:
    figure, (axes,) = plots.new_figure(4.6, 3.2)
    for side, label, colour, shift in (
        (result.baseline.profile, "Baseline", FAINT, -0.2),
        (result.recommended.profile, "Best found", RECOMMENDED, 0.2),
    ):
        phases = side.variety_by_phase
        means, errors = ([phase[key] for phase in phases.values()] for key in ("mean", "error"))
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
