"""The Optuna study: it proposes trials in waves, and is told how they went."""

from collections.abc import Callable
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import FrozenTrial, TrialState

from explore.rating.elo import moments
from explore.seeds import derive_seed
from explore.tuning.design import Design
from explore.tuning.model import Model, Trial
from explore.tuning.parameters import Choice, Parameter
from explore.tuning.space import Params, Space

WAVE = 8  # the same on any hardware, so that a sweep repeats
VARIETY_CHECKS = 6
VARIETY_TOLERANCE = 0.99


class Tuner:
    """A wave depends only on those before it, however the sweep was stopped or extended."""

    def __init__(
        self, space: Space, least_variety: float | None, seed: int, luck: float = 0.0
    ) -> None:
        self._sampler = WaveSampler(space, least_variety, seed, luck)
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self.study = optuna.create_study(directions=["maximize", "maximize"], sampler=self._sampler)

    def propose_wave(self) -> list[Params]:
        asked = [self.study.ask(self._sampler.distributions) for _ in range(WAVE)]
        return [trial.params for trial in asked]

    def tell(self, trial: Trial) -> None:
        """Results come in the order of their proposals, from this run or from a journal."""
        waiting = self.study.get_trials(deepcopy=False, states=[TrialState.RUNNING])
        values = [moments(trial.pentanomial)[0], trial.variety]
        if waiting:
            self.study.tell(waiting[0].number, values)
        else:
            distributions = self._sampler.distributions
            self.study.add_trial(
                optuna.create_trial(params=trial.params, distributions=distributions, values=values)
            )
        self._sampler.trials.append(trial)

    def recommend(self, measure_variety: Callable[[Params], float]) -> tuple[Params, Model]:
        """Variety costs no games, so the choice is measured, and made again if it falls short."""
        model = self._sampler.model()
        for _ in range(VARIETY_CHECKS):
            params = model.space.params_at(model.best())
            if model.least_variety is None:
                break
            model.add_variety(params, variety := measure_variety(params))
            if variety >= VARIETY_TOLERANCE * model.least_variety:
                break
        return params, model


class WaveSampler(optuna.samplers.BaseSampler):
    """Covers the space evenly at first, then follows a Design.

    Optuna's own GPSampler cannot be told the noise, and chases the luckiest trial.
    """

    def __init__(self, space: Space, least_variety: float | None, seed: int, luck: float) -> None:
        self._luck = luck
        self._space, self._least_variety, self._seed = space, least_variety, seed
        self.distributions = {key: _distribution(p) for key, p in space.parameters.items()}
        self.trials: list[Trial] = []
        self._even_trials = WAVE * -(-4 * len(space) // WAVE)

    def model(self) -> Model:
        seed = derive_seed(self._seed, "beliefs", len(self.trials))
        return Model(self._space, self.trials, self._least_variety, seed, self._luck)

    def infer_relative_search_space(
        self, study: optuna.Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        return self.distributions

    def sample_relative(
        self, study: optuna.Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        if trial.number < self._even_trials:
            points = self._space.spread(self._even_trials, derive_seed(self._seed, "spread"))
            return self._space.params_at(points[trial.number])
        if trial.number % WAVE == 0:
            self._design = Design(self.model())
        return self._space.params_at(self._design.next_point())

    def sample_independent(
        self,
        study: optuna.Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        raise AssertionError(f"{param_name} is not a parameter of this sweep")


def _distribution(parameter: Parameter) -> BaseDistribution:
    if isinstance(parameter, Choice):
        return CategoricalDistribution(parameter.values)
    if parameter.whole:
        return IntDistribution(int(parameter.low), int(parameter.high), parameter.log)
    return FloatDistribution(parameter.low, parameter.high, parameter.log)
