"""Many searches in step: each is sequential, and their leaves share network calls."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from explore.errors import InputError, RunError
from explore.games.protocol import MAX_MOVES, Game, Line, Position
from explore.jit import for_types_of
from explore.networks.cache import Cache, find, make_cache, store_links
from explore.networks.evaluator import make_evaluator
from explore.networks.files import NetworkFile
from explore.networks.graph.runner import Network
from explore.networks.graph.trainable import Trainable
from explore.networks.loading import load_network, read_graph
from explore.networks.trunks import find_trunk, make_trunks, storage_for
from explore.search import simulation, tree
from explore.search.algorithms.dlshogi import hand_gains
from explore.search.batch import LeafBatch
from explore.search.player import Player
from explore.search.request import CompiledPlayer, Question
from explore.search.settings import SearchSettings
from explore.search.temperature import SearchResult, is_random_ply, temperature_at

CPU_LANES, CPU_LANE_WIDTH = 1, 256
GPU_LANES, GPU_LANE_WIDTH = 2, 256
MAX_TREE_NODES = 1 << 19  # in all of a searcher's trees; a node with its moves takes about 1 kB
# With a small network, a call costs as much as ten positions, and most guesses come true.
# So guesses fill a batch up to this many rows, or until rows × weights reaches the second number.
GUESSED_ROWS, GUESSED_WORK = 48, 5_000_000
LATER_NETWORKS = 12  # kept beside the players' own: a wave of students, and their opponent


class Searcher:
    """Slots form lanes that take turns, so that one lane's batch runs while another searches.

    Neighbouring slots are in different lanes, so that even a few searches use them all.
    """

    def __init__(
        self,
        game: Game,
        load: Callable[[NetworkFile], Network],
        precision: str,
        cache: Cache,
        lanes: int,
        lane_width: int,
        networks_kept: int,
    ) -> None:
        """Past `networks_kept`, idle networks are let go: training never stops making more."""
        self._networks_kept = networks_kept
        self.game, self._load, self._cache = game, load, cache
        self._read_graph = functools.lru_cache(networks_kept)(read_graph)
        self._lane, self._lane_width = 0, lane_width
        self._lanes: list[dict[tuple[str, bool], LeafBatch]] = [{} for _ in range(lanes)]
        self._new_links: list[list[int]] = [[] for _ in range(lanes)]  # names and keys in turn
        self.slots = lanes * lane_width
        self.evaluations = 0
        self._work: dict[int, tuple[Position, CompiledPlayer, LeafBatch]] = {}
        self._adapters: dict[int, Any] = {}  # by slot: see `Algorithm`
        self._own_searches: dict[int, Any] = {}
        self._forest = tree.Forest(
            status=np.zeros(self.slots, np.int8),
            searches=np.zeros(self.slots, tree.SEARCH),
            nodes=np.zeros((self.slots, 1), tree.NODE),
            edges=np.zeros((self.slots, 2 * MAX_MOVES), tree.EDGE),
            trails=np.zeros((self.slots, 1), np.int64),
            requests=np.zeros(64 * lane_width, np.int64),
            hand_gains=hand_gains(),
        )
        self._asked = self._forest.searches[list(tree.ASKED)]
        self._records = self._forest.searches.view(np.uint8).reshape(self.slots, -1)
        self._find = for_types_of(find, cache, 0)
        self._read_root = for_types_of(simulation.read_root, self._forest, 0, np.zeros((7, 2)))
        self._trunk_needs = (0, 1)
        self.buffers = tree.Buffers(
            heads=np.zeros((self.slots, 1), np.float32),
            trunks=make_trunks(*self._trunk_needs, storage_for(precision)),
            labels=np.zeros((2, 1), np.int16),
            chances=np.zeros((self.slots, 1), np.float32),
            path=np.zeros(1, np.int64),
        )

    def ask(self, slot: int, question: Question) -> None:
        """Start a search. Its position must stay as it is until the result comes."""
        position, compiled, ply, plies_left, seed, exhaustive, _, game_seed = question
        player, algorithm, length = compiled.player, compiled.algorithm, len(position.trail)
        if algorithm.own_search:
            self._own_searches[slot] = algorithm.own_search(question)
            return
        self._reserve(compiled.most_nodes, length)
        batch = self._batch(slot, player.network, algorithm.needs_trunks)
        self._work[slot] = position, compiled, batch
        forest = self._forest
        forest.trails[slot, :length] = position.trail
        self._records[slot] = compiled.record_bytes  # far faster than field by field
        self._asked[slot] = (
            slot,
            seed,
            seed if game_seed is None else game_seed,
            length,
            plies_left,
            position.turn,
            compiled.root_temperature(ply),
            algorithm.skips_forced_moves and not exhaustive,
            algorithm.stops_early and not (exhaustive or temperature_at(player.temperature, ply)),
            algorithm.like_dlshogi and not is_random_ply(player.temperature, ply),
        )
        if algorithm.adapter:
            search = forest.searches[slot]
            self._adapters[slot] = algorithm.adapter(self, search, question, batch)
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

    def best_line(self, slot: int) -> tuple[list[int], float, int]:
        """Of a slot's latest tree: the most visited moves, the first's value, and all visits."""
        search, nodes, edges = self._tree(slot)
        node, path = nodes[0], []
        while search["node_count"]:
            children = edges["child"][node["first_edge"] :][: node["edge_count"]]
            if not (children := children[children != tree.NO_CHILD]).size:
                break
            path.append(node := nodes[children[nodes["visits"][children].argmax()]])
        value = 1 - path[0]["total"] / path[0]["visits"] if path else tree.DRAW
        return [int(edges[x["edge"]]["move"]) for x in path], value, int(nodes[0]["visits"]) - 1

    def trainable_copy(self, file: NetworkFile) -> Trainable:
        return Trainable(self._read_graph(file), self._load(file).device)

    def reserve_heads(self, batch: LeafBatch, head_size: int, nodes: int) -> None:
        """Make room in every slot for a policy head, and for the trunks of so many nodes."""
        heads, trunks = self.buffers.heads, self.buffers.trunks
        if (more := head_size - heads.shape[1]) > 0:
            heads = np.pad(heads, ((0, 0), (0, more)))
        rows, width = self._trunk_needs
        needs = max(rows, len(heads) * nodes), max(width, self.game.shape.side**2 * batch.channels)
        if needs != self._trunk_needs:
            self._trunk_needs, trunks = needs, make_trunks(*needs, trunks.rows.dtype)
        self.buffers = self.buffers._replace(heads=heads, trunks=trunks, labels=batch.labels)

    def _step_trees(self) -> list[tuple[int, SearchResult]]:
        self._lane = (self._lane + 1) % len(self._lanes)
        batches = self._lanes[self._lane].values()
        self.evaluations += sum(batch.land(self.buffers.trunks) for batch in batches)

        # Only now, or another lane could overwrite them, and would again at every turn.
        store_links(self._cache.links, np.array(self._new_links[self._lane], np.int64))

        simulation.advance(self._forest, self._cache, self.buffers, self._lane, len(self._lanes))
        links = self._serve_requests(guessed=False)
        for batch in batches:
            if spare := batch.spare_rows:
                slots = np.array(batch.waiting_slots, np.int64)
                simulation.look_ahead(self._forest, self._cache, self.buffers, slots, spare)
                links = self._serve_requests(guessed=True) + links  # a guess gives way
            batch.launch()
        self._new_links[self._lane] = links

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

    def _serve_requests(self, guessed: bool) -> list[int]:
        """Queue the positions that the cache lacks. Returns the links to them."""
        cache, work, find = self._cache, self._work, self._find
        links: list[int] = []
        requests = self._forest.requests[: self._forest.requests[0]].tolist()
        start, end = 1, len(requests)
        while start < end:
            slot, link, length = requests[start : start + 3]
            start += 3 + length
            path = requests[start - length : start]
            position, compiled, batch = work[slot]
            for move in path:
                position.push(move)
            key = position.key()
            if link:
                links += link, key
            if not guessed:
                batch.waiting_slots.append(slot)
            key ^= compiled.salt
            known = find(cache, key) >= 0
            if known and not link and compiled.algorithm.needs_trunks:  # it is passed through
                known = find_trunk(self.buffers.trunks, key) >= 0
            if not known and key not in batch.keys:
                batch.add(position, key, compiled.mate_depth)
            for _ in path:
                position.pop()
        return links

    def _result(self, slot: int) -> SearchResult:
        forest = self._forest
        forest.status[slot] = tree.IDLE
        position, compiled, _ = self._work.pop(slot)
        if adapter := self._adapters.pop(slot, None):
            adapter.learn(*self._tree(slot))
        table = np.zeros((7, forest.nodes[slot, 0]["edge_count"]))
        top, value = self._read_root(forest, slot, table)
        if not table.size:  # the mate search has won the game
            move = position.mating_move(compiled.mate_depth)
            table = np.array([[move], [1], [0], [1], [0], [1], [1]], float)
        proofs = table[6] if compiled.algorithm.like_dlshogi else None
        return SearchResult(
            table[0], table[1], table[2], table[3], table[4], table[5], top, value, proofs=proofs
        )

    def _tree(self, slot: int) -> tuple[tree.Struct, tree.Nodes, tree.Edges]:
        return self._forest.searches[slot], self._forest.nodes[slot], self._forest.edges[slot]

    def _batch(self, slot: int, network: NetworkFile, with_trunk: bool) -> LeafBatch:
        batches = self._lanes[slot % len(self._lanes)]
        if (network.key, with_trunk) not in batches:
            if len(batches) >= self._networks_kept:
                in_use = [batch for _, _, batch in self._work.values()]
                for key in [key for key, batch in batches.items() if batch not in in_use]:
                    del batches[key]
            loaded = self._load(network)
            evaluator = make_evaluator(loaded, self._lane_width, with_trunk)
            least = min(self._lane_width, GUESSED_ROWS, GUESSED_WORK // loaded.weight_count)
            batches[network.key, with_trunk] = LeafBatch(self.game, evaluator, self._cache, least)
        return batches[network.key, with_trunk]

    def _reserve(self, nodes: int, plies: int) -> None:
        if nodes > self._forest.nodes.shape[1]:
            self._widen("nodes", nodes)
            requests = np.zeros(64 * self._lane_width + nodes, np.int64)
            self._forest = self._forest._replace(requests=requests)
        if plies + nodes > self._forest.trails.shape[1]:
            self._widen("trails", 2 * plies + nodes)

    def _widen(self, name: str, width: int) -> None:
        old = getattr(self._forest, name)
        new = np.zeros((self.slots, width), old.dtype)
        busy = list(self._work)  # pages of unused rows stay untouched, and cost nothing
        new[busy, : old.shape[1]] = old[busy]
        self._forest = forest = self._forest._replace(**{name: new})
        forest.nodes["adapted_at"][busy] = -1
        chances = np.zeros(forest.edges.shape, np.float32)
        path = np.zeros(forest.nodes.shape[1], np.int64)
        self.buffers = self.buffers._replace(chances=chances, path=path)


def make_searcher(
    game: Game,
    players: Sequence[Player],
    device: str,
    precision: str,
    lanes: tuple[int, int] | None = None,
    halvings: int = 0,
) -> Searcher:
    """With its kernels compiled and these networks tried. Raises InputError if one cannot play.

    `lanes` is how many there are, and how many searches each has: by default, as many as fit,
    halved so many times.
    """
    kept = len({player.network for player in players}) + LATER_NETWORKS
    load = functools.lru_cache(kept)(lambda file: load_network(file, game, device, precision))
    fitting = MAX_TREE_NODES // max(player.algorithm.most_simulations for player in players)
    for player in players:
        algorithm, network = player.algorithm, load(player.network)
        if problem := algorithm.problem_with(network):
            raise InputError(f"{player.network.path}: {problem}")
        fitting = min(fitting, algorithm.searches_that_fit(network, precision))
    count, width = (CPU_LANES, CPU_LANE_WIDTH) if device == "cpu" else (GPU_LANES, GPU_LANE_WIDTH)
    count, width = lanes or (count, max(1, min(width, fitting // count) >> halvings))
    searcher = Searcher(game, load, precision, make_cache(), count, width, kept)
    trials = ((p.network, p.search.algorithm if p.has_network else "raw") for p in players)
    for file, name in dict.fromkeys(trials):
        compiled = CompiledPlayer(Player("warm-up", file, SearchSettings(name, simulations=2)))
        searcher.ask(0, Question(game.position(Line(game.start)), compiled, 0, 100, 0))
        try:
            while not searcher.step():
                pass
        except RunError as error:
            raise InputError(f"{file.path}: {error}") from error
    return searcher
