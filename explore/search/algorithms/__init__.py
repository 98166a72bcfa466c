"""The registry of search algorithms: each name, with its file here and its class."""

ALGORITHMS = {
    "raw": "raw:Raw",
    "puct": "puct:Puct",
    "dlshogi": "dlshogi:Dlshogi",
    "gumbel": "gumbel:Gumbel",
    "mcs": "pgs:MonteCarloSearch",
    "pgs": "pgs:PolicyGradientSearch",
    "pgs_unfrozen": "pgs_unfrozen:UnfrozenSearch",
    "alphabeta": "alphabeta:AlphaBeta",
    "usi": "usi:OutsideEngine",
}
