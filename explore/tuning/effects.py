"""Reads the model for people: each parameter's effect, the front, and what more games would buy."""

from typing import Any

import numpy as np

from explore.rating.elo import Z_95, elo_of
from explore.tuning.design import Design
from explore.tuning.model import Model
from explore.tuning.parameters import Choice
from explore.tuning.space import Params

AS_GOOD_ELO = 10
AS_VARIED = 0.95
CURVE_POINTS = 41
EXTREME_SCORE = 0.005


def effects_of(model: Model, best: Params) -> dict[str, dict[str, Any]]:
    """Each parameter moved over its range, with the others held at `best`."""
    found = {}
    for key, parameter in model.space.parameters.items():
        grid = {best[key], *map(parameter.value_at, np.linspace(0, 1, CURVE_POINTS).tolist())}
        if len(grid) == 1:
            continue  # set for every trial, not varied
        values = sorted(grid, key=parameter.unit_of)
        points = model.space.points_of([best | {key: value} for value in values])
        scores, deviations = model.score.marginal(points)
        elo, variety = _elo(scores), model.variety.mean(points).clip(0, 1)
        at_best = values.index(best[key])
        as_good = np.array(elo) >= elo[at_best] - AS_GOOD_ELO
        if model.least_variety is not None:
            as_good &= variety >= min(AS_VARIED * model.least_variety, variety[at_best])
        found[key] = {
            "values": values,
            "best": best[key],
            "elo": elo,
            "elo_low": _elo(scores - Z_95 * deviations),
            "elo_high": _elo(scores + Z_95 * deviations),
            "variety": variety.tolist(),
            "elo_span": max(elo) - min(elo),
            "variety_span": float(np.ptp(variety)),
            "as_good": _as_good(values, as_good, at_best, isinstance(parameter, Choice)),
            "scale": "choice"
            if isinstance(parameter, Choice)
            else "log"
            if parameter.log
            else "linear",
        }
    return found


def front_of(model: Model) -> list[dict[str, Any]]:
    """The settings that the model puts on the Elo-variety front, least varied first."""
    points = np.vstack([model.points, model.wide_points(1024), model.best()])
    for radius in (0.1, 0.05):
        points = points[_undominated(model, points)]
        points = np.vstack([points, model.points_near(points, radius, 512)])
    points = points[_undominated(model, points)]
    # One setting for each hundredth of variety is as fine as the measurement.
    _, thinned = np.unique(model.variety.mean(points).round(2), return_index=True)
    points = points[thinned]
    scores, deviations = model.score.marginal(points)
    columns = {
        "params": [model.space.params_at(point) for point in points],
        "variety": model.variety.mean(points).clip(0, 1).tolist(),
        "elo": _elo(scores),
        "elo_low": _elo(scores - Z_95 * deviations),
        "elo_high": _elo(scores + Z_95 * deviations),
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def gain_from_doubling(model: Model) -> float:
    """The Elo by which as many trials again are expected to improve the recommendation."""
    now, then = _elo(np.array(Design(model).outlook(len(model.points))))
    return max(0.0, then - now)


def _undominated(model: Model, points: np.ndarray) -> np.ndarray:
    order = np.argsort(-model.variety.mean(points))
    scores = model.score.mean(points)[order]
    return order[scores >= np.maximum.accumulate(scores)][::-1]


def _as_good(values: list[Any], good: np.ndarray, at_best: int, is_choice: bool) -> list[Any]:
    """The good choices, or the two ends of the good stretch around the best value."""
    if is_choice:
        return [value for value, is_good in zip(values, good, strict=True) if is_good]
    stretch = np.flatnonzero(good & (np.cumsum(~good) == np.cumsum(~good)[at_best]))
    return [values[stretch[0]], values[stretch[-1]]]


def _elo(scores: np.ndarray) -> list[float]:
    return [elo_of(score) for score in scores.clip(EXTREME_SCORE, 1 - EXTREME_SCORE).tolist()]
