"""Noise on a root's priors. It changes the tree's copy of them, never the cache's."""

import numpy as np

from explore.jit import kernel, uniform
from explore.search.tree import DIRICHLET, SHAPED, Edges, Struct

SHAPED_PRIOR_CAP = 0.01


@kernel
def root_priors(edges: Edges, count: int) -> np.ndarray:
    priors = np.empty(count)
    for index in range(count):
        priors[index] = edges[index].prior
    return priors


@kernel
def perturb_root(search: Struct, edges: Edges, count: int) -> None:
    if search.noise not in (DIRICHLET, SHAPED):
        return
    priors, total = root_priors(edges, count), search.concentration
    if search.noise == SHAPED:
        alphas = shaped_alphas(priors, total)
    else:
        alphas = np.full(count, total / count if total else search.alpha)
    share, noise = search.epsilon, dirichlet(alphas, search.seed)
    for index in range(count):
        edges[index].prior = (1 - share) * priors[index] + share * noise[index]


@kernel
def dirichlet(alphas: np.ndarray, seed: int) -> np.ndarray:
    np.random.seed(seed & 0xFFFFFFFF)  # numba's own generator, not numpy's
    logs = np.empty(len(alphas))
    for index, alpha in enumerate(alphas):
        # Gamma(α) is Gamma(α + 1)·U^(1/α). In logarithms a tiny α cannot underflow to all zeros.
        logs[index] = (
            np.log(np.random.standard_gamma(alpha + 1)) + np.log(uniform(seed, index)) / alpha
        )
    return softmax(logs)


@kernel
def shaped_alphas(priors: np.ndarray, concentration: float) -> np.ndarray:
    """KataGo's α: half the total spread evenly, half over the moves likelier than the average."""
    count = len(priors)
    weights = np.empty(count)
    for index in range(count):
        weights[index] = np.log(min(priors[index], SHAPED_PRIOR_CAP) + 1e-20)
    mean, total = weights.sum() / count, 0.0
    for index in range(count):
        weights[index] = max(0.0, weights[index] - mean)
        total += weights[index]
    for index in range(count):
        # With equal priors, rounding alone can leave a total just above 0.
        share = weights[index] / total if total > 1e-9 else 1 / count
        weights[index] = concentration * (1 / count + share) / 2
    return weights


@kernel
def softmax(logs: np.ndarray) -> np.ndarray:
    """In place."""
    largest, total = -np.inf, 0.0
    for log in logs:
        largest = max(largest, log)
    for index in range(len(logs)):
        logs[index] = np.exp(logs[index] - largest)
        total += logs[index]
    for index in range(len(logs)):
        logs[index] /= total
    return logs
