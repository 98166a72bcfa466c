"""Numbered openings: a user's list, or an endless supply sampled from a network."""

import hashlib
import random
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Protocol

from explore.errors import InputError, RunError
from explore.games.protocol import Game, Line
from explore.games.shogi.hcp import HCP_BYTES, sfen_of_hcp
from explore.networks.files import NetworkFile
from explore.search.player import Player
from explore.search.settings import SearchSettings, TemperatureSettings
from explore.seeds import derive_seed
from explore.workers.jobs import GameJob, Play, PlayedGame
from explore.workers.settings import SelfPlaySettings

MAX_LIST_BYTES = 64 << 20
ROUND_SIZE = 128
HOTTEST = 2.0
LEAST_RANDOM = 0.25  # the share of uniform moves, once they are needed
PATIENCE = 24  # rounds in a row with few new lines
BALANCE = 0.1  # how far from an even chance a sampled opening may be


class OpeningList(NamedTuple):
    lines: tuple[Line, ...]  # distinct by position
    duplicates: int = 0

    def digest(self) -> str:
        return hashlib.sha256(repr(self.lines).encode()).hexdigest()


def read_opening_list(path: Path, game: Game) -> OpeningList:
    if not path.is_file():
        raise InputError(
            f"there is no opening list {path}. Give `sampled`, `none`, `first_moves` or a file."
        )
    if path.stat().st_size > MAX_LIST_BYTES:
        raise InputError(f"{path} is over {MAX_LIST_BYTES >> 20} MB. Use a part of it.")
    distinct: dict[str, Line] = {}
    count = 0
    for number, item in _items(path):
        try:
            line = game.parse_line(sfen_of_hcp(item) if isinstance(item, bytes) else item)
            position = game.position(line)
            if outcome := position.outcome(1):
                raise ValueError(f"the game is already over, by {outcome.reason.replace('_', ' ')}")
        except ValueError as error:
            where = f" position {number}" if isinstance(item, bytes) else number
            raise InputError(f"{path}:{where}: {error}.") from error
        distinct.setdefault(position.identity(), line)
        count += 1
    if not distinct:
        raise InputError(f"{path} holds no openings.")
    return OpeningList(tuple(distinct.values()), count - len(distinct))


def _items(path: Path) -> Iterator[tuple[int, str | bytes]]:
    """Numbered records of an hcp file, or else numbered lines without their comments."""
    if path.suffix.lower() == ".hcp":
        with path.open("rb") as records:
            yield from enumerate(iter(lambda: records.read(HCP_BYTES), b""), 1)
        return
    # Positions are ASCII, so a comment in another encoding does no harm.
    with path.open(encoding="utf-8-sig", errors="replace") as lines:
        for number, line in enumerate(lines, 1):
            if "\0" in line:
                raise InputError(
                    f"{path} is not UTF-8 text. Save it as UTF-8, or name it .hcp if it is one."
                )
            if text := re.split("#|//", line)[0].strip():
                yield number, text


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
