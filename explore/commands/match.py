"""`explore match`: how much stronger one player is than another."""

import functools
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from explore.arena import variety
from explore.arena.arena import Arena, Pairing
from explore.arena.match import MatchSchedule, SprtSettings
from explore.commands.estimate import Workload
from explore.commands.run import Command, Run, Settings, warn_of_copies
from explore.config import schema
from explore.config.limits import TIME_LIMIT_KEYS, deadline_of, most_within_limit
from explore.config.overrides import Overrides, read_overrides
from explore.config.players import differences
from explore.config.runs import Keys, lettered
from explore.fields import setting
from explore.games.protocol import FORFEITS
from explore.identity import identity_of
from explore.rating import sprt
from explore.rating.elo import Rating
from explore.rating.score import Score
from explore.rating.tally import Tally
from explore.records.games import Record, half_points
from explore.records.journal import MAX_GAMES
from explore.reporting import wording
from explore.reporting.report import Interim, Report
from explore.results import Inline, as_dict
from explore.search.settings import MAX_PLIES

SPRT_GAME_LIMIT = 20_000
HISTORY_POINTS = 100
OUTCOMES = ("losses", "draws", "wins")


@dataclass(frozen=True)
class MatchSettings:
    games: int = setting(
        400,
        "Games to play, an even number; with an SPRT, a limit, and 20,000 if unset",
        2,
        MAX_GAMES,
    )
    probes: int = setting(0, "Positions on which both players' variety is measured", 0, 100_000)
    variety_plies: int = setting(40, "Variety is measured over this many plies", 1, MAX_PLIES)
    sprt: SprtSettings = field(default_factory=SprtSettings)


MATCH_KEYS = schema.keys_of(MatchSettings) | TIME_LIMIT_KEYS


@dataclass(frozen=True)
class Resignation:
    checked: int
    false: int
    false_rate: float | None


@dataclass(frozen=True)
class MatchResult:
    a: str
    b: str
    differences: dict[str, list[Any]]
    score: Inline[Score]
    by_colour: dict[str, dict[str, int]]
    by_reason: dict[str, dict[str, int]]
    resignation: Resignation | None
    sprt: str | None
    llr: float | None = None
    sprt_elo: list[Any] | None = None
    sprt_elo_model: str | None = None
    nelo: float | None = None  # if the test is in normalised Elo
    variety: dict[str, float] | None = None  # by player
    variety_error: dict[str, float] | None = None


