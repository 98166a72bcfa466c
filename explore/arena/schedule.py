"""The one loop that plays pairs and shows progress. A schedule says which pairs come next."""

import itertools
from collections.abc import Iterable, Iterator, Mapping

from explore.arena.arena import Arena, Pairing, PlayedPair

MIN_STAGE_PAIRS = 1024
Stage = list[tuple[Pairing, int]]


class Schedule:
    """This one plays each pairing's pairs, or its first so many, unless the journal has them."""

    over = False  # true once the rest need not be played

    def __init__(self, arena: Arena, pairs: Mapping[Pairing, int | range]) -> None:
        self.arena = arena
        self.pairs = {x: range(n) if isinstance(n, int) else n for x, n in pairs.items()}

    def play(self, title: str, before: int = 0, after: int = 0) -> None:
        """The progress shown also counts so many games `before` these, and `after`."""
        arena, total = self.arena, sum(map(len, self.pairs.values()))
        done = total - sum(1 for _ in self.missing())
        arena.observer.stage(title, before + 2 * total + after, before + 2 * done)
        moves, standing = 0, None

        def count_moves(new: int) -> None:
            nonlocal moves
            moves += new
            # Games play side by side, so minutes may pass before the first pair ends.
            if new and standing is None:
                arena.observer.advance(0, f"{moves:,} moves so far")

        for stage in self.stages():
            for played in arena.play_pairs(stage, count_moves):
                arena.observer.advance(2 * played.is_new, standing := self.take(played))
                if self.over:
                    return

    def stages(self) -> Iterable[Stage]:
        """Each is played to its end before the next is asked for."""
        missing = self.missing()
        return iter(lambda: list(itertools.islice(missing, self.stage_pairs())), [])

    def stage_pairs(self) -> int:
        """Jobs are made this many pairs at a time, which bounds memory."""
        return max(MIN_STAGE_PAIRS, 4 * self.arena.pool.slots)

    def take(self, played: PlayedPair) -> str:
        """Told of each pair as it ends. Returns the standing to show."""
        return ""

    def missing(self) -> Iterator[tuple[Pairing, int]]:
        # Pairs outermost, so that games from one opening meet in the cache.
        for pair in range(max((own.stop for own in self.pairs.values()), default=0)):
            for pairing, own in self.pairs.items():
                if pair in own and not self.arena.journal.result(pairing.label, pair):
                    yield pairing, pair
