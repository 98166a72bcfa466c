"""`explore tournament`: ratings for several players."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from explore.arena.arena import Arena
from explore.arena.schedule import Schedule
from explore.arena.tournament import make_pairings, rate_together
from explore.commands.estimate import Workload
from explore.commands.run import Command, Run, Settings, warn_of_copies
from explore.config import schema
from explore.config.conditions import conditions_sentence
from explore.config.overrides import Overrides, read_overrides
from explore.config.runs import Keys, lettered
from explore.errors import InputError
from explore.fields import setting
from explore.rating.elo import Rating
from explore.rating.score import Score, Totals
from explore.records.files import write_csv
from explore.records.journal import MAX_GAMES
from explore.reporting import wording
from explore.reporting.report import Interim, Report
from explore.reporting.wording import Table, bounds, signed
from explore.results import Inline, as_dict

MAX_PLAYERS = 100


@dataclass(frozen=True)
class TournamentSettings:
    games: int = setting(
        200,
        "Games in each pairing; with `openings=first_moves`, all of them if unset",
        2,
        MAX_GAMES,
    )
    format: str = setting(
        "round_robin",
        "In a `gauntlet`, only the first player meets the others",
        choices=("round_robin", "gauntlet"),
    )


TOURNAMENT_KEYS = schema.keys_of(TournamentSettings)


@dataclass(frozen=True)
class Entrant:
    name: str
    forfeits: int
    rating: Inline[Rating]  # against the first player


@dataclass(frozen=True)
class Meeting:
    a: str
    b: str
    score: Inline[Score]


@dataclass(frozen=True)
class TournamentResult:
    strongest: str | None
    ratings: list[Entrant]
    differences: list[list[Rating]]
    matches: list[Meeting]
    totals: Inline[Totals]
    looks: int


class Tournament(Command[TournamentResult]):
    kind, size_key, children = "tournament", "games", "pairings"

    def __init__(self, names: Sequence[str], overrides: Overrides) -> None:
        if not 2 <= len(names) <= MAX_PLAYERS:
            raise InputError(f"a tournament takes 2 to {MAX_PLAYERS} players, not {len(names)}.")
        keys = Keys(read_overrides(overrides), TOURNAMENT_KEYS, roles := lettered(names))
        keys.require_even("games")
        players, (self.run, self.openings) = keys.players(), keys.run()
        if self.openings and self.run.openings == "first_moves":
            keys.values.setdefault("games", 2 * len(self.openings.lines))
        self.tournament = schema.build(TournamentSettings, keys.values)
        self.roles = dict(zip(roles, players, strict=True))
        # The first player is the one that ratings count from, so its network samples the openings.
        self.players, self.most_pairs = players[::-1], self.tournament.games * len(players) ** 2
        self.title = f"tournament of {', '.join(player.name for player in players)}"[:200]
        self._pairings = make_pairings(players, self.tournament.format == "gauntlet")

    def settings(self) -> Settings:
        return schema.values_of(self.tournament)

    def identity(self) -> Settings:
        players = [player.fingerprint() for player in self.roles.values()]
        return {"format": self.tournament.format, "players": players}

    def check(self, arena: Arena) -> None:
        warn_of_copies(arena, list(self._pairings.values()), self.tournament.games // 2)

    def workload(self, arena: Arena, size: int) -> Workload:
        games = size * len(self._pairings) + arena.tail_games
        return [(self.players, games * arena.typical_plies)]

    def work(self, run: Run, size: int) -> TournamentResult:
        arena, pairs, look = run.arena, size // 2, run.arena.journal.look(size)
        Schedule(arena, dict.fromkeys(self._pairings.values(), pairs)).play("Playing")
        tallies = {pairing: arena.tally(pairing, pairs) for pairing in self._pairings.values()}
        meetings, forfeits = [], Counter[str]()
        for pairing, tally in tallies.items():
            a, b, score = pairing.a, pairing.b, Score.of(pairing.label, tally, look)
            meetings.append(Meeting(a.name, b.name, score))
            forfeits.update({a.name: tally.forfeits["a"], b.name: tally.forfeits["b"]})
            conditions = [conditions_sentence([a, b], arena.game)]
            run.publish_match(f"{a.name} vs {b.name}", a, b, score, {}, conditions)
        names = [player.name for player in self.roles.values()]
        gaps, leader = rate_together(arena, self._pairings, pairs, look)
        return TournamentResult(
            strongest=None if leader is None else names[leader],
            ratings=[Entrant(x, forfeits[x], row[0]) for x, row in zip(names, gaps, strict=True)],
            differences=gaps,
            matches=meetings,
            totals=replace(Totals.of(*tallies.values()), forfeits_by_player=forfeits),
            looks=look,
        )

    def interim(self, run: Run) -> Interim:
        from explore.reporting import plots

        arena, pairings = run.arena, self._pairings
        if not (pairs := min(arena.journal.pairs_in_order(x.label) for x in pairings.values())):
            return Interim()
        gaps, _ = rate_together(arena, pairings, pairs, arena.journal.look(2 * pairs))
        entrants = [
            Entrant(x.name, 0, row[0]) for x, row in zip(self.roles.values(), gaps, strict=True)
        ]
        games = 2 * pairs * len(pairings)
        curves = {role: as_dict(x.rating) for role, x in zip(self.roles, entrants, strict=True)}
        run.tracker.publish_step(games, curves | {"games": games}, "games")
        return Interim(
            [f"Every pairing has played {2 * pairs:,} games."],
            {"Ratings": plots.ratings({x.name: x.rating for x in entrants})},
            [_ratings(entrants)],
        )

    def report(self, run: Run, result: TournamentResult) -> Report:
        from explore.reporting import plots

        folder = run.arena.journal.folder
        ratings, shares = _ratings(result.ratings), _shares(result)
        plot = plots.ratings({entrant.name: entrant.rating for entrant in result.ratings})
        picture = plots.save(plot, folder / "ratings.png")
        return Report(
            "Tournament",
            _verdict(result),
            wording.caveats(result.totals, result.looks, {}),
            run.games_of([meeting.score for meeting in result.matches]),
            dict(zip(self.roles, map(as_dict, result.ratings), strict=True)),
            tables=[ratings, shares],
            page={"plot": plot, "ratings": ratings, "shares": shares, "gaps": _gaps(result)},
            files=[picture, write_csv(folder / "cross_table.csv", shares)],
            tags={"verdict": "better" if result.strongest else "no_difference"},
        )


def _by_strength(entrants: list[Entrant]) -> list[tuple[int, Entrant]]:
    return sorted(enumerate(entrants), key=lambda item: -item[1].rating.elo)


def _verdict(result: TournamentResult) -> str:
    (best, first), (runner_up, second), *_ = _by_strength(result.ratings)
    gap = wording.elo_with_interval(result.differences[best][runner_up])
    lead = f"leads {second.name} by {gap}.{wording.limit_drew(result.totals)}"
    if result.strongest:
        return f"{first.name} is the strongest. It {lead}"
    return f"These games do not show yet which is strongest. {first.name} {lead}"


def _ratings(entrants: list[Entrant]) -> Table:
    rows = [
        (f"{place + 1}. {x.name}", signed(x.rating.elo), bounds(x.rating) if place else "")
        for place, x in _by_strength(entrants)
    ]
    return [("Player", "Elo", wording.interval_name(entrants[1].rating)), *rows]


def _shares(result: TournamentResult) -> Table:
    shares = {}
    for meeting in result.matches:
        share = (meeting.score.wins + meeting.score.draws / 2) / meeting.score.totals.games
        shares[meeting.a, meeting.b], shares[meeting.b, meeting.a] = share, 1 - share
    names = [entrant.name for entrant in result.ratings]
    cells = [[f"{shares[a, b]:.1%}" if (a, b) in shares else "-" for b in names] for a in names]
    return _by_player(result, cells)


def _gaps(result: TournamentResult) -> Table:
    cells = [
        ["-" if i == j else f"{signed(gap.elo)} ({bounds(gap)})" for j, gap in enumerate(row)]
        for i, row in enumerate(result.differences)
    ]
    return _by_player(result, cells)


def _by_player(result: TournamentResult, cells: list[list[str]]) -> Table:
    """Names follow a number, so a spreadsheet never takes one for a formula."""
    rows = [(f"{n + 1}. {entrant.name}", *cells[n]) for n, entrant in enumerate(result.ratings)]
    return [("Player", *(str(n + 1) for n in range(len(rows)))), *rows]
