"""Searches a model, and draws from it, for their best settings."""

import numpy as np

from explore.tuning.surrogate.model import Belief, Model

SCATTERED, NEARBY = 128, 128  # points to start from
# All of these are shares of each range.
CLOSING_RADII = (0.25, 0.1, 0.04, 0.015)
NEARBY_RADII = (0.02, 0.25)
LINE_STEPS = np.array([0.01, 0.02, 0.035, 0.055, 0.08, 0.12, 0.18, 0.27, 0.4, 0.6])
NEWTON_SPAN = 0.02


def best_on_average(model: Model, caution: float = 0.5) -> np.ndarray:
    """Variety is taken `caution` deviations below its mean."""
    # Only chance finds the way along a limit on variety.
    points = optima(model, model.mean(4), 48 if model.limits else 8, caution)
    return _climb(model, _winners(model, model.mean(), points, caution)[0], 3, caution)


def optima(model: Model, belief: Belief, tries: int, caution: float = 0.0) -> np.ndarray:
    """The best point of each guess, by a search that closes in with so many tries a step."""
    space, rng, guesses = model.space, model.rng, np.arange(len(belief.strength))
    pool = np.vstack([model.points, rng.integers(space.sizes, size=(2 * SCATTERED, len(space)))])
    points = _winners(model, belief, pool, caution)
    for radius in CLOSING_RADII:
        # One key at a time works with many keys. All at once follows a ridge or a limit.
        together = [np.ones(len(space))] * (4 if belief.variety is not None else 2)
        for moving in [*np.eye(len(space))[space.sizes > 1], *together]:
            reach = np.maximum(radius / np.sqrt(moving.sum() ** 0.5), 0.5 / space.sizes)
            steps = rng.standard_normal((len(points), tries, len(space))) * reach * moving
            steps[:, 0] = 0
            near = space.moved(points[:, None], steps)
            points = near[guesses, model.merit(belief, near, caution).argmax(1)]
    return points


def contenders(model: Model, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The best point on average, and that of each of so many draws. Rough, for every wave."""
    space, rng = model.space, model.rng
    scattered = rng.integers(space.sizes, size=(SCATTERED, len(space)))
    starts = np.vstack([model.points[-SCATTERED:], scattered])
    favourite = _climb(model, _winners(model, model.mean(), starts)[0], 2)
    radii = np.geomspace(*NEARBY_RADII, NEARBY)[:, None]
    nearby = space.moved(favourite, radii * rng.standard_normal((NEARBY, len(space))))
    draws = model.draws(count)
    uphill = _best_of_each_key(model, draws, favourite), _newton_steps(model, draws, favourite, 3)
    return favourite, _winners(model, draws, np.vstack([*uphill, nearby, starts]))


def _climb(model: Model, point: np.ndarray, rounds: int, caution: float = 0.0) -> np.ndarray:
    mean, shares = model.mean(), np.linspace(0, 1, 9)[:, None]
    for _ in range(rounds):
        way = (_best_of_each_key(model, mean, point)[0] - point) / model.space.sizes
        point = _winners(model, mean, model.space.moved(point, shares * way), caution)[0]
        point = _winners(model, mean, _newton_steps(model, mean, point, 12), caution)[0]
    return point


def _winners(model: Model, belief: Belief, points: np.ndarray, caution: float = 0.0) -> np.ndarray:
    return np.asarray(points[model.merit(belief, points[None], caution).argmax(1)])


def _best_of_each_key(model: Model, belief: Belief, point: np.ndarray) -> np.ndarray:
    """For each guess, with the other keys held at the point's."""
    keys, steps = np.arange(len(point)), np.hstack([0, LINE_STEPS, -LINE_STEPS])
    lines = model.space.moved(point, np.eye(len(point))[:, None] * steps[:, None])
    merits = model.merit(belief, lines.reshape(1, -1, len(point)))
    return np.asarray(lines[keys, merits.reshape(-1, *lines.shape[:2]).argmax(2), keys])


def _newton_steps(model: Model, belief: Belief, point: np.ndarray, tries: int) -> np.ndarray:
    """The point, and ever more damped steps from it, by each guess's slope and the mean's bend.

    Single keys make no headway along a narrow ridge.
    """
    space = model.space
    spans = np.ceil(NEWTON_SPAN * space.sizes).astype(int)
    steps = np.diag(spans)[~space.unordered & (point >= spans) & (point + spans < space.sizes)]
    if not (count := len(steps)):
        return point[None]
    pairs = np.triu_indices(count, 1)
    around = point + np.vstack([steps, -steps, steps[pairs[0]] + steps[pairs[1]], 0 * point])
    features = model.features(around)
    rises = np.split(features[:-1] - features[-1], [count, 2 * count])
    up, down, both = (x @ model.strength.weights for x in rises)
    hessian = np.diag(up + down)
    hessian[pairs] = both - up[pairs[0]] - up[pairs[1]]
    bends, axes = np.linalg.eigh(hessian, "U")
    dampings = (np.abs(bends).max() + 1e-12) * np.geomspace(0.01, 1, tries)[:, None, None]
    slopes = belief.strength @ (rises[0] - rises[1]).T / 2
    moves = slopes @ axes / (np.abs(bends) + dampings) @ axes.T @ steps
    return np.vstack([point, *space.moved(point, moves / space.sizes)])
