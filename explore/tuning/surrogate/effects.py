"""Reads the model for people: each key's effect, the front, and what more games would buy."""

from collections.abc import Sequence

import numpy as np

from explore.rating.bradley_terry import ELO_PER_UNIT
from explore.rating.elo import Z_95, Rating
from explore.tuning.parameters import Choice
from explore.tuning.results import Effect, Estimates, FrontPoint
from explore.tuning.surrogate.model import Model
from explore.tuning.surrogate.optimum import optima
from explore.tuning.surrogate.space import Params

DRAWS = 160
CURVE_POINTS = 41
# A true surface is seldom of the model's shape. Without this, simulated bands cover only 90%.
BAND_WIDENING = 1.25
# Trials that crowd along a limit on variety make the model too sure: its ranges cover only 65%.
SCOUTED_WIDENING = 2.0


class Reading:
    def __init__(self, model: Model, best: Params, ratings: Sequence[Rating]) -> None:
        """`ratings` are the trials' own."""
        self._model, self._space, self._best = model, model.space, best
        self._point = model.space.points_of([best])[0]
        self._measured = [number for number, trial in enumerate(model.trials) if not trial.failed]
        self._elo = [ratings[number].elo for number in self._measured]
        self._draws = draws = model.draws(DRAWS)
        self._widening, mean = BAND_WIDENING, model.strength.weights
        if model.problem.scouted:
            self._widening = SCOUTED_WIDENING
            draws = draws._replace(strength=mean + SCOUTED_WIDENING * (draws.strength - mean))
        self._optima = optima(model, draws, 8)

    def estimates(self) -> Estimates:
        varied = [key for key, size in enumerate(self._space.sizes) if size > 1]
        names = list(self._space.parameters)
        return Estimates(
            {names[key]: self._effect(key) for key in varied}, self._front(), self._gain()
        )

    def _effect(self, key: int) -> Effect:
        """Over the values that trials cover, with the other keys held at their best."""
        model, levels, best = self._model, self._space.levels[key], int(self._point[key])
        name, parameter = list(self._space.parameters.items())[key]
        tried = np.union1d(model.points[self._measured, key], [best])
        winners = self._optima[:, key]
        if isinstance(parameter, Choice):
            scale, shown = "choice", tried
            chances = np.bincount(winners, minlength=len(levels)) / DRAWS
            # The least likely are left out, while their chances add up to under 5%.
            unlikely = np.argsort(chances)[np.cumsum(np.sort(chances)) < 0.05]
            likely = sorted({*range(len(levels))} - {*unlikely} | {best})
        else:
            scale = "log" if parameter.log else "linear"
            shown = np.union1d(np.linspace(tried[0], tried[-1], CURVE_POINTS).round(), [best])
            low, high = np.quantile(winners, [0.025, 0.975], method="nearest")
            likely = [min(low, best), max(high, best)]
        points = np.tile(self._point, (len(shown), 1))
        points[:, key] = shown
        elo, elo_low, elo_high = self._bands(points)
        varied = model.variety
        variety = (model.features(points) @ varied.weights).clip(0, 1) if varied else None
        at_end = best in (0, len(levels) - 1) and scale != "choice"
        return Effect(
            values=[levels[level] for level in points[:, key]],
            best=self._best[name],
            elo=elo,
            elo_low=elo_low,
            elo_high=elo_high,
            variety=None if variety is None else variety.tolist(),
            elo_span=max(elo) - min(elo),
            variety_span=None if variety is None else float(np.ptp(variety)),
            as_good=[levels[level] for level in likely],
            at_edge=at_end,
            scale=scale,
        )

    def _front(self) -> list[FrontPoint]:
        """The trials that the model puts on the Elo-variety front, least varied first."""
        trials, front = self._model.trials, list[FrontPoint]()
        varieties = {n: x for n in self._measured if (x := trials[n].variety) is not None}
        order = sorted(varieties, key=lambda number: -varieties[number])
        for number, elo, low, high in zip(
            order, *self._bands(self._model.points[order]), strict=True
        ):
            if not front or elo > front[-1].elo:
                front.append(FrontPoint(trials[number].params, varieties[number], elo, low, high))
        return front[::-1]

    def _gain(self) -> float:
        """Near a peak, twice the games halve the Elo that the choice loses."""
        short = self._model.features(self._optima) - self._model.features(self._point[None])
        # In a draw where the choice has too little variety, its extra strength repays no loss.
        losses = (short * self._draws.strength).sum(1).clip(min=0)
        return ELO_PER_UNIT * float(losses.mean()) / 2

    def _bands(self, points: np.ndarray) -> tuple[list[float], list[float], list[float]]:
        """The curve stays within what trials measured, where the model may overshoot."""
        features = ELO_PER_UNIT * self._model.features(points)
        elo = features @ self._model.strength.weights
        margin = self._widening * Z_95 * (features @ self._draws.strength.T).std(1)
        shown = elo.clip(min(self._elo), max(self._elo))
        low, high = np.minimum(elo - margin, shown), np.maximum(elo + margin, shown)
        return shown.tolist(), low.tolist(), high.tolist()
