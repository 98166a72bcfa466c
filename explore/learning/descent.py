"""PGLeaf and TDLeaf(λ): a few games of self-play, a step along their gradient, and again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from safetensors.numpy import load, save

from explore.arena.arena import Arena, Pairing, PlayedPair
from explore.arena.schedule import Schedule, Stage
from explore.arena.selfplay import pairs_for
from explore.learning.settings import LearningSettings, TrainSettings
from explore.linear.weights import LARGEST, SIZE, Weights, parts_of
from explore.storage import write_whole
from explore.workers.jobs import PlayedGame

PROGRESS_FORMAT = 1
MEMORY = 0.98  # of the gradient's mean square, from step to step


@dataclass
class Progress:
    theta: np.ndarray
    mean_square: np.ndarray = field(default_factory=lambda: np.zeros(SIZE))
    steps: int = 0

    @classmethod
    def from_bytes(cls, content: bytes) -> "Progress":
        arrays = load(content)
        return cls(arrays["theta"], arrays["mean_square"], int(arrays["steps"]))

    def to_bytes(self) -> bytes:
        arrays = {name: np.array(value) for name, value in vars(self).items()}
        return save(arrays, {"format": str(PROGRESS_FORMAT)})

    def playing(self, pairing: Pairing) -> Pairing:
        player = replace(pairing.a, weights=Weights.of(pairing.label, self.theta))
        return replace(pairing, a=player, b=player)

    def after(self, gradient: np.ndarray, train: TrainSettings, done: float) -> "Progress":
        """RMSProp, so that a rate is in pawns a step. `done` is the share of the run so far."""
        mean_square = MEMORY * self.mean_square + (1 - MEMORY) * gradient**2
        spread = mean_square / (1 - MEMORY ** (self.steps + 1))
        # A rare term would otherwise take a full step on the evidence of one game.
        parts_of(spread)["near_king"] += parts_of(spread)["near_king"].mean()
        sizes = np.sqrt(spread) + 1e-9
        step = train.learning_rate * gradient / sizes
        parts, kinds = parts_of(step), parts_of(sizes)["kind"]
        # Dividing by the whole mean square, as a natural gradient does, makes a piece's value grow
        # with its worth and not with how often it is taken.
        parts["kind"] *= (np.exp(np.log(kinds).mean()) / kinds).clip(0.1, 3)
        parts["near_king"] *= train.king_rate
        if train.schedule == "linear":
            step *= 1 - done
        return Progress((self.theta + step).clip(-LARGEST, LARGEST), mean_square, self.steps + 1)


class Descent(Schedule):
    """One stretch of `selfplay.games` games. Its file says how far it has come.

    A batch is played again for its gradients if need be.
    """

    def __init__(
        self,
        arena: Arena,
        pairing: Pairing,
        settings: LearningSettings,
        start: Progress,
        stretches: int,
    ) -> None:
        """A `linear` rate reaches 0 at the end of so many stretches."""
        self._pairing, self.progress = pairing, start
        self._train, self._first_step = settings.train, start.steps
        self._batches = batches_of(settings)
        self._last_step = stretches * len(self._batches)
        self._gradients: dict[int, np.ndarray] = {}
        super().__init__(arena, {pairing: self._batches[-1].stop})
        self._path = arena.journal.folder / "progress" / f"{pairing.label}.safetensors"
        self._path.parent.mkdir(exist_ok=True)
        if self._path.exists():
            stored = Progress.from_bytes(self._path.read_bytes())
            # After a power cut, the file may be ahead of the journal.
            if arena.journal.holds(
                pairing.label, self._batches[stored.steps - start.steps - 1].stop
            ):
                self.progress = stored

    def stages(self) -> Iterator[Stage]:
        for batch in self._batches[self.progress.steps - self._first_step :]:
            pairing = self.progress.playing(self._pairing)
            yield [(pairing, pair) for pair in batch]
            # In the pairs' order, so that rounding does not depend on which ended first.
            gradient = np.sum([self._gradients.pop(pair) for pair in batch], axis=0)
            done = self.progress.steps / self._last_step
            self.progress = self.progress.after(gradient, self._train, done)
            write_whole(self._path, self.progress.to_bytes())

    def take(self, played: PlayedPair) -> str:
        self._gradients[played.pair] = gradient_of(played.games)
        return ""


def batches_of(settings: LearningSettings) -> list[range]:
    """The pairs of each step of one iteration."""
    pairs, size = range(pairs_for(settings.selfplay.games)), pairs_for(settings.train.batch_games)
    return [pairs[first : first + size] for first in pairs[::size]]


def gradient_of(games: Sequence[PlayedGame]) -> np.ndarray:
    return np.array([game.gradient for game in games]).sum(0)
