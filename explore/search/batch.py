"""The positions that one network is about to evaluate, on their way into the cache."""

import struct

import numpy as np

from explore.errors import RunError
from explore.games.protocol import MAX_MOVES, Game, Position
from explore.jit import for_types_of
from explore.networks.cache import Cache, store, store_batch
from explore.networks.evaluator import Evaluator
from explore.networks.trunks import Trunks, store_trunks

_PACKERS = [struct.Struct(f"{count}i").pack for count in range(MAX_MOVES + 1)]  # by move count


class LeafBatch:
    def __init__(self, game: Game, evaluator: Evaluator, cache: Cache, least_rows: int) -> None:
        self._evaluator, self._cache, self._least_rows = evaluator, cache, least_rows
        self._encoder = game.encoder(evaluator.planes, evaluator.scalars)
        self.labels, self.channels = self._encoder.labels, evaluator.trunk_channels
        self._places = evaluator.places.astype(self.labels.dtype)[self.labels]
        self._store = for_types_of(store, cache, 0, 0.0, 0, 0)
        self._clear()

    def _clear(self) -> None:
        self.keys: set[int] = set()
        self.waiting_slots: list[int] = []
        self._positions: list[int] = []
        self._moves = bytearray()

    @property
    def spare_rows(self) -> int:
        """Rows that cost little or nothing, since the network is called anyway."""
        count = len(self.keys)
        return count and self._evaluator.batch_size(max(count, self._least_rows)) - count

    def add(self, position: Position, key: int, mate_depth: int) -> None:
        """Queue a position, unless the rules already give its value."""
        if plies := position.plies_to_win(mate_depth):
            self._store(self._cache, key, 1.0, 0, plies)
            return
        moves = tuple(position.legal_moves())
        if not moves:
            self._store(self._cache, key, 0.0, 0, 0)
            return
        self._encoder.encode(position, len(self.keys))
        self.keys.add(key)
        self._positions += key, position.turn, len(moves)
        self._moves += _PACKERS[len(moves)](*moves)

    def launch(self) -> None:
        if self.keys:
            self._evaluator.launch(len(self.keys))

    def land(self, trunks: Trunks) -> int:
        """Wait for the network and cache its answers. Returns how many there were."""
        count = len(self.keys)
        if count:
            positions, moves = (
                np.array(self._positions, np.int64),
                np.frombuffer(self._moves, np.int32),
            )
            logits, values, *trunk = self._evaluator.collect()
            if trunk:
                store_trunks(trunks, positions[::3], *trunk)
            if not store_batch(self._cache, positions, moves, self._places, logits, values):
                raise RunError(
                    "the network gave a logit that is not finite or a value outside 0 to 1. "
                    "If it overflows in half precision, use precision=fp32."
                )
        self._clear()
        return count
