"""Repeats the experiment of Anthony et al. (2019) on 9×9 Hex, in the current folder.

The learning rates are tuned first, on sampled openings. The tournaments then play every first move
with both colours. It resumes if stopped. KEY=VALUE arguments go to every run, as in
`all.network=model.onnx`.
"""

import itertools
import sys

from explore import api
from explore.cli import progress
from explore.rating.elo import Rating
from explore.reporting.wording import elo_with_interval

# The paper's c_puct of 5 is for values from −1 to 1, and it has no mate search.
PAPER = ("game=hex", "all.search.c_init=2.5", "all.search.c_base=1e9", "all.search.mate_depth=0")
RATES = "params.search.learning_rate=tag(log, interval({}, {}))"
BARELY_ANY_VARIETY = ("probes=16", "variety_plies=2")  # every sweep measures it, and it is dear
TUNING = {
    "pgs": (RATES.format(0.001, 1.0), "trials=16", "games=64", "confirm_games=256"),
    "pgs_unfrozen": (RATES.format(1e-5, 0.01), "trials=8", "games=24", "confirm_games=2"),
}


def tuned_rate(name, words, observer):
    result = api.sweep(
        *("pgs", *PAPER, *TUNING[name], "all.search.simulations=200", *BARELY_ANY_VARIETY, *words),
        # The baseline is MCS, which is PGS at a rate of 0 without its cost.
        *("baseline=mcs", f"params.search.algorithm={name}", "params.search.td_lambda=null"),
        observer=observer,
    )
    print(result["advice"], flush=True)
    return result["recommended"]["params"]["search.learning_rate"]


def compared(result):
    """Each player against every earlier one."""
    names = [player["name"] for player in result["ratings"]]
    for earlier, later in itertools.combinations(range(len(names)), 2):
        gap = Rating(**result["differences"][later][earlier])
        yield f"{names[later]} over {names[earlier]}: {elo_with_interval(gap)}"


def main(words):
    with progress.shown() as observer:
        rates = [tuned_rate(name, words, observer) for name in TUNING]
        tuned = [f"{x}.search.learning_rate={rate}" for x, rate in zip("de", rates, strict=True)]
        for simulations, learners in ((200, 2), (800, 1)):
            result = api.tournament(
                ["raw", "mcs", "puct", *list(TUNING)[:learners]],
                *(*PAPER, "openings=first_moves", f"all.search.simulations={simulations}"),
                *(*tuned[:learners], *words),
                observer=observer,
            )
            print(f"\n{simulations} simulations:", *compared(result), sep="\n", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
