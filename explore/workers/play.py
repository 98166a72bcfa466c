"""Plays jobs. Each is a generator that asks for searches and is sent their results.

An outside engine is asked directly instead, and the worker waits. So an engine never shares its
core with our searches, and its clock runs only while it thinks.
"""

import heapq
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from typing import Any

from explore.games.protocol import FORFEITS, Game, Outcome, Position
from explore.jit import mix, uniform
from explore.rating.variety import disagreement
from explore.records import hcpe
from explore.search.request import Question
from explore.search.searcher import Searcher
from explore.search.temperature import SearchResult, move_distribution, temperature_at
from explore.usi.client import Answer
from explore.usi.process import EngineFailure
from explore.usi.scores import centipawns_of
from explore.workers.engines import Engines
from explore.workers.jobs import GameJob, PlayedGame, ProbeJob, Turn
from explore.workers.settings import DrawSettings
from explore.workers.turns import SearchedTurns, compiled_player


def play_game(
    game: Game, engines: Engines, job: GameJob, turns: list[Turn], clock: Callable[[], float]
) -> Generator[Question, SearchResult, PlayedGame]:
    """It adds each move to `turns`, where the caller can see how far it is.

    `clock` gives the seconds that count toward a search of ours.
    """
    position = game.position(job.opening)
    seated = {
        side: engines.take(player) for side, player in enumerate(job.players) if player.is_engine
    }
    own_turns, self_play = SearchedTurns(job), job.self_play
    random_moves = self_play.random_moves if self_play else 0
    moves: list[str] = []
    times_ms: list[int] = []
    first_to_give_up, limit = None, min(job.max_plies, job.stop_after)
    while not (
        outcome := position.outcome(limit - len(moves), declares=position.turn not in seated)
    ):
        if job.draw and _is_drawn(turns, job.draw):
            outcome = Outcome(None, "adjudication")
            break
        ply, mover, spent_ms = len(moves), position.turn, 0
        turn: Turn | Outcome
        if ply < len(job.so_far) and job.so_far[ply].move in position.legal_moves():
            turn = job.so_far[ply]
        elif mover in seated:
            other = seated.get(1 - mover)
            other_clock = other.clock_ms if other and other.settings.timed else None
            try:
                answer = seated[mover].think(job.opening.then(*moves), mover, other_clock)
                turn, spent_ms = _refereed(answer, position), answer.milliseconds
            except EngineFailure as failure:
                engines.report_failure(job.players[mover], seated.pop(mover), failure)
                turn = Outcome(1 - mover, failure.reason, str(failure))
        else:
            started = clock()
            turn = yield from own_turns.take(position, ply)
            spent_ms = round(1000 * (clock() - started))

        if isinstance(turn, Outcome):
            outcome = turn
            break
        hopeless = turn.value is not None and turn.value < (job.resign_below or 0)
        if hopeless and first_to_give_up is None:
            first_to_give_up = mover
            if not job.play_out:
                outcome = Outcome(1 - mover, "resignation")
                break
        if random_moves and uniform(job.seed, -2 - ply) < random_moves:
            turn = _at_random(turn, position, mix(~job.seed, ply))
        position.play(turn.move)
        moves.append(position.notation(turn.move))
        turns.append(turn)
        times_ms.append(spent_ms)

    for side, engine in seated.items():
        engines.give_back(engine, {None: "draw", side: "win"}.get(outcome.winner, "lose"))
    hcpe3 = b""
    if self_play and turns and outcome.reason not in FORFEITS:
        targets = [(turn.move, turn.value, turn.candidates) for turn in turns]
        hcpe3 = hcpe.hcpe3_game(game, job.opening, targets, outcome)
    return PlayedGame(
        outcome,
        moves,
        [turn.value and round(turn.value, 4) for turn in turns],
        [turn.visits for turn in turns],
        [turn.top for turn in turns],
        first_to_give_up,
        hcpe3,
        own_turns.trace.gradient(outcome.winner) if own_turns.trace else None,
        times_ms if any(player.engine.timed for player in job.players) else None,
    )


def _is_drawn(turns: list[Turn], rule: DrawSettings) -> bool:
    return len(turns) >= max(rule.after, rule.plies) and all(
        turn.value is not None and abs(centipawns_of(turn.value)) <= (rule.score or 0)
        for turn in turns[-rule.plies :]
    )


def _at_random(turn: Turn, position: Position, draw: int) -> Turn:
    legal = sorted(position.legal_moves())
    move = legal[draw % len(legal)]
    return turn if move == turn.move else turn._replace(move=move, visits=0, top=False)


