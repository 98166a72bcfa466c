"""The real tuner against Optuna's TPE `best_trial`, on simulated games whose truth is known.

TPE gets 160 trials of 100 games. The tuner gets a quarter of that in 2 dimensions, half in 4.
"""

import argparse

import numpy as np
import optuna
from joblib import Parallel, delayed
from surfaces import NAMES, Surface

from explore.rating.elo import rate
from explore.tuning import effects
from explore.tuning.model import Trial
from explore.tuning.parameters import Scale
from explore.tuning.sampler import WAVE
from explore.tuning.space import Space
from explore.tuning.study import Tuner

GAMES, CONFIRM_GAMES, TPE_TRIALS = 100, 512, 160
OUR_TRIALS = {2: 40, 4: 80}


def tpe_choice(surface, rng):
    """The best trial; under a variety constraint, the best of those that meet it."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=int(rng.integers(2**31)))
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for _ in range(TPE_TRIALS):
        trial = study.ask()
        point = [trial.suggest_float(f"x{axis}", 0, 1) for axis in range(len(surface.centre))]
        if surface.least_variety is not None:
            trial.set_constraint(
                "variety", surface.least_variety - surface.measure_variety(point, rng)
            )
        study.tell(trial, rate(surface.play(point, GAMES, rng)).elo)
    return np.array(list(study.best_trial.params.values()))


def run_tuner(surface, rng):
    dimensions = len(surface.centre)
    space = Space({f"x{axis}": Scale(0.0, 1.0) for axis in range(dimensions)})
    tuner = Tuner(space, surface.least_variety, int(rng.integers(2**31)))

    def point_of(params):
        return space.points_of([params])[0]

    def variety(params):
        return surface.measure_variety(point_of(params), rng)

    for _ in range(0, OUR_TRIALS[dimensions], WAVE):
        for params in tuner.propose_wave():
            tuner.tell(Trial(params, surface.play(point_of(params), GAMES, rng), variety(params)))
    best, model = tuner.recommend(variety)
    truth = float(surface.elo(point_of(best)))
    quoted = rate(surface.play(point_of(best), CONFIRM_GAMES, rng))
    inside = [
        low <= surface.elo(point_of(best | {key: value})) <= high
        for key, effect in effects.effects_of(model, best).items()
        for value, low, high in zip(effect.values, effect.elo_low, effect.elo_high, strict=True)
    ]
    return {
        "ours": surface.regret(point_of(best), rng),
        "bias": quoted.elo - truth,
        "interval": quoted.elo_low <= truth <= quoted.elo_high,
        "bands": np.mean(inside),
        "better": quoted.verdict == "better",
        "doubling": effects.gain_from_doubling(model),
    }


def repeat(name, dimensions, seed, with_tpe):
    rng = np.random.default_rng([seed, dimensions, NAMES.index(name)])
    surface = Surface.random(name, dimensions, rng)
    row = run_tuner(surface, rng)
    return row | {"tpe": surface.regret(tpe_choice(surface, rng), rng) if with_tpe else np.nan}


def mean_of(rows, key):
    values = np.array([row[key] for row in rows], float)
    return f"{values.mean():6.1f} ± {values.std(ddof=1) / np.sqrt(len(values)):3.1f}"


def share_of(rows, key):
    return f"{np.mean([row[key] for row in rows]):6.1%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=30)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--without-tpe", action="store_true")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.repeats)

    def show(label, rows):
        cells = [mean_of(rows, key) for key in ("ours", "tpe", "doubling")]
        print(f"{label:16}", *cells, share_of(rows, "bands"), sep="  ", flush=True)

    print(f"{'Elo lost':16}  {'ours':>12}  {'TPE':>12}  {'doubling':>12}   bands")
    everything, flat = [], []
    for dimensions in OUR_TRIALS:
        pooled = []
        for name in NAMES:
            rows = Parallel(n_jobs=-1)(
                delayed(repeat)(name, dimensions, seed, not options.without_tpe) for seed in seeds
            )
            show(f"{dimensions}-D {name}", rows)
            pooled += rows
            flat += rows if name == "flat" else []
        show(f"{dimensions}-D, all", pooled)
        everything += pooled
    print("Bias of the quoted Elo:       ", mean_of(everything, "bias"))
    print("Its 95% interval covers:      ", share_of(everything, "interval"))
    print("The 95% effect bands cover:   ", share_of(everything, "bands"))
    print("`better` on flat surfaces:    ", share_of(flat, "better"), "(chance allows 2.5%)")


if __name__ == "__main__":
    main()
