"""The Optuna study. It holds the finished trials, and its sampler proposes the next in waves."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import FrozenTrial, TrialState

from explore.rating.elo import rate, standard_error
from explore.reporting.store import local_uri
from explore.seeds import derive_seed
from explore.tuning.model import Model, Trial
from explore.tuning.parameters import Choice, Parameter
from explore.tuning.sampler import WAVE, WaveSampler
from explore.tuning.space import Params, Space

VARIETY_CHECKS = 6
VARIETY_TOLERANCE = 0.99
OPTUNA_SAMPLERS: dict[str, Callable[[int], optuna.samplers.BaseSampler]] = {
    "tpe": lambda seed: optuna.samplers.TPESampler(seed=seed, n_startup_trials=WAVE),
    "gp": lambda seed: optuna.samplers.GPSampler(seed=seed, n_startup_trials=WAVE),
    "random": lambda seed: optuna.samplers.RandomSampler(seed=seed),
}


class Tuner:
    """A wave depends only on those before it, however the sweep was stopped or extended."""

    def __init__(
        self,
        space: Space,
        least_variety: float | None,
        seed: int,
        luck: float = 0.0,
        sampler: str = "explore",
    ) -> None:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._space, self._least_variety, self._seed = space, least_variety, seed
        self._sampler_name, self._ours = sampler, WaveSampler(space, least_variety, seed, luck)
        self._distributions = {key: _distribution(p) for key, p in space.parameters.items()}
        self._storage: optuna.storages.RDBStorage | None = None
        self._study = optuna.create_study(direction="maximize")
        self._told = 0

    def store_in(self, path: Path, name: str) -> None:
        """Before any trial. The journal has them all, so a file that is damaged is made anew."""
        try:
            self._open(path, name)
        except Exception:  # from SQLite, SQLAlchemy, Alembic or Optuna
            self.close()
            path.unlink(missing_ok=True)
            self._open(path, name)

    def close(self) -> None:
        if self._storage:
            self._storage.remove_session()
            self._storage.engine.dispose()

    def propose_wave(self) -> list[Params]:
        """On a copy of the study, so that a stop leaves no trial RUNNING in the stored one."""
        make = OPTUNA_SAMPLERS.get(self._sampler_name, lambda _: self._ours)
        study = optuna.create_study(
            direction="maximize", sampler=make(derive_seed(self._seed, self._told) % 2**32)
        )
        study.add_trials(self._trials())
        asked = [study.ask(self._distributions).params for _ in range(WAVE)]
        # Optuna's own samplers know nothing of a range's step.
        snapped = [self._space.params_at(point) for point in self._space.points_of(asked)]
        return snapped if self._sampler_name in OPTUNA_SAMPLERS else asked

    def tell(self, trial: Trial) -> None:
        """Results come in the order of their proposals, from this run or from a journal."""
        new, stored = self._frozen(trial), self._study.get_trials(deepcopy=False)[self._told :]
        if stored and (stored[0].params, stored[0].user_attrs) != (new.params, new.user_attrs):
            earlier, name, stored = self._trials(), self._study.study_name, []
            assert self._storage
            optuna.delete_study(study_name=name, storage=self._storage)
            self._create(name).add_trials(earlier)
        if not stored:
            self._study.add_trial(new)
        self._told += 1

    def recommend(self, measure_variety: Callable[[Params], float]) -> tuple[Params, Model]:
        """Variety costs no games, so the choice is measured, and made again if it falls short."""
        model = self._ours.model_of(self._trials())
        for _ in range(VARIETY_CHECKS):
            params = model.space.params_at(model.best())
            if model.least_variety is None:
                break
            model.add_variety(params, variety := measure_variety(params))
            if variety >= VARIETY_TOLERANCE * model.least_variety:
                break
        return params, model

    def _trials(self) -> list[FrozenTrial]:
        return self._study.get_trials(deepcopy=False)[: self._told]

    def _frozen(self, trial: Trial) -> FrozenTrial:
        counts, least = list(trial.pentanomial), self._least_variety
        rating = (
            {} if trial.failed else asdict(rate(counts)) | {"elo_error": standard_error(counts)}
        )
        return optuna.create_trial(
            state=TrialState.FAIL if trial.failed else TrialState.COMPLETE,
            value=rating.get("elo"),
            params=trial.params,
            distributions=self._distributions,
            user_attrs=rating | {"variety": trial.variety, "pentanomial": counts},
            constraints=None if least is None else {"variety_short_by": least - trial.variety},
        )

    def _open(self, path: Path, name: str) -> None:
        self._storage = optuna.storages.RDBStorage(local_uri(path))
        self._create(name).get_trials(deepcopy=False)

    def _create(self, name: str) -> optuna.Study:
        self._study = optuna.create_study(
            storage=self._storage, study_name=name, direction="maximize", load_if_exists=True
        )
        return self._study


def _distribution(parameter: Parameter) -> BaseDistribution:
    if isinstance(parameter, Choice):
        return CategoricalDistribution(parameter.values)
    if parameter.whole:
        return IntDistribution(int(parameter.low), int(parameter.high), parameter.log)
    return FloatDistribution(parameter.low, parameter.high, parameter.log)