def _refereed(answer: Answer, position: Position) -> Turn | Outcome:
    opponent = 1 - position.turn
    if answer.move == "resign":
        return Outcome(opponent, "resignation")
    if answer.move == "win":
        return position.outcome(1, declares=True) or Outcome(opponent, "illegal_declaration")
    if (move := position.parse_move(answer.move)) is None:
        return Outcome(opponent, "illegal_move", f"it played {answer.move[:20]!r}")
    return Turn(move, answer.value, answer.nodes, True, hcpe.only_candidate(move))


def probe(
    game: Game, engines: Engines, job: ProbeJob
) -> Generator[Question, SearchResult, list[float]]:
    position = game.position(job.position)
    if job.players[0].is_engine:  # it shows no distribution, only a move
        first, second = (_replay(engines, job, position.turn) for _ in range(2))
        return [float(first != second)] * len(job.players)
    # The hottest one's search runs to its end if any needs that.
    compiled = compiled_player(
        max(job.players, key=lambda x: temperature_at(x.temperature, job.ply))
    )
    runs = []
    for run in range(2):
        seed = mix(job.seed, run)
        runs.append((yield Question(position, compiled, job.ply, job.max_plies - job.ply, seed)))
    return [
        disagreement(*(move_distribution(result, player.temperature, job.ply) for result in runs))
        for player in job.players
    ]


def _replay(engines: Engines, job: ProbeJob, turn: int) -> str:
    player = job.players[0]
    while True:
        engine = engines.take(player)
        try:
            move = engine.think(job.position, turn).move
        except EngineFailure as failure:
            engines.report_failure(player, engine, failure)  # raises once it has failed too often
        else:
            engines.give_back(engine)
            return move


class Lockstep:
    """Plays many jobs at once, each in a slot of one searcher."""

    def __init__(self, game: Game, searcher: Searcher, engines: Engines | None = None) -> None:
        self._game, self._searcher = game, searcher
        self._engines = engines or Engines()
        self._queue: deque[tuple[int, GameJob | ProbeJob]] = deque()
        self._free_slots = list(range(searcher.slots))  # a heap: the lowest fill the lanes evenly
        self._running: dict[int, tuple[int, Generator[Question, Any, Any]]] = {}
        self._turns: dict[int, tuple[list[Turn], int]] = {}  # and how many have been reported
        self._seconds_each = 0.0  # the time of every step, shared among the searches in it

    @property
    def busy(self) -> bool:
        return bool(self._queue or self._running)

    def submit(self, jobs: list[tuple[int, GameJob | ProbeJob]]) -> None:
        self._queue.extend(jobs)

    def gather(self, jobs: Sequence[GameJob]) -> list[PlayedGame]:
        """These games, in their order. No other job may be in play."""
        games: dict[int, PlayedGame] = {}
        self.submit(list(enumerate(jobs)))
        while self.busy:
            games.update(self.step())
        return [games[number] for number in range(len(jobs))]

    def new_moves(self) -> list[tuple[int, int, list[Turn]]]:
        """Since the last call, in the games that could be resumed: job, first ply and turns."""
        new = [(job, n, turns[n:]) for job, (turns, n) in self._turns.items() if turns[n:]]
        self._turns = {job: (turns, len(turns)) for job, (turns, _) in self._turns.items()}
        return new

    def step(self) -> list[tuple[int, Any]]:
        """Advance by one network call. Returns the numbers and results of the jobs that ended."""
        answers: list[tuple[int, Any]] = []
        while self._queue and self._free_slots:
            (number, job), slot = self._queue.popleft(), heapq.heappop(self._free_slots)
            if isinstance(job, GameJob):
                turns: list[Turn] = []
                game = play_game(self._game, self._engines, job, turns, lambda: self._seconds_each)
                self._running[slot] = number, game
                if job.can_resume:
                    self._turns[number] = turns, len(job.so_far)
            else:
                self._running[slot] = number, probe(self._game, self._engines, job)
            answers.append((slot, None))
        started, searches = time.perf_counter(), len(self._running) - len(answers)
        answers += self._searcher.step()
        self._seconds_each += (time.perf_counter() - started) / max(1, searches)

        ended = []
        for slot, answer in answers:
            number, task = self._running[slot]
            try:
                self._searcher.ask(slot, task.send(answer))
            except StopIteration as stop:
                ended.append((number, stop.value))
                del self._running[slot]
                self._turns.pop(number, None)
                heapq.heappush(self._free_slots, slot)
        return ended