class Match(Command[MatchResult]):
    kind, size_key = "match", "games"

    def __init__(self, a: str, b: str, overrides: Overrides) -> None:
        keys = Keys(read_overrides(overrides), MATCH_KEYS, lettered([a, b]))
        keys.require_even("games")
        if any(key.startswith("sprt.") and x is not None for key, x in keys.values.items()):
            _check_sprt(keys)
            keys.values.setdefault("games", SPRT_GAME_LIMIT)
        most_within_limit(keys, "games", MAX_GAMES)
        if not keys.values.get("probes"):
            keys.forbid(("variety_plies",), "probes is 0", "")
        self.deadline = deadline_of(keys)
        self.a, self.b = self.players = keys.players()
        self.match, (self.run, self.openings) = schema.build(MatchSettings, keys.values), keys.run()
        self.roles, self.title = {"a": self.a, "b": self.b}, f"{self.a.name} vs {self.b.name}"
        self.pairing, self.most_pairs = Pairing("match", self.a, self.b), self.match.games // 2
        self.time_note = "" if self.match.sprt.elo0 is None else ", unless the SPRT stops it sooner"
        if self.match.probes:
            self.extras = (
                f", variety on {self.match.probes} probes of {self.match.variety_plies} plies"
            )

    def settings(self) -> Settings:
        return schema.values_of(self.match)

    def identity(self) -> Settings:
        players = {role: player.fingerprint() for role, player in self.roles.items()}
        return players | {"sprt": identity_of(self.match.sprt)}

    def check(self, arena: Arena) -> None:
        arena.observer.table(self._differences(), "The two players' settings are the same.")
        warn_of_copies(arena, [self.pairing], self.most_pairs)

    def work(self, run: Run, size: int) -> MatchResult:
        journal, test = run.arena.journal, self.match.sprt
        varieties = self._varieties(run.arena)
        schedule = self._play(run.arena, self._pairs_that_fit(run.arena, size // 2))
        tally = schedule.tally
        nelo = sprt.normalized_elo(tally.all.evidence)
        by_colour, by_reason, resignation = _breakdown(journal.games("match", tally.pairs))
        return MatchResult(
            *(self.a.name, self.b.name, differences(self.a, self.b)),
            *(Score.of("match", tally, journal.look(2 * tally.pairs)), by_colour, by_reason),
            resignation=None if self.run.resign.threshold is None else resignation,
            sprt=schedule.decision,
            llr=schedule.llr,
            sprt_elo=[test.elo0, test.elo1] if schedule.decision else None,
            sprt_elo_model=test.elo_model if schedule.decision else None,
            nelo=nelo if test.elo_model == "normalized" else None,
            variety={side: x["mean"] for side, x in varieties.items()} or None,
            variety_error={side: x["error"] for side, x in varieties.items()} or None,
        )

    def workload(self, arena: Arena, size: int) -> Workload:
        probing = self.match.probes * (4 + self.match.variety_plies / variety.PROBES_PER_GAME)
        return [(self.players, (size + arena.tail_games) * arena.typical_plies + probing)]

    def size_of(self, result: MatchResult, asked: int) -> int:
        return result.score.totals.games if self.deadline else asked

    def _play(self, arena: Arena, pairs: int) -> MatchSchedule:
        (schedule := MatchSchedule(arena, self.pairing, pairs, self.match.sprt)).play("Playing")
        return schedule

    def _pairs_that_fit(self, arena: Arena, most: int) -> int:
        if not self.deadline or self.deadline.note in arena.journal.notes:
            return most
        pace = 2 * arena.typical_plies * arena.seconds_a_move(self.players)
        tally = self.deadline.fill(arena, "match", most, pace, lambda n: self._play(arena, n).tally)
        arena.journal.note(self.deadline.note, 2 * tally.pairs)
        return tally.pairs

    def _varieties(self, arena: Arena) -> dict[str, dict[str, float]]:
        """On positions from the second player's games against itself."""
        count, plies = self.match.probes, self.match.variety_plies

        def measure() -> dict[str, dict[str, float]]:
            arena.observer.stage("Measuring variety")
            probes = variety.draw_probes(arena, self.b, "probes", 0, count, plies)
            a, b = (variety.mean(x, probes) for x in variety.measure(arena, self.players, probes))
            return {"a": as_dict(a), "b": as_dict(b)}

        return arena.journal.remember(f"variety/{count}/{plies}", measure) if count else {}

    def interim(self, run: Run) -> Interim:
        from explore.reporting import plots

        arena, journal = run.arena, run.arena.journal
        if not (games := 2 * journal.pairs_in_order("match")):
            return Interim()
        score = Score.of("match", arena.tally(self.pairing, games // 2), journal.look(games))
        run.tracker.publish_step(games, as_dict(score), "games")
        standing = wording.elo_with_interval(score.rating)
        return Interim(
            [f"{self.a.name} is at {standing}, after {games:,} games."],
            {"Elo against games played": plots.elo_history(self._history(arena, score))},
            games=functools.partial(journal.games, "match", score.pairs),
        )

    def report(self, run: Run, result: MatchResult) -> Report:
        from explore.reporting import plots

        history = self._history(run.arena, result.score)
        return Report(
            self.title,
            wording.comparison(result.a, result.b, result.score),
            _details(result),
            functools.partial(run.arena.journal.games, "match", result.score.pairs),
            {
                "resignation": result.resignation and as_dict(result.resignation),
                "variety": result.variety,
            },
            page={"history": plots.elo_history(history), "differences": self._differences()},
            history=[{"games": games} | as_dict(rating) for games, rating in history.items()],
        )

    def _differences(self) -> wording.Table:
        rows = [
            (key, *("-" if value is None else wording.value_text(value) for value in values))
            for key, values in differences(self.a, self.b).items()
        ]
        return [("Setting", self.a.name, self.b.name), *rows] if rows else []

    def _history(self, arena: Arena, score: Score) -> dict[int, Rating]:
        """The rating after evenly spaced numbers of games, the last included."""
        marks = {-(-score.pairs * step // HISTORY_POINTS) for step in range(1, HISTORY_POINTS + 1)}
        tally, history = Tally(self.pairing.deterministic), {}
        for result in filter(None, (arena.journal.result("match", n) for n in range(score.pairs))):
            tally.add(result)
            if tally.pairs in marks:
                history[2 * tally.pairs] = tally.rating(score.looks)
        return history


def _check_sprt(keys: Keys) -> None:
    elo0, elo1 = keys.values.get("sprt.elo0"), keys.values.get("sprt.elo1")
    if elo0 is None or elo1 is None:
        given = next(entry for key, entry in keys.entries.items() if key.startswith("sprt."))
        raise given.error("an SPRT needs both sprt.elo0 and sprt.elo1.")
    if elo0 >= elo1:
        raise keys.entries["sprt.elo1"].error("it must be above sprt.elo0.")
    normalized = keys.values.get("sprt.elo_model") == "normalized"
    for key in ("sprt.elo0", "sprt.elo1"):
        if normalized and abs(keys.values[key]) > sprt.MAX_NELO:
            raise keys.entries[key].error(f"in normalised Elo, it must be within ±{sprt.MAX_NELO}.")


def _breakdown(records: Iterable[Record]) -> tuple[dict[str, Any], dict[str, Any], Resignation]:
    """Player `a`'s results by colour and by reason, and how often resigning was a mistake."""
    colours, reasons = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    checked = false = 0
    for record in records:
        outcome = OUTCOMES[half_points(record)]
        colours["black" if record["black"] == "a" else "white", outcome] += 1
        reasons[record["reason"], outcome] += 1
        if "would_resign" in record:
            checked += 1
            false += record["result"] in ("draw", record["would_resign"])
    by_colour, by_reason = (
        {
            row: {outcome: counts[row, outcome] for outcome in OUTCOMES[::-1]}
            for row, _ in sorted(counts)
        }
        for counts in (colours, reasons)
    )
    return by_colour, by_reason, Resignation(checked, false, false / checked if checked else None)


def _details(result: MatchResult) -> list[str]:
    score = result.score
    lines = [
        f"{result.a} won {score.wins}, drew {score.draws} and lost {score.losses} of "
        f"{score.totals.games} games. Likelihood of superiority: {score.rating.los:.1%}.",
        f"Its pairs with 0, 0.5, 1, 1.5 and 2 points: {score.pentanomial}.",
    ]
    if score.distinct_pairs < score.pairs:
        lines.append(
            f"Distinct pairs: {score.distinct_pairs} of {score.pairs}. "
            "Copies do not count toward the interval."
        )
    for reason in sorted(result.by_reason.keys() & FORFEITS):
        count = sum(result.by_reason[reason].values())
        lines.append(f"Games ended by {reason.replace('_', ' ')}: {count}.")
    if drawn := result.by_reason.get("adjudication"):
        lines.append(f"Games drawn by their scores (draw.score): {drawn['draws']}.")
    lines += wording.caveats(score.totals, score.looks, {"a": result.a, "b": result.b})
    if result.variety and result.variety_error:
        a, b = (f"{result.variety[x]:.2f} ± {result.variety_error[x]:.2f}" for x in "ab")
        lines.append(f"Variety: {a} for {result.a}, and {b} for {result.b}.")
    if result.sprt and result.sprt_elo:
        elo0, elo1 = map(wording.signed, result.sprt_elo)
        accepted, rejected = (elo1, elo0) if result.sprt == "h1" else (elo0, elo1)
        unit = "Elo" if result.sprt_elo_model == "logistic" else "normalised Elo"
        if result.nelo is not None:
            lines.append(f"Normalised Elo: {wording.signed(result.nelo)}.")
        lines.append(
            f"SPRT: undecided between {elo0} and {elo1} {unit} (LLR {result.llr:+.2f}). "
            "Raise `games` to continue."
            if result.sprt == "undecided"
            else f"SPRT: {result.sprt.upper()} accepted, {accepted} {unit} rather than {rejected} "
            f"(LLR {result.llr:+.2f}). After an early stop, the Elo and its interval are not exact."
        )
    if resigned := result.resignation:
        lines.append(
            f"False resignations: {resigned.false} of the {resigned.checked} played to the end "
            f"({resigned.false_rate:.1%})."
            if resigned.checked
            else "No game that was played to the end reached the resignation threshold."
        )
    return lines
