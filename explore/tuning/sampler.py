"""Our Optuna sampler. Optuna's own cannot be told the noise, nor who played whom."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial

from explore.seeds import derive_seed
from explore.tuning.plan import WAVE
from explore.tuning.surrogate.design import Design
from explore.tuning.surrogate.model import Duel, Model, Problem, Trial
from explore.tuning.surrogate.optimum import best_on_average
from explore.tuning.surrogate.rated import RatedModel

EVEN_TRIALS_A_KEY = 2
# Where variety is scouted, most first trials are the points of a longer sequence near its limit.
LONG_SEQUENCE, NEAR_THE_LIMIT, ANYWHERE_EVERY = 1024, 0.1, 4


class WaveSampler(optuna.samplers.RandomSampler):
    """Covers the space evenly at first, then follows a Design."""

    def __init__(self, problem: Problem, seed: int, games: int) -> None:
        super().__init__()
        self._problem, self._seed, self._games = problem, seed, games
        self._designed_at = -1
        self._even_trials = WAVE * -(-EVEN_TRIALS_A_KEY * len(problem.space) // WAVE)

    def model_of(self, finished: Sequence[FrozenTrial]) -> Model:
        trials = [
            Trial(
                trial.params,
                [Duel(*duel) for duel in trial.user_attrs["duels"]],
                trial.user_attrs["variety"],
                failed=trial.values is None,
            )
            for trial in finished
        ]
        return Model(self._problem, trials, derive_seed(self._seed, len(trials)))

    def best_of(self, model: Any) -> np.ndarray:
        """Of a model that this sampler made."""
        return best_on_average(model)

    def design_for(self, finished: Sequence[FrozenTrial]) -> Design:
        """The same one for a wave's trials and for their opponents."""
        if self._designed_at != len(finished):
            self._design = Design(self.model_of(finished), self._games)
            self._designed_at = len(finished)
        return self._design

    def before_trial(self, study: optuna.Study, trial: FrozenTrial) -> None:
        first, space = trial.number, self._problem.space
        if first % WAVE == 0:
            finished = study.get_trials(deepcopy=False)[:first]
            even = self._first_trials[first:]
            self._wave = even if len(even) else self._proposals(finished)
        self._params = space.params_at(self._wave[first % WAVE])

    @functools.cached_property
    def _first_trials(self) -> np.ndarray:
        """The winner has just enough variety, as a rule. The other trials show what that costs."""
        problem, count = self._problem, self._even_trials
        points = problem.space.spread(LONG_SEQUENCE, derive_seed(self._seed, "spread"))
        even, others = points[:count], points[count:]
        if not (problem.scouted and problem.least_variety):
            return even
        model = self.model_of([])
        assert model.variety
        shares = model.features(others) @ model.variety.weights / problem.least_variety
        near = others[np.abs(shares - 1) < NEAR_THE_LIMIT]
        places = np.flatnonzero(np.arange(1, count + 1) % ANYWHERE_EVERY)[: len(near)]
        even[places] = near[: len(places)]
        return even

    def _proposals(self, finished: Sequence[FrozenTrial]) -> np.ndarray:
        return self.design_for(finished).trials(WAVE)

    def sample_independent(
        self,
        study: optuna.Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        return self._params[param_name]


class RatedSampler(WaveSampler):
    """For trials that are training runs."""

    def model_of(self, finished: Sequence[FrozenTrial]) -> RatedModel:
        trials = [Trial(x.params, [], None, failed=x.value is None) for x in finished]
        elo, seed = [x.value for x in finished], derive_seed(self._seed, len(trials))
        return RatedModel(self._problem, trials, elo, seed)

    def best_of(self, model: RatedModel) -> np.ndarray:
        return model.best()

    def _proposals(self, finished: Sequence[FrozenTrial]) -> np.ndarray:
        return self.model_of(finished).proposals(WAVE)
