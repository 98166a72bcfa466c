"""Reads the model for people: each parameter's effect, the front, and what more games would buy."""

from typing import Any

import numpy as np

from explore.rating.elo import Z_95, elo_of, rate, score_of
from explore.tuning.goals.strength import AS_VARIED
from explore.tuning.model import Model
from explore.tuning.parameters import Choice
from explore.tuning.results import Effect, FrontPoint
from explore.tuning.sampler import Design
from explore.tuning.space import Params

AS_GOOD_ELO = 10
CURVE_POINTS = 41
EXTREME_SCORE = 0.005


def effects_of(model: Model, best: Params) -> dict[str, Effect]:
    """Each parameter moved over the values that trials cover, with the others held at `best`."""
    found = {}
    for key, parameter in model.space.parameters.items():
        grid = {*map(parameter.value_at, np.linspace(0, 1, CURVE_POINTS).tolist())}
        if len(grid) == 1:
            continue  # set for every trial, not varied
        tried = {best[key], *(trial.params[key] for trial in model.measured)}
        if not isinstance(parameter, Choice):
            tried = {min(tried), best[key], max(tried)}
            tried |= {value for value in grid if min(tried) < value < max(tried)}
        values = sorted(tried, key=parameter.unit_of)
        points = model.space.points_of([best | {key: value} for value in values])
        elo, low, high = _estimates(model, points)
        variety = model.variety.mean(points).clip(0, 1)
        at_best = values.index(best[key])
        as_good = np.array(elo) >= elo[at_best] - AS_GOOD_ELO
        if model.least_variety is not None:
            as_good &= variety >= min(AS_VARIED * model.least_variety, variety[at_best])
        is_choice = isinstance(parameter, Choice)
        found[key] = Effect(
            *(values, best[key], elo, low, high, variety.tolist()),
            elo_span=max(elo) - min(elo),
            variety_span=float(np.ptp(variety)),
            as_good=_as_good(values, as_good, at_best, is_choice),
            scale="choice"
            if isinstance(parameter, Choice)
            else "log"
            if parameter.log
            else "linear",
        )
    return found


def front_of(model: Model) -> list[FrontPoint]:
    """The trials that the model puts on the Elo-variety front, least varied first."""
    trials = sorted(model.measured, key=lambda trial: -trial.variety)
    estimates = _estimates(model, model.space.points_of([trial.params for trial in trials]))
    front: list[FrontPoint] = []
    for trial, elo, low, high in zip(trials, *estimates, strict=True):
        if not front or elo > front[-1].elo:
            front.append(FrontPoint(trial.params, trial.variety, elo, low, high))
    return front[::-1]


def gain_from_doubling(model: Model) -> float:
    """The Elo by which as many trials again are expected to improve the recommendation."""
    now, then = _elo(np.array(Design(model).outlook(len(model.points))))
    return max(0.0, then - now)


def _estimates(model: Model, points: np.ndarray) -> tuple[list[float], list[float], list[float]]:
    """Elo with its band. It stays within what trials measured, where the model may overshoot."""
    measured = [rate(trial.pentanomial).elo for trial in model.measured]
    scores, deviations = model.score.marginal(points)
    scores = scores.clip(score_of(min(measured)), score_of(max(measured)))
    return _elo(scores), _elo(scores - Z_95 * deviations), _elo(scores + Z_95 * deviations)


def _as_good(values: list[Any], good: np.ndarray, at_best: int, is_choice: bool) -> list[Any]:
    """The good choices, or the two ends of the good stretch around the best value."""
    if is_choice:
        return [value for value, is_good in zip(values, good, strict=True) if is_good]
    stretch = np.flatnonzero(good & (np.cumsum(~good) == np.cumsum(~good)[at_best]))
    return [values[stretch[0]], values[stretch[-1]]]


def _elo(scores: np.ndarray) -> list[float]:
    return [elo_of(score) for score in scores.clip(EXTREME_SCORE, 1 - EXTREME_SCORE).tolist()]
