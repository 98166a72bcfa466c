"""Our Optuna sampler. Optuna's own cannot be told the noise, nor who played whom."""

from collections.abc import Sequence
from typing import Any

import optuna
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial

from explore.seeds import derive_seed
from explore.tuning.plan import WAVE
from explore.tuning.surrogate.design import Design
from explore.tuning.surrogate.model import Duel, Model, Problem, Trial

EVEN_TRIALS_A_KEY = 2


class WaveSampler(optuna.samplers.RandomSampler):
    """Covers the space evenly at first, then follows a Design."""

    def __init__(self, problem: Problem, seed: int, games: int) -> None:
        super().__init__()
        self._problem, self._seed, self._games = problem, seed, games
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

    def design_for(self, finished: Sequence[FrozenTrial]) -> Design:
        return Design(self.model_of(finished), self._games)

    def before_trial(self, study: optuna.Study, trial: FrozenTrial) -> None:
        first, space = trial.number, self._problem.space
        if first % WAVE == 0:
            self.design = self.design_for(study.get_trials(deepcopy=False)[:first])
            even = space.spread(self._even_trials, derive_seed(self._seed, "spread"))[first:]
            self._wave = even if len(even) else self.design.trials(WAVE)
        self._params = space.params_at(self._wave[first % WAVE])

    def sample_independent(
        self,
        study: optuna.Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        return self._params[param_name]
