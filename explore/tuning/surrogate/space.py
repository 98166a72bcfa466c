"""A sweep's settings as points: rows of whole numbers, each the level of one key."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.stats import qmc

from explore.tuning.parameters import Choice, Parameter

Params = dict[str, Any]
MOST_LEVELS = 101  # of a range: finer than games can tell apart


class Space:
    def __init__(self, parameters: Mapping[str, Parameter]) -> None:
        self.parameters = dict(parameters)
        self.levels = [_levels(parameter) for parameter in parameters.values()]
        self.sizes = np.array([len(values) for values in self.levels])
        self.unordered = np.array(
            [isinstance(p, Choice) and not p.ordered for p in parameters.values()]
        )
        # Where each level lies between 0 and 1.
        self.units = [
            np.array([parameter.unit_of(value) for value in values])
            for parameter, values in zip(parameters.values(), self.levels, strict=True)
        ]
        self._all_units, self._starts = np.hstack(self.units), self.sizes.cumsum() - self.sizes

    def __len__(self) -> int:
        return len(self.parameters)

    def params_at(self, point: np.ndarray) -> Params:
        chosen = (values[level] for values, level in zip(self.levels, point, strict=True))
        return dict(zip(self.parameters, chosen, strict=True))

    def points_of(self, settings: Sequence[Params]) -> np.ndarray:
        units = [[p.unit_of(one[key]) for key, p in self.parameters.items()] for one in settings]
        return self.nearest(np.array(units).reshape(-1, len(self)))

    def holds(self, params: Params) -> bool:
        return all(
            params[key] in p.values
            if isinstance(p, Choice)
            else p.low <= _number(params[key]) <= p.high
            for key, p in self.parameters.items()
        )

    def units_of(self, points: np.ndarray) -> np.ndarray:
        return self._all_units[points + self._starts]

    def nearest(self, units: np.ndarray) -> np.ndarray:
        borders = ((own[1:] + own[:-1]) / 2 for own in self.units)
        return np.stack([x.searchsorted(units[..., key]) for key, x in enumerate(borders)], -1)

    def moved(self, points: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """By these shares of each range. A choice without order wraps around."""
        levels = points + np.rint(steps * self.sizes).astype(np.int64)
        return np.where(self.unordered, levels % self.sizes, levels.clip(0, self.sizes - 1))

    def spread(self, count: int, seed: int) -> np.ndarray:
        """The start of a sequence that covers the space evenly."""
        sobol = qmc.Sobol(len(self), seed=seed).random_base2((count - 1).bit_length())
        return self.nearest(sobol[:count])


def _number(value: Any) -> float:
    return value if isinstance(value, int | float) else np.nan


def _levels(parameter: Parameter) -> list[Any]:
    if isinstance(parameter, Choice):
        return list(parameter.values)
    return sorted({*map(parameter.value_at, np.linspace(0, 1, MOST_LEVELS).tolist())})
