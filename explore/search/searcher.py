"""Many searches in step: each is sequential, and their leaves share network calls."""

from array import array
from collections.abc import Callable
from typing import Any

import numpy as np

from explore.games.protocol import MAX_MOVES, Game, Position
from explore.jit import for_types_of
from explore.networks.cache import Cache, link_and_find, relink
from explore.networks.evaluator import Evaluator
from explore.networks.files import NetworkFile
from explore.networks.graph.trainable import Trainable
from explore.networks.trunks import find_trunk
from explore.search import simulation, tree
from explore.search.batch import LeafBatch
from explore.search.request import CompiledPlayer, Question
from explore.search.temperature import SearchResult, temperature_at
from explore.search.workspace import Workspace


class Searcher:
    """Slots form lanes that take turns, so that one lane's batch runs while another searches."""

    def __init__(
        self,
        game: Game,
        make_evaluator: Callable[[NetworkFile, int, bool], Evaluator],
        make_model: Callable[[NetworkFile], Trainable],
        precision: str,
        cache: Cache,
        lanes: int,
        lane_width: int,
        networks_kept: int,
    ) -> None:
        """Past `networks_kept`, idle networks are let go: training never stops making more."""
        self._networks_kept = networks_kept
        self._game, self._make_evaluator, self._cache = game, make_evaluator, cache
        self._link_and_find = for_types_of(link_and_find, cache, 0, 0, 0)
        self._lane, self._lane_width = 0, lane_width
        self._lanes: list[dict[tuple[str, bool], LeafBatch]] = [{} for _ in range(lanes)]
        self._awaited_links = [array("q") for _ in range(lanes)]
        self.slots = lanes * lane_width
        self.evaluations = 0
        self._workspace = Workspace(game, self.slots, make_model, precision)
        self._work: dict[int, tuple[Position, CompiledPlayer, LeafBatch]] = {}
        self._adapters: dict[int, Any] = {}  # by slot: see `Algorithm`
        self._own_searches: dict[int, Any] = {}
        self._requests = np.zeros(64 * lane_width, np.int64)
        self._forest = tree.Forest(
            status=np.zeros(self.slots, np.int8),
            searches=np.zeros(self.slots, tree.SEARCH),
            nodes=np.zeros((self.slots, 1), tree.NODE),
            edges=np.zeros((self.slots, 2 * MAX_MOVES), tree.EDGE),
            trails=np.zeros((self.slots, 1), np.int64),
        )

    def ask(self, slot: int, question: Question) -> None:
        """Start a search. Its position must stay as it is until the result comes."""
        position, compiled, ply, plies_left, seed, exhaustive, _, game_seed = question
        player, algorithm, length = compiled.player, compiled.algorithm, len(position.trail)
        if algorithm.own_search:
            self._own_searches[slot] = algorithm.own_search(question)
            return
        self._reserve(compiled.simulations + 1, length)
        batch = self._batch(slot, player.network, algorithm.needs_trunks)
        self._work[slot] = position, compiled, batch
        forest = self._forest
        forest.trails[slot, :length] = position.trail
        simulation.begin(
            forest.searches,
            slot,
            compiled.record,
            seed,
            seed if game_seed is None else game_seed,
            length,
            plies_left,
            compiled.root_temperature(ply),
            algorithm.skips_forced_moves and not exhaustive,
            algorithm.stops_early and not (exhaustive or temperature_at(player.temperature, ply)),
        )
        if algorithm.adapter:
            search = forest.searches[slot]
            self._adapters[slot] = algorithm.adapter(self._workspace, search, question, batch)
        forest.status[slot] = tree.RUNNING

    def cut_short(self, slot: int) -> None:
        """End a search as soon as its root is known."""
        self._forest.searches["simulations"][slot] = 0
        if slot in self._own_searches:
            self._own_searches[slot].cut_short()

    def step(self) -> list[tuple[int, SearchResult]]:
        """Make one network call for the next lane. Returns the searches that have finished."""
        finished = self._step_trees() if self._work else []
        for slot, search in list(self._own_searches.items()):
            if result := search.step():
                finished.append((slot, result))
                del self._own_searches[slot]
        return finished

    def _step_trees(self) -> list[tuple[int, SearchResult]]:
        self._lane = (self._lane + 1) % len(self._lanes)
        batches = self._lanes[self._lane].values()
        buffers = self._workspace.buffers
        self.evaluations += sum(batch.land(buffers.trunks) for batch in batches)

        # A guess or another lane may have overwritten them, and would again at every turn.
        relink(self._cache.links, np.array(self._awaited_links[self._lane]))
        self._awaited_links[self._lane] = array("q")

        first, end = self._lane * self._lane_width, (self._lane + 1) * self._lane_width
        simulation.advance(self._forest, self._cache, buffers, self._requests, first, end)
        self._serve_requests(guessed=False)
        for batch in batches:
            if spare := batch.spare_rows:
                slots = np.array(batch.waiting_slots)
                simulation.look_ahead(
                    self._forest, self._cache, buffers, self._requests, slots, spare
                )
                self._serve_requests(guessed=True)
            batch.launch()

        status = self._forest.status
        stopped = np.flatnonzero(status >= tree.FINISHED).tolist()
        if stopped and tree.OUT_OF_EDGES in status:
            self._widen("edges", self._forest.edges.shape[1] * 3 // 2)
            status[status == tree.OUT_OF_EDGES] = tree.RUNNING
        for slot in stopped:
            if status[slot] == tree.PAUSED:
                self._adapters[slot].resume(*self._tree(slot))
                status[slot] = tree.RUNNING
        return [(slot, self._result(slot)) for slot in stopped if status[slot] == tree.FINISHED]

    def _serve_requests(self, guessed: bool) -> None:
        cache, work, awaited = self._cache, self._work, self._awaited_links[self._lane]
        requests = self._requests[1 : self._requests[0]].tolist()
        start, end = 0, len(requests)
        while start < end:
            slot, link, length = requests[start : start + 3]
            start += 3 + length
            path = requests[start - length : start]
            position, compiled, batch = work[slot]
            for move in path:
                position.push(move)
            key = position.key()
            if not guessed:
                batch.waiting_slots.append(slot)
                if link:
                    awaited.fromlist([link, key])
            salted = key ^ compiled.salt
            known = self._link_and_find(cache, link, key, compiled.salt)
            if known and not link and compiled.algorithm.needs_trunks:  # it is passed through
                known = find_trunk(self._workspace.buffers.trunks, salted) >= 0
            if not known and salted not in batch.keys:
                batch.add(position, salted, compiled.mate_depth)
            for _ in path:
                position.pop()

    def _result(self, slot: int) -> SearchResult:
        forest = self._forest
        forest.status[slot] = tree.IDLE
        position, compiled, _ = self._work.pop(slot)
        if adapter := self._adapters.pop(slot, None):
            adapter.learn(*self._tree(slot))
        table, top, value = simulation.read_root(forest.searches, forest.nodes, forest.edges, slot)
        if not table.size:  # the mate search has won the game
            move = position.mating_move(compiled.mate_depth)
            table = np.array([[move], [1], [0], [1], [0], [1]], float)
        return SearchResult(table[0], table[1], table[2], table[3], table[4], table[5], top, value)

    def _tree(self, slot: int) -> tuple[tree.Struct, tree.Nodes, tree.Edges]:
        return self._forest.searches[slot], self._forest.nodes[slot], self._forest.edges[slot]

    def _batch(self, slot: int, network: NetworkFile, with_trunk: bool) -> LeafBatch:
        batches = self._lanes[slot // self._lane_width]
        if (network.key, with_trunk) not in batches:
            if len(batches) >= self._networks_kept:
                in_use = [batch for _, _, batch in self._work.values()]
                for key in [key for key, batch in batches.items() if batch not in in_use]:
                    del batches[key]
            evaluator = self._make_evaluator(network, self._lane_width, with_trunk)
            batches[network.key, with_trunk] = LeafBatch(self._game, evaluator, self._cache)
        return batches[network.key, with_trunk]

    def _reserve(self, nodes: int, plies: int) -> None:
        if nodes > self._forest.nodes.shape[1]:
            self._widen("nodes", nodes)
            self._requests = np.zeros(64 * self._lane_width + nodes, np.int64)
        if plies + nodes > self._forest.trails.shape[1]:
            self._widen("trails", 2 * plies + nodes)

    def _widen(self, name: str, width: int) -> None:
        old = getattr(self._forest, name)
        new = np.zeros((self.slots, width), old.dtype)
        busy = list(self._work)  # pages of unused rows stay untouched, and cost nothing
        new[busy, : old.shape[1]] = old[busy]
        self._forest = self._forest._replace(**{name: new})
        self._workspace.fit(self._forest)
