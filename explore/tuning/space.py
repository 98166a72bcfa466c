"""A sweep's parameters as the columns of a unit cube."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.stats import qmc

from explore.tuning.parameters import Choice, Parameter

Params = dict[str, Any]


class Space:
    def __init__(self, parameters: Mapping[str, Parameter]) -> None:
        self.parameters = dict(parameters)
        self.unordered = np.array(
            [isinstance(p, Choice) and not p.ordered for p in parameters.values()]
        )

    def __len__(self) -> int:
        return len(self.parameters)

    def params_at(self, point: np.ndarray) -> Params:
        units = zip(self.parameters.items(), point.tolist(), strict=True)
        return {key: parameter.value_at(unit) for (key, parameter), unit in units}

    def points_of(self, settings: Sequence[Params]) -> np.ndarray:
        return np.array(
            [[p.unit_of(one[key]) for key, p in self.parameters.items()] for one in settings]
        )

    def snapped(self, points: np.ndarray) -> np.ndarray:
        """The distinct settings nearest to these points."""
        return np.unique(
            self.points_of([self.params_at(point) for point in points.clip(0, 1)]), axis=0
        )

    def spread(self, count: int, seed: int) -> np.ndarray:
        """The start of a sequence that covers the cube evenly."""
        return qmc.Sobol(len(self), seed=seed).random_base2((count - 1).bit_length())[:count]
