"""Numbered openings: a user's list, or an endless supply sampled from a network."""

import hashlib
import random
from pathlib import Path
from typing import NamedTuple, Protocol

from explore.errors import InputError, RunError
from explore.games.protocol import Game, Line
from explore.networks.files import NetworkFile
from explore.records.books.files import read_books
from explore.search.player import Player
from explore.search.settings import SearchSettings, TemperatureSettings
from explore.seeds import derive_seed
from explore.workers.jobs import GameJob, Play, PlayedGame
from explore.workers.settings import SelfPlaySettings

GAME_PLIES = 24  # of a recorded game, that make its opening
ROUND_SIZE = 128
HOTTEST = 2.0
LEAST_RANDOM = 0.25  # the share of uniform moves, once they are needed
PATIENCE = 24  # rounds in a row with few new lines
BALANCE = 0.1  # how far from an even chance a sampled opening may be


class OpeningList(NamedTuple):
    lines: tuple[Line, ...]  # distinct by position
    duplicates: int = 0
    note: str = ""  # on what was cut or left out

    def digest(self) -> str:
        return hashlib.sha256(repr(self.lines).encode()).hexdigest()


def read_opening_list(path: Path, game: Game, plies: int | None = None) -> OpeningList:
    """Each line is cut to `plies` moves. Without that, only whole games are cut."""
    distinct: dict[str, Line] = {}
    count = cut = over = 0
    for where, line, form in read_books(path, game):
        kept = GAME_PLIES if plies is None and form == "game" else plies
        opening = Line(line.start, line.moves[:kept])
        position = game.position(opening)
        if not (outcome := position.outcome(1)):
            distinct.setdefault(position.identity(), opening)
            count, cut = count + 1, cut + (opening != line)
        elif form != "list":  # nobody chose these one by one
            over += 1
        else:
            reason = outcome.reason.replace("_", " ")
            raise InputError(f"{where}: the game is already over, by {reason}.")
    notes = [f"Openings left out because their game is already over: {over}."] * bool(over)
    if not distinct:
        raise InputError(" ".join([f"{path} holds no openings.", *notes]))
    if cut and plies is None:
        notes.append(f"Each game gives its first {GAME_PLIES} plies as an opening (book_plies).")
    return OpeningList(tuple(distinct.values()), count - len(distinct), " ".join(notes))


class ListedOpenings:
    """A shuffled list, used up before any line repeats."""

    def __init__(self, lines: tuple[Line, ...], seed: int) -> None:
        self._lines = random.Random(derive_seed(seed, "openings")).sample(lines, len(lines))

    def __getitem__(self, index: int) -> Line:
        return self._lines[index % len(self._lines)]


class SampledOpenings:
    """Made in rounds of a fixed size, so opening n is the same however many are wanted."""

    def __init__(self, game: Game, play: Play, network: NetworkFile, seed: int) -> None:
        self._game, self._play, self._network, self._seed = game, play, network, seed
        self._lines: list[str] = []  # one string each, and hashes, since there may be millions
        self._seen: set[int] = set()
        self._sampled = 0
        self._temperature, self._plies = 1.0, game.opening_plies
        self._random_moves, self._starved_rounds = 0.0, 0

    def __getitem__(self, index: int) -> Line:
        while index >= len(self._lines):
            self._add_round()
        return Line(self._game.start, tuple(self._lines[index].split()))

    def _add_round(self) -> None:
        if self._starved_rounds == PATIENCE:
            self._turn_to_random_moves()
        new: list[tuple[float, Line]] = []
        for played in self._sample():
            if len(played.moves) > self._plies:
                line = Line(self._game.start, tuple(played.moves[: self._plies]))
                identity = derive_seed(self._game.position(line).identity())
                if identity not in self._seen:
                    self._seen.add(identity)
                    new.append((abs((played.values[self._plies] or 0) - 0.5), line))
        self._starved_rounds = self._starved_rounds + 1 if len(new) < ROUND_SIZE // 4 else 0
        if self._starved_rounds:
            self._widen()
        if new:
            # A network that calls nothing even still has a most even quarter.
            limit = max(BALANCE, sorted(lean for lean, _ in new)[len(new) // 4])
            self._lines += [" ".join(line.moves) for lean, line in new if lean <= limit]

    def _widen(self) -> None:
        """Lines are running out: the policy is too sharp, or there are too few of this length."""
        if self._random_moves:
            self._random_moves *= 2
            if self._random_moves > 1:
                self._random_moves, self._plies = LEAST_RANDOM, self._plies + 1
        else:
            self._temperature *= 1.25
            if self._temperature > HOTTEST:
                self._temperature, self._plies = 1.0, self._plies + 1

    def _turn_to_random_moves(self) -> None:
        """No temperature in reach softens a policy whose logits are huge."""
        if self._random_moves:
            raise RunError(
                f"only {len(self._lines)} distinct openings of {self._game.title} were found, "
                "even with random moves. Play fewer games, or use openings=first_moves or a file."
            )
        self._temperature, self._plies = 1.0, self._game.opening_plies
        self._random_moves, self._starved_rounds = LEAST_RANDOM, 0

    def _sample(self) -> list[PlayedGame]:
        search = SearchSettings(algorithm="raw", policy_temperature=self._temperature)
        in_proportion = TemperatureSettings(start=1.0, end=1.0)
        sampler = Player("openings", self._network, search, temperature=in_proportion)
        numbers = range(self._sampled, self._sampled + ROUND_SIZE)
        self._sampled += ROUND_SIZE
        start, players = Line(self._game.start), (sampler, sampler)
        mixed = SelfPlaySettings(random_moves=self._random_moves) if self._random_moves else None
        plies = self._plies + 1  # one more than is kept gives the value of the last position
        seeds = {n: derive_seed(self._seed, "openings", n) for n in numbers}
        return self._play(
            [GameJob(start, players, seed, plies, n, self_play=mixed) for n, seed in seeds.items()]
        )


class Openings(Protocol):
    def __getitem__(self, index: int) -> Line: ...


def make_openings(
    listed: OpeningList | None, game: Game, play: Play, network: NetworkFile, seed: int
) -> Openings:
    return (
        ListedOpenings(listed.lines, seed) if listed else SampledOpenings(game, play, network, seed)
    )
