"""The real tuner beside SPSA and Optuna's TPE, on simulated games whose truth is known.

Each gets 1,920 games for every key. SPSA's constants are the best of 49 for that number of keys.
"""

import argparse
import itertools

import numpy as np
import optuna
import spsa
from joblib import Parallel, delayed
from surfaces import HELD_OUT, NAMES, TUNED_ON, Surface
from threadpoolctl import threadpool_limits

from explore.rating.elo import rate
from explore.tuning.parameters import Scale
from explore.tuning.plan import WAVE
from explore.tuning.study import Tuner
from explore.tuning.surrogate.effects import Reading
from explore.tuning.surrogate.model import BASELINE, Duel, Problem, Trial
from explore.tuning.surrogate.space import Space
from explore.tuning.sweep import DUELS

GAMES, TRIALS_A_KEY, CONFIRM_GAMES = 80, 24, 512
GAMES_A_KEY = GAMES * TRIALS_A_KEY
TPE_GAMES = 96
COMPARED = (*TUNED_ON, *HELD_OUT)  # SPSA takes no constraint
COLUMNS = ("ours", "half", "spsa", "ours - spsa", "spsa in waves", "tpe", "gain foretold", "gain")


def tpe_loss(surface, games, rng):
    """Of its best trial against the baseline."""
    sampler = optuna.samplers.TPESampler(seed=int(rng.integers(2**31)))
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for _ in range(games // TPE_GAMES):
        trial = study.ask()
        point = [trial.suggest_float(f"x{axis}", 0, 1) for axis in range(surface.keys)]
        study.tell(trial, rate(surface.play(point, TPE_GAMES, rng)).elo)
    return surface.regret(np.array(list(study.best_trial.params.values())))


def run_tuner(surface, rng, trials, games):
    space = Space({f"x{axis}": Scale(0.0, 1.0) for axis in range(surface.keys)})
    tuner, points = (
        Tuner(Problem(space, surface.least_variety), int(rng.integers(2**31)), games),
        {},
    )

    def point_of(params):
        return np.array(list(params.values()))

    def variety(params):
        return surface.measure_variety(point_of(params), rng)

    def played(params, opponents):
        point = points[len(points)] = point_of(params)
        duels = [
            Duel(n, surface.play(point, games // DUELS, rng, None if n == BASELINE else points[n]))
            for n in opponents
        ]
        return Trial(params, duels, variety(params))

    def conclude():
        best, model = tuner.recommend(variety)
        return best, Reading(model, best, tuner.ratings()).estimates()

    while len(points) < trials:
        tuner.tell([played(*proposal) for proposal in tuner.propose_wave(DUELS)])
        if len(points) == trials // 2:
            best_at_half, at_half = conclude()
    best, estimates = conclude()
    truth = surface.elo(point_of(best))
    loss, loss_at_half = (surface.regret(point_of(x)) for x in (best, best_at_half))
    quoted = rate(surface.play(point_of(best), CONFIRM_GAMES, rng))
    effects = list(estimates.effects.items())
    return {
        "ours": loss,
        "half": loss_at_half,
        "gain foretold": at_half.gain_from_doubling,
        "gain": loss_at_half - loss,
        "bias": quoted.elo - truth,
        "interval": (quoted.elo_low or -np.inf) <= truth <= (quoted.elo_high or np.inf),
        "bands": np.mean(
            [
                low <= surface.elo(point_of(best | {key: value})) <= high
                for key, x in effects
                for value, low, high in zip(x.values, x.elo_low, x.elo_high, strict=True)
            ]
        ),
        "ranges": [
            x.as_good[0] - 0.005 <= true <= x.as_good[1] + 0.005  # half a level
            for (_, x), true in zip(
                effects[: surface.active_keys], surface.best_point(), strict=False
            )
        ],
        "better": quoted.verdict == "better",
    }


def repeat(name, keys, seed, options):
    rng = np.random.default_rng([seed, keys, NAMES.index(name)])
    surface = Surface.random(name, keys, rng)
    with threadpool_limits(1):
        row = run_tuner(surface, rng, TRIALS_A_KEY * keys, GAMES) | {"surface": surface}
    if name in COMPARED and seed < options.first_seed + options.tpe_repeats:
        row["tpe"] = tpe_loss(surface, GAMES_A_KEY * keys, rng)
    return row


def add_spsa(groups, games, seed):
    """To the rows of each kind of surface, with the constants that lose least on them all."""
    rng = np.random.default_rng([seed, games])
    surfaces = [[row["surface"] for row in rows] for rows in groups]
    losses = np.vstack([spsa.losses(x, games, rng) for x in surfaces])
    best = losses.mean(axis=0).argmin()
    for row, loss in zip(itertools.chain(*groups), losses[:, best], strict=True):
        row |= {"spsa": loss, "ours - spsa": row["ours"] - loss}
    # As a sweep's sampler, it would get a wave's trials as mirrored twos.
    waves = np.vstack([spsa.losses(x, games, rng, GAMES, WAVE // 2) for x in surfaces])
    for row, loss in zip(itertools.chain(*groups), waves[:, waves.mean(0).argmin()], strict=True):
        row["spsa in waves"] = loss
    return spsa.CONSTANTS[best]


def mean_of(rows, key):
    values = np.array([row[key] for row in rows if key in row], float)
    if len(values) < 2:
        return f"{'-':>13}"
    return f"{values.mean():6.2f} ± {values.std(ddof=1) / np.sqrt(len(values)):4.2f}"


def share_of(rows, key):
    return f"{np.mean(np.hstack([row[key] for row in rows])):6.1%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keys", type=int, nargs="+", default=[2, 4, 8, 16])
    parser.add_argument("--repeats", type=int, nargs="+", default=[20, 10, 4, 2], help="for each")
    parser.add_argument("--surfaces", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--tpe-repeats", type=int, default=1)
    parser.add_argument("--first-seed", type=int, default=5000)
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()

    everything = []
    print(f"{'Elo lost':22}", *(f"{name:>13}" for name in COLUMNS))
    for keys, repeats in zip(options.keys, options.repeats, strict=False):
        seeds = range(options.first_seed, options.first_seed + repeats)
        groups = {
            name: Parallel(options.jobs)(delayed(repeat)(name, keys, x, options) for x in seeds)
            for name in options.surfaces
            if keys <= 4 or name in COMPARED
        }
        everything += itertools.chain(*groups.values())
        compared = [rows for name, rows in groups.items() if name in COMPARED]
        constants = add_spsa(compared, GAMES_A_KEY * keys, options.first_seed)
        for title, names in (("tuned on", TUNED_ON), ("held out", HELD_OUT), ("both", COMPARED)):
            groups[title] = [row for name in names for row in groups.get(name, [])]
        for name, rows in groups.items():
            print(f"{keys:2} keys, {name:13}", *(mean_of(rows, x) for x in COLUMNS))
        print(f"SPSA's c_end and r_end: {constants}", flush=True)
    flat = [row for row in everything if row["surface"].name == "flat"]
    print("Sweeps:                         ", len(everything))
    print("Bias of the quoted Elo:         ", mean_of(everything, "bias"))
    print("Its 95% interval covers:        ", share_of(everything, "interval"))
    print("The 95% effect bands cover:     ", share_of(everything, "bands"))
    print("The 95% ranges hold the optimum:", share_of(everything, "ranges"))
    if flat:
        print("`better` on flat surfaces:      ", share_of(flat, "better"), "(chance allows 2.5%)")


if __name__ == "__main__":
    main()
