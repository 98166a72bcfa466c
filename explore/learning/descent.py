"""PGLeaf and TDLeaf(λ): a few games of self-play, a step along their gradient, and again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from safetensors.numpy import load_file, save

from explore.arena.arena import Arena, Pairing, PlayedPair
from explore.arena.schedule import Schedule, Stage
from explore.arena.selfplay import pairs_for
from explore.learning.settings import LearningSettings, TrainSettings
from explore.linear.weights import LARGEST, SIZE, Weights, parts_of
from explore.records.journal import Journal
from explore.storage import write_whole

PROGRESS_FORMAT = 1
MEMORY = 0.98  # of the gradient's mean square, from step to step


@dataclass
class Progress:
    theta: np.ndarray
    mean_square: np.ndarray = field(default_factory=lambda: np.zeros(SIZE))
    steps: int = 0

    def after(self, gradient: np.ndarray, train: TrainSettings, last_step: int) -> "Progress":
        """RMSProp, so that a rate is in pawns a step whatever the gradient's scale."""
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
            step *= 1 - self.steps / last_step
        return Progress((self.theta + step).clip(-LARGEST, LARGEST), mean_square, self.steps + 1)


class Descent:
    """One stretch of `selfplay.games` games. Its file says how far it has come."""

    def __init__(
        self,
        journal: Journal,
        pairing: Pairing,
        settings: LearningSettings,
        start: Progress,
        stretches: int,
    ) -> None:
        """A `linear` rate reaches 0 at the end of so many stretches."""
        self.pairing, self.label, self.progress = pairing, pairing.label, start
        self._train, self._first_step = settings.train, start.steps
        self.pairs = pairs_for(settings.selfplay.games)
        self._last_step = stretches * -(-self.pairs // (self._train.batch_games // 2))
        self._path = journal.folder / "progress" / f"{self.label.replace('/', '-')}.safetensors"
        self._path.parent.mkdir(exist_ok=True)
        if self._path.exists():
            arrays = load_file(self._path)
            self.progress = Progress(arrays["theta"], arrays["mean_square"], int(arrays["steps"]))
            # After a power cut, the file may be ahead of the journal.
            if not journal.holds(self.label, self.pairs_done):
                self.progress = start

    @property
    def pairs_done(self) -> int:
        steps = self.progress.steps - self._first_step
        return min(self.pairs, steps * self._train.batch_games // 2)

    def next_batch(self) -> list[tuple[Pairing, int]]:
        player = replace(self.pairing.a, weights=Weights.of(self.label, self.progress.theta))
        pairing = replace(self.pairing, a=player, b=player)
        pairs = range(self.pairs_done, self.pairs)[: self._train.batch_games // 2]
        return [(pairing, pair) for pair in pairs]

    def step(self, gradient: np.ndarray) -> None:
        self.progress = self.progress.after(gradient, self._train, self._last_step)
        arrays = {name: np.array(value) for name, value in vars(self.progress).items()}
        write_whole(self._path, save(arrays, {"format": str(PROGRESS_FORMAT)}))


class Descents(Schedule):
    """All to their ends, side by side. A batch is played again for its gradients if need be."""

    def __init__(self, arena: Arena, descents: Sequence[Descent]) -> None:
        super().__init__(arena, {descent.pairing: descent.pairs for descent in descents})
        self._descents = descents
        self._gradients: dict[str, dict[int, np.ndarray]] = {}

    def stages(self) -> Iterator[Stage]:
        while batch := [pair for descent in self._descents for pair in descent.next_batch()]:
            yield batch
            for descent in self._descents:
                if own := self._gradients.pop(descent.label, None):
                    # In the pairs' order, so that rounding does not depend on which ended first.
                    descent.step(np.sum([own[pair] for pair in sorted(own)], axis=0))

    def take(self, played: PlayedPair) -> str:
        both = np.array([game.gradient for game in played.games]).sum(0)
        self._gradients.setdefault(played.pairing.label, {})[played.pair] = both
        return ""
