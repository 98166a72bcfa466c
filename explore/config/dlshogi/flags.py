"""The flags of dlshogi's self-play program, and what each is here."""

from collections.abc import Callable
from typing import Any, NamedTuple

DIGITS = 12  # enough for any flag, and few enough to hide the rounding of a conversion


class Flag(NamedTuple):
    kind: type  # bool for a switch
    default: Any = None
    key: str = ""  # of the setting that does the same
    to_setting: Callable[[Any], Any] = lambda value: value
    left_over: str = ""  # what it does to games or data that no setting does


FLAGS = {
    "playout_num": Flag(int, 1000, "search.simulations"),
    "temperature": Flag(float, 1.66, "search.policy_temperature"),
    "c_init": Flag(float, 1.49, "search.c_init"),
    "c_base": Flag(float, 39470, "search.c_base"),
    "c_init_root": Flag(float, 1.49, "search.c_init_root"),
    "c_base_root": Flag(float, 39470, "search.c_base_root"),
    # At 20 an unvisited move already starts from 0, so a larger number changes nothing.
    "c_fpu_reduction": Flag(float, 20, "search.fpu_reduction", lambda x: min(x, 20)),
    "root_noise": Flag(int, 3, "noise.probability", lambda per_mille: per_mille / 1000),
    "random": Flag(int, 4, "temperature.plies"),
    "random_temperature": Flag(float, 10, "temperature.start"),
    "random_temperature_drop": Flag(float, 1, "temperature.drop"),
    "random_cutoff": Flag(float, 0.015, "temperature.value_cutoff"),
    "random_cutoff_drop": Flag(float, 0.001, "temperature.cutoff_drop"),
    "random2": Flag(float, 0, "temperature.random2"),
    "train_random": Flag(bool, False, "training.random_plies", lambda on: "keep" if on else "skip"),
    "threshold": Flag(
        float, 0.99, "training.resign_below", lambda x: max(0.0, round((1 - x) / 2, DIGITS))
    ),
    "max_move": Flag(int, 320),  # a run's `max_plies`
    "reuse": Flag(bool, False),
    "min_move": Flag(int, 10, left_over="shorter games are not written"),
    "out_max_move": Flag(
        bool, False, left_over="without it, games that reach --max_move are not written"
    ),
    "mate_depth": Flag(int, 0, left_over="a df-pn search at the root ends games sooner"),
    "mate_nodes": Flag(int, 100_000, left_over="it limits that df-pn search"),
    "usi_engine": Flag(str, left_over="some games are played against that engine"),
    **dict.fromkeys(
        ("usi_engine_num", "usi_threads", "usi_byoyomi", "usi_turn"),
        Flag(int, left_over="it belongs to --usi_engine"),
    ),
    "usi_options": Flag(str, left_over="it belongs to --usi_engine"),
    "split_opponent": Flag(bool, False, left_over="it belongs to --usi_engine"),
    "use_book_policy": Flag(bool, False, left_over="a book is mixed into priors and values"),
    "book_file": Flag(str, left_over="it belongs to --use_book_policy"),
    "out_min_hcp": Flag(bool, False),
    **dict.fromkeys(("threads", "nn_cache_size", "nodes", "gpu_id", "batchsize"), Flag(int)),
    **dict.fromkeys(("modelfile", "hcp", "output"), Flag(str)),
}
# These are flags too, but are usually given by their place.
ARGUMENTS = ("modelfile", "hcp", "output", "nodes", "playout_num", "gpu_id", "batchsize")
FLAG_OF_KEY = {flag.key: name for name, flag in FLAGS.items() if flag.key}
# What its self-play does whatever the flags, where that is not our default.
FIXED_SETTINGS = {
    "search.algorithm": "dlshogi",
    "noise.kind": "dlshogi",
    "temperature.schedule": "dlshogi",
}
