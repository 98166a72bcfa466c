"""A sweep's figures."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator

from explore.learning.plots import elo_by_compute
from explore.rating.score import Score
from explore.reporting import plots
from explore.reporting.plots import BASELINE, FAINT, MODEL, RECOMMENDED
from explore.reporting.wording import value_text
from explore.search.player import Player
from explore.search.temperature import temperature_at
from explore.tuning.results import SweepResult, TrialResult


def figures(result: SweepResult, elo_label: str, best: Player, baseline: Player) -> dict[str, Any]:
    overview = (
        front(result, elo_label)
        if has_front(result)
        else by_trial(result.trials, elo_label, result.recommended.score)
    )
    varies_temperature = any(key.startswith("temperature") for key in result.estimates.effects)
    return {
        "front": overview,
        "curves": {key: effect(key, result) for key in result.estimates.effects},
        "schedules": varies_temperature and schedules(best, baseline),
        "race_curves": result.race and elo_by_compute(result.race),
        "phases": has_front(result) and variety_by_phase(result),
    }


def has_front(result: SweepResult) -> bool:
    """Release 0.1.0 stored varieties for every goal."""
    return result.goal == "tradeoff" and bool(result.estimates.front)


def front(result: SweepResult, elo_label: str) -> Figure:
    figure, (axes,) = plots.new_figure(7.2, 4.4)
    found, baseline = result.recommended, result.baseline.profile.variety
    assert baseline is not None and found.profile.variety is not None
    variety, elo = plots.columns(result.trials, "variety", "score.rating.elo")
    axes.scatter(variety, elo, s=18, color=FAINT, label="Trials")
    variety, elo, low, high = plots.columns(
        result.estimates.front, "variety", "elo", "elo_low", "elo_high"
    )
    axes.plot(variety, elo, color=MODEL, label="Estimated front, with its 95% band")
    plots.band(axes, variety, low, high)
    axes.axvline(baseline, color=BASELINE, linewidth=0.8, linestyle=":")
    axes.plot(baseline, 0, "s", color=BASELINE, markersize=8, label="Baseline")
    if not found.score.failed:
        label = f"Best found, in {found.score.totals.games} new games"
        plots.star(axes, found.profile.variety, found.score.rating, label)
    plots.zero_line(axes)
    axes.set(xlabel="Variety: the chance that two runs choose different moves", ylabel=elo_label)
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return figure


def by_trial(trials: Sequence[TrialResult], elo_label: str, best: Score | None = None) -> Figure:
    figure, (axes,) = plots.new_figure(7.2, 3.6)
    (elo,) = plots.columns(trials, "score.rating.elo")
    axes.scatter(range(len(elo)), elo, s=18, color=FAINT, label="Trials")
    if best:
        plots.star(axes, len(elo), best.rating, f"Best found, in {best.totals.games} new games")
    plots.zero_line(axes)
    ticks = MaxNLocator(integer=True).tick_values(0, len(elo))
    axes.set_xticks([tick for tick in ticks if tick < len(elo)])  # the star is no trial
    axes.set(xlabel="Trial", ylabel=elo_label)
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return figure


def effect(key: str, result: SweepResult) -> Figure:
    curve = result.estimates.effects[key]
    variety = curve.variety if has_front(result) else None
    figure, panels = plots.new_figure(3.6, 3.9, height_ratios=(2, 1) if variety else (1,))
    values, best, is_choice = curve.values, curve.best, curve.scale == "choice"
    elo, low, high = map(np.array, (curve.elo, curve.elo_low, curve.elo_high))
    if is_choice:
        values, best = [value_text(value) for value in values], value_text(best)
        panels[0].errorbar(values, elo, [elo - low, high - elo], fmt="o", color=MODEL, capsize=3)
        panels[0].margins(x=0.2)
    else:
        panels[0].plot(values, elo, color=MODEL)
        plots.band(panels[0], values, low, high)
    if variety:
        panels[1].plot(values, variety, "o" if is_choice else "-", color=MODEL)
        panels[1].axhline(result.baseline.trial_variety or 0, color=BASELINE, lw=0.8, linestyle=":")
        panels[1].set(ylabel="Variety")
    if curve.scale == "log":
        panels[-1].set_xscale("log")
        ticks = LogLocator(subs=(1, 3) if values[-1] < 2000 * values[0] else (1,))
        panels[-1].xaxis.set(major_locator=ticks, major_formatter="{x:g}", minor_formatter="")
    for axes in panels:
        axes.axvline(best, color=RECOMMENDED, linewidth=1.2, zorder=1)
        if not is_choice:
            axes.axvspan(*curve.as_good, color=RECOMMENDED, alpha=0.1, linewidth=0)
    plots.zero_line(panels[0])
    panels[0].set(ylabel="Elo")
    panels[-1].set(xlabel=key)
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
        phases = side.variety_by_phase or {}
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
