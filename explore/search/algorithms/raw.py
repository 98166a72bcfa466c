"""The network's policy alone."""

from explore.search.algorithms.base import Algorithm


class Raw(Algorithm):
    reads = ("network", "noise", "temperature")
    cost = 1
