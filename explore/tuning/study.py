"""The Optuna study. It holds the finished trials, and its sampler proposes the next in waves."""

import gc
import warnings
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import FrozenTrial, TrialState

from explore.rating.bradley_terry import rate_against_first
from explore.rating.elo import Z_95, Rating, moments, rate, standard_error
from explore.reporting.store import local_uri
from explore.seeds import derive_seed
from explore.tuning.parameters import Choice, Parameter
from explore.tuning.plan import WAVE, SweepPlan
from explore.tuning.sampler import RatedSampler, WaveSampler
from explore.tuning.surrogate.model import Model, Problem, Trial
from explore.tuning.surrogate.space import Params, Space

VARIETY_CHECKS = 6
VARIETY_TOLERANCE = 0.01
OPTUNA_SAMPLERS: dict[str, Callable[[int], optuna.samplers.BaseSampler]] = {
    "tpe": lambda seed: optuna.samplers.TPESampler(seed=seed, n_startup_trials=WAVE),
    "gp": lambda seed: optuna.samplers.GPSampler(seed=seed, n_startup_trials=WAVE),
    "random": lambda seed: optuna.samplers.RandomSampler(seed=seed),
}


def problem_of(plan: SweepPlan, least_variety: float | None = None) -> Problem:
    space, own = Space(plan.parameters), plan.described({}).params
    inside = space.holds(own) and plan.candidate(plan.baseline.name, own) == plan.baseline
    return Problem(space, least_variety, own if inside else None)


