"""Chooses the trials, and who plays whom, so that the games tell the likely winners apart."""

from collections import Counter

import numpy as np

from explore.tuning.surrogate.model import BASELINE, Model
from explore.tuning.surrogate.optimum import contenders

CONTENDERS = 32
MIRRORED, WIDE = 64, 4  # candidate pairs, and single candidates from all over the space
# From a pair's centre, as a share of each range. Farther measures with less noise, but more bias.
REACH, UNEVEN = (0.12, 0.2), 0.15
NEARLY_ENOUGH, LEAST_CANDIDATES = 0.85, 32  # a share of the variety that is needed
LATEST_OPPONENTS = 48
BASELINE_EVERY = 4  # trials


class Design:
    """The contenders are the winners of draws from the model.

    Each duel goes where it most reduces the doubt about the differences among them. That depends on
    who plays, not on the result, so a whole wave can be planned at once.
    """

    def __init__(self, model: Model, games: float) -> None:
        """`games` are those of one trial."""
        self._model, self._games = model, games
        self._favourite, self._contenders = contenders(model, CONTENDERS)
        features = model.features(self._contenders)
        # Trials that trusted the likeliest shape would never find out that it is wrong.
        self._root = model.strength.wary_root()
        questions = (features - features.mean(0)) @ self._root.T
        # What a doubt costs grows with its deviation, not with its variance.
        doubts = np.linalg.norm(questions, axis=1, keepdims=True)
        self._questions = questions / np.sqrt(doubts + 1e-9)
        self._earlier = model.points[-LATEST_OPPONENTS:]

    def trials(self, count: int) -> np.ndarray:
        """In twos: the first suits an earlier trial as an opponent, and the second the first."""
        points = self._varied_enough(self._candidates())
        forecast = _Forecast(
            self._model, self._root, self._questions, np.vstack([points, self._earlier])
        )
        new = np.arange(len(points))
        played, chosen = [BASELINE, *range(len(points), len(points) + len(self._earlier))], []
        for _ in range(count // 2):
            openers = forecast.gains(new, np.array(played), self._games)
            gains = forecast.gains(new, new, self._games) + openers.max(1, keepdims=True)
            first, second = divmod(int(gains.argmax()), len(new))
            forecast.play(first, played[openers[first].argmax()], self._games)
            forecast.play(second, first, self._games)
            played += [first, second]
            chosen += [first, second]
        return points[chosen]

    def opponents(self, wave: np.ndarray, duels: int) -> list[list[int]]:
        """Only earlier trials, so that a sweep can stop after any trial."""
        points, games = np.vstack([self._earlier, wave]), self._games / duels
        forecast = _Forecast(self._model, self._root, self._questions, points)
        skipped, everyone = len(self._model.points) - len(self._earlier), []
        for place in range(len(self._earlier), len(points)):
            others, chosen = np.arange(BASELINE, place), Counter[int]()
            for duel in range(duels):
                other = int(others[forecast.gains(np.array([place]), others, games).argmax()])
                # Some games against the baseline keep every trial's own Elo near the ground.
                if duel == 0 and (place + skipped) % BASELINE_EVERY == 0:
                    other = BASELINE
                forecast.play(place, other, games)
                chosen[other if other == BASELINE else other + skipped] += 1
            everyone.append([*chosen.elements()])
        return everyone

    def _candidates(self) -> np.ndarray:
        """Two settings that mirror each other measure the slope between them in every key at once.

        Whatever bends the same way on both sides cancels, so the model need not know it.
        """
        space, rng = self._model.space, self._model.rng
        centres = self._contenders[rng.integers(CONTENDERS, size=MIRRORED)]
        centres[::2] = self._favourite
        steps = rng.choice([-1, 1], centres.shape) * rng.uniform(*REACH, (MIRRORED, 1))
        steps *= rng.uniform(1 - UNEVEN, 1 + UNEVEN, steps.shape)
        wide = rng.integers(space.sizes, size=(WIDE, len(space)))
        mirrored = space.moved(centres, steps), space.moved(centres, -steps)
        # Only a trial at the centre tells a peak from the dip between two.
        return np.vstack([*mirrored, wide, self._contenders[::4], self._favourite])

    def _varied_enough(self, points: np.ndarray) -> np.ndarray:
        """Games far from the settings that could win help only if the model is right."""
        model, least = self._model, self._model.problem.least_variety
        if least is None or not model.variety:
            return points
        varieties = model.features(points) @ model.variety.weights
        return points[
            varieties >= min(NEARLY_ENOUGH * least, np.sort(varieties)[-LEAST_CANDIDATES])
        ]


class _Forecast:
    """The doubt that planned duels will leave. Players are places in `points`, or the baseline."""

    def __init__(
        self, model: Model, root: np.ndarray, questions: np.ndarray, points: np.ndarray
    ) -> None:
        features = np.vstack([model.features(points), np.zeros(len(model.features.groups))])
        doubts = features @ root.T
        self._model, self._strengths = model, features @ model.strength.weights
        # Covariances of the players' strengths: with each other, and with the questions.
        self._among, self._told = doubts @ doubts.T, doubts @ questions.T

    def gains(self, firsts: np.ndarray, seconds: np.ndarray, games: float) -> np.ndarray:
        """By how much each duel would lower the variance of the answers."""
        told, own = self._told, self._among.diagonal()
        power = (told**2).sum(1)
        learned = power[firsts, None] + power[seconds] - 2 * told[firsts] @ told[seconds].T
        doubt = own[firsts, None] + own[seconds] - 2 * self._among[firsts][:, seconds]
        gaps = self._strengths[firsts, None] - self._strengths[seconds]
        return np.asarray(learned / (doubt + self._model.duel_variance(games, gaps)))

    def play(self, first: int, second: int, games: float) -> None:
        shared, told = (x[first] - x[second] for x in (self._among, self._told))
        noise = self._model.duel_variance(games, self._strengths[first] - self._strengths[second])
        shares = shared[:, None] / (shared[first] - shared[second] + noise)
        self._among -= shares * shared
        self._told -= shares * told