class Tuner:
    """A wave depends only on those before it, however the sweep was stopped or extended."""

    def __init__(self, problem: Problem, seed: int, games: int, sampler: str = "explore") -> None:
        """`games` are those of one trial."""
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._problem, self._space, self._seed = problem, problem.space, seed
        ours = RatedSampler if problem.luck else WaveSampler
        self._sampler_name, self._ours = sampler, ours(problem, seed, games)
        self._distributions = {key: _distribution(p) for key, p in self._space.parameters.items()}
        self._storage: optuna.storages.RDBStorage | None = None
        self._told: list[Trial] = []
        self._frozen: list[FrozenTrial] = []  # each with the Elo that it had when it was told
        self._ratings: list[Rating] = []

    def store_in(self, path: Path, name: str) -> dict[str, str]:
        """Before any trial. The journal has them all, so a file that is damaged is made anew.

        Returns the study's name and storage, for the result.
        """
        if not self._opens(path, name):
            self.close()
            gc.collect()  # a storage that failed to start holds its file, which Windows then keeps
            path.unlink(missing_ok=True)
            self._open(path, name)
        return {"name": name, "storage": local_uri(path)}

    def close(self) -> None:
        if self._storage:
            self._storage.remove_session()
            self._storage.engine.dispose()

    def propose_wave(self, duels: int) -> list[tuple[Params, list[int]]]:
        """Settings, each with its opponents for so many duels."""
        settings, design = self.propose(), self._ours.design_for(self._frozen)
        opponents = design.opponents(self._space.points_of(settings), duels)
        return list(zip(settings, opponents, strict=True))

    def propose(self) -> list[Params]:
        """It asks a copy of the study, so that a stop leaves no trial RUNNING in the stored one."""
        make, space = OPTUNA_SAMPLERS.get(self._sampler_name), self._space
        sampler = make(derive_seed(self._seed, len(self._told)) % 2**32) if make else self._ours
        study = optuna.create_study(direction="maximize", sampler=sampler)
        study.add_trials(self._frozen)
        # Optuna's own samplers know nothing of a range's step, so the nearest setting is taken.
        points = space.points_of([study.ask(self._distributions).params for _ in range(WAVE)])
        return [space.params_at(point) for point in points]

    def tell(self, wave: Sequence[Trial], ratings: Sequence[Rating] = ()) -> None:
        """Results come in the order of their proposals, from this run or from a journal.

        Trials without duels need `ratings`, which are those of all trials so far.
        """
        self._told = [*self._told, *wave]
        self._ratings = list(ratings) or _rated(self._told)
        first = 0 if ratings else len(self._frozen)
        self._frozen[first:] = map(self._freeze, self._told[first:], self._ratings[first:])
        self._store(self._frozen, lambda trial: (trial.params, trial.user_attrs["duels"]))

    def ratings(self) -> list[Rating]:
        return self._ratings

    def update_ratings(self) -> None:
        """In the stored study. A trial's Elo changes as later trials play it."""
        trials = list(map(self._freeze, self._told, self._ratings))
        self._store(trials, lambda trial: (trial.params, trial.user_attrs))

    def recommend(self, measure_variety: Callable[[Params], float]) -> tuple[Params, Model]:
        """Variety costs no games, so the choice is measured, and made again until it is right."""
        model, least = self._ours.model_of(self._frozen), self._problem.least_variety
        enough: list[Params] = []
        for _ in range(VARIETY_CHECKS):
            params = self._space.params_at(self._ours.best_of(model))
            if least is None or params in enough:
                return params, model
            model.add_variety(params, variety := measure_variety(params))
            if abs(variety / least - 1) <= VARIETY_TOLERANCE:
                return params, model
            enough += [params] * (variety > least)
        return (enough or [params])[-1], model

    def _store(self, trials: list[FrozenTrial], essence: Callable[[FrozenTrial], object]) -> None:
        if not self._storage:
            return
        stored = self._study.get_trials(deepcopy=False)[: len(trials)]
        known = all("duels" in trial.user_attrs for trial in stored)
        if not known or [*map(essence, stored)] != [*map(essence, trials[: len(stored)])]:
            optuna.delete_study(study_name=self._study.study_name, storage=self._storage)
            stored = self._create(self._study.study_name).trials
        self._study.add_trials(trials[len(stored) :])

    def _freeze(self, trial: Trial, rating: Rating) -> FrozenTrial:
        least, duels = self._problem.least_variety, [[n, [*counts]] for n, counts in trial.duels]
        measured = {} if trial.failed else asdict(rating) | {"elo_error": _error(trial, rating)}
        return optuna.create_trial(
            state=TrialState.FAIL if trial.failed else TrialState.COMPLETE,
            value=measured.get("elo"),
            params=trial.params,
            distributions=self._distributions,
            user_attrs=measured | {"variety": trial.variety, "duels": duels},
            constraints=None
            if least is None
            else {"variety_short_by": least - (trial.variety or 0)},
        )

    def _opens(self, path: Path, name: str) -> bool:
        """A function of its own, so that the traceback lets go of the storage when it returns."""
        try:
            self._open(path, name)
        except Exception:  # from SQLite, SQLAlchemy, Alembic or Optuna
            return False
        return True

    def _open(self, path: Path, name: str) -> None:
        self._storage = optuna.storages.RDBStorage(local_uri(path))
        self._create(name).get_trials(deepcopy=False)

    def _create(self, name: str) -> optuna.Study:
        self._study = optuna.create_study(
            storage=self._storage, study_name=name, direction="maximize", load_if_exists=True
        )
        with warnings.catch_warnings(action="ignore"):  # Optuna calls it experimental
            self._study.set_metric_names(["Elo"])
        return self._study


def _rated(trials: Sequence[Trial]) -> list[Rating]:
    """Against the baseline, from all the games. One that met only the baseline has its match's."""
    points = np.zeros((len(trials) + 1, len(trials) + 1))
    for place, trial in enumerate(trials, 1):
        for opponent, counts in trial.duels:
            games, score = 2 * sum(counts), moments(counts)[0]
            points[place, opponent + 1] += games * score
            points[opponent + 1, place] += games * (1 - score)
    among = (points + points.T)[1:, 1:].sum(axis=1) > 0
    together = rate_against_first(points) if among.any() else []
    return [together[n] if among[n] else rate(x.duels[0].pentanomial) for n, x in enumerate(trials)]


def _error(trial: Trial, rating: Rating) -> float:
    if rating.elo_low is None or rating.elo_high is None:
        return standard_error(trial.duels[0].pentanomial)
    return (rating.elo_high - rating.elo_low) / (2 * Z_95)


def _distribution(parameter: Parameter) -> BaseDistribution:
    if isinstance(parameter, Choice):
        return CategoricalDistribution(parameter.values)
    if parameter.whole:
        return IntDistribution(int(parameter.low), int(parameter.high), parameter.log)
    return FloatDistribution(parameter.low, parameter.high, parameter.log)
