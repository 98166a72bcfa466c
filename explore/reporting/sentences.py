"""Results in words, for the terminal and the pages alike."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

from explore.games.protocol import FORFEITS, Game
from explore.linear.weights import KINDS
from explore.search.engine_settings import ENGINE_LIMITS

Result = Mapping[str, Any]
NOTABLE_DRAWS = 0.05


def signed(elo: float) -> str:
    return f"{round(elo):+d}" if round(elo) else "0"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def elo_with_interval(rating: Result, confidence: float | None = None) -> str:
    if rating.get("failed"):
        return "failed"
    low, high = rating["elo_low"], rating["elo_high"]
    if low is None and high is None:
        interval = "too few games for an interval"
    else:
        level = percent(confidence or rating.get("confidence", 0.95))
        interval = f"{level} interval{':' if None in (low, high) else ''} {_bounds(rating)}"
    return f"{signed(rating['elo'])} Elo ({interval})"


def percent(confidence: float) -> str:
    """With two digits of what it lacks to 100%."""
    lacking = float(f"{100 - 100 * confidence:.2g}")
    return f"{100 - lacking:.12g}%"


def caveats(result: Result, names: Mapping[str, str] | None = None) -> list[str]:
    """What else a reader must know of these games. `names` go with `forfeits_by_player`."""
    lines = [
        f"{(names or {}).get(player, player)} lost {counted(count, 'game')} by forfeit."
        for player, count in result["forfeits_by_player"].items()
        if count
    ]
    if lines:
        lines.append(
            "A verdict is given only if it also holds without the pairs that had a forfeit."
        )
    if result["drawn_by_limit"] >= NOTABLE_DRAWS * result["games"] > 0 and not _limit_drew(result):
        lines.append(
            f"The move limit, max_plies, drew {counted(result['drawn_by_limit'], 'game')}."
        )
    if result.get("looks", 1) > 1:
        lines.append(
            f"This is result {result['looks']} of a run that was extended. Each result is a new "
            "chance to be wrong, so its interval is wider."
        )
    return lines


def _limit_drew(result: Result) -> str:
    """A sentence for the verdict itself, if the limit drew most games."""
    if 2 * result["drawn_by_limit"] <= result["games"]:
        return ""
    return (
        f" The move limit drew {result['drawn_by_limit']:,} of the {result['games']:,} games, "
        "so they say little. Raise max_plies."
    )


def value_text(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(value)
    return "off" if value is None else f"{value:g}" if isinstance(value, float) else str(value)


def match_verdict(result: Result) -> str:
    a, b = result["a"], result["b"]
    opening = {
        "better": f"{a} is stronger than {b}",
        "worse": f"{a} is weaker than {b}",
        "no_difference": f"These games can't tell yet whether {a} is stronger than {b}",
    }[result["verdict"]]
    if _rests_on_forfeits(result):
        opening = f"Too many games were forfeited to tell whether {a} is stronger than {b}"
    return f"{opening}: {elo_with_interval(result)}.{_limit_drew(result)}"


def _rests_on_forfeits(match: Result) -> bool:
    clear = (match["elo_low"] or 0) > 0 or (match["elo_high"] or 0) < 0
    return clear and match["forfeits"] > 0 and match["verdict"] == "no_difference"


def match_details(result: Result) -> list[str]:
    pairs = result["games"] // 2
    lines = [
        f"{result['a']} won {result['wins']}, drew {result['draws']} "
        f"and lost {result['losses']} of {result['games']} games. "
        f"Likelihood of superiority: {result['los']:.1%}.",
        f"Its pairs with 0, 0.5, 1, 1.5 and 2 points: {result['pentanomial']}.",
    ]
    if result["distinct_pairs"] < pairs:
        lines.append(
            f"Distinct pairs: {result['distinct_pairs']} of {pairs}. "
            "Copies do not count toward the interval."
        )
    for reason in FORFEITS:
        if counts := result["by_reason"].get(reason):
            lines.append(f"Games ended by {reason.replace('_', ' ')}: {sum(counts.values())}.")
    lines += caveats(result, {"a": result["a"], "b": result["b"]})
    if result["sprt"]:
        lines.append(_sprt_sentence(result))
    if resignation := result.get("resignation"):
        checked, false = resignation["checked"], resignation["false"]
        lines.append(
            f"False resignations: {false} of the {checked} played out ({false / checked:.1%})."
            if checked
            else "No game that was played out reached the resignation threshold."
        )
    return lines


def _sprt_sentence(result: Result) -> str:
    elo0, elo1 = (signed(elo) for elo in result["sprt_elo"])
    if result["sprt"] == "undecided":
        return (
            f"SPRT: undecided between {elo0} and {elo1} Elo (LLR {result['llr']:+.2f}). "
            "Raise `games` to go on."
        )
    accepted, rejected = (elo1, elo0) if result["sprt"] == "h1" else (elo0, elo1)
    return (
        f"SPRT: {result['sprt'].upper()} accepted, {accepted} Elo rather than {rejected} "
        f"(LLR {result['llr']:+.2f}). After an early stop, the Elo and its interval are rough."
    )


def tournament_verdict(result: Result) -> str:
    ratings = result["ratings"]
    best, second, *_ = sorted(range(len(ratings)), key=lambda index: -ratings[index]["elo"])
    leads = result["differences"][best]
    lead = f"{elo_with_interval(leads[second], result['confidence'])}.{_limit_drew(result)}"
    first, runner_up = ratings[best]["name"], ratings[second]["name"]
    if result["strongest"]:
        return f"{first} is the strongest. It leads {runner_up} by {lead}"
    return f"These games can't tell yet which is strongest. {first} leads {runner_up} by {lead}"


def rating_rows(result: Result) -> list[tuple[str, ...]]:
    """A heading, then each player, the strongest first."""
    numbered = sorted(enumerate(result["ratings"], 1), key=lambda item: -item[1]["elo"])
    heading: list[tuple[str, ...]] = [
        ("Player", "Elo", f"{percent(result['confidence'])} interval")
    ]
    return heading + [
        (
            f"{number}. {rating['name']}",
            signed(rating["elo"]),
            _bounds(rating) if number > 1 else "",
        )
        for number, rating in numbered
    ]


def cross_rows(result: Result) -> list[tuple[str, ...]]:
    shares = {}
    for match in result["matches"]:
        share = (match["wins"] + match["draws"] / 2) / match["games"]
        shares[match["a"], match["b"]], shares[match["b"], match["a"]] = share, 1 - share
    names = [rating["name"] for rating in result["ratings"]]
    cells = [[f"{shares[a, b]:.1%}" if (a, b) in shares else "-" for b in names] for a in names]
    return _by_player(result, cells)


def difference_table(result: Result) -> list[tuple[str, ...]]:
    cells = [
        ["-" if i == j else f"{signed(gap['elo'])} ({_bounds(gap)})" for j, gap in enumerate(row)]
        for i, row in enumerate(result["differences"])
    ]
    return _by_player(result, cells)


def _by_player(result: Result, cells: list[list[str]]) -> list[tuple[str, ...]]:
    """Names follow a number, so a spreadsheet never takes one for a formula."""
    numbered = list(enumerate(result["ratings"], 1))
    return [("Player", *(str(number) for number, _ in numbered))] + [
        (f"{number}. {rating['name']}", *cells[number - 1]) for number, rating in numbered
    ]


def _bounds(rating: Result) -> str:
    low, high = rating["elo_low"], rating["elo_high"]
    if low is None:
        return "unknown" if high is None else f"at most {signed(high)}"
    return f"at least {signed(low)}" if high is None else f"{signed(low)} to {signed(high)}"


def selfplay_summary(result: Result) -> list[str]:
    results = result["results"]
    lines = [
        f"{counted(result['games'], 'game')} of {result['player']} gave "
        f"{result['positions']:,} positions, {result['unique_positions']:.1%} of them unique.",
        f"Black won {results['black']}, White won {results['white']}, "
        f"and {results['draw']} were drawn.",
    ]
    if result["drawn_by_limit"]:
        lines.append(
            f"The move limit, max_plies, drew {counted(result['drawn_by_limit'], 'game')}."
        )
    if result["left_out"]:
        lines.append(
            f"Left out, as forfeited or without a move: {result['left_out']} of the games."
        )
    return lines


def training_verdict(result: Result) -> str:
    trained = "network" if result["learner"] == "network" else "evaluation"
    sentence = match_verdict(
        result["final"] | {"a": f"the trained {trained}", "b": result["opponent"]}
    )
    return sentence[0].upper() + sentence[1:]


def training_details(result: Result) -> str:
    rows = result["iterations"]
    played = sum(row["selfplay"]["games"] for row in rows if "selfplay" in row)
    if result["learner"] == "network":
        positions = sum(row["training"]["positions"] for row in rows)
        source = f"{positions:,} positions" + f" from {played:,} games of self-play" * (played > 0)
    else:
        source = f"{played:,} games of self-play"
    return (
        f"It trained on {source}, in {counted(len(rows), 'iteration')}. "
        f"The Elo comes from {result['final']['games']} fresh games."
        + "".join(f" {x}" for x in caveats(result["final"], {"a": "It", "b": result["opponent"]}))
    )


def _iteration_figures(row: Result) -> dict[str, str]:
    """Losses are on held-out positions where there were any."""
    if "pieces" in row:
        return {kind: f"{row['pieces'][kind]:.2f}" for kind in KINDS if kind in row["pieces"]}
    figures = row["training"].get("held_out", row["training"])
    return {
        "policy loss": f"{figures['policy_loss']:.3f}",
        "value loss": f"{figures['value_loss']:.3f}",
        "accuracy": f"{figures['accuracy']:.1%}",
    }


def iteration_line(row: Result, count: int) -> str:
    figures = [f"{name} {text}" for name, text in _iteration_figures(row).items()]
    figures += [elo_with_interval(row)] if "elo" in row else []
    return f"Iteration {row['iteration']} of {count}: {', '.join(figures)}"


def iteration_rows(result: Result) -> list[tuple[str, ...]]:
    """A heading, then each iteration."""
    rows = []
    for row in result["iterations"]:
        cells = {"iteration": str(row["iteration"]), "minutes": f"{row['seconds'] / 60:.1f}"}
        if unique := row.get("selfplay", {}).get("unique_positions"):
            cells["unique"] = f"{unique:.0%}"
        rating = {"rating": elo_with_interval(row)} if "elo" in row else {}
        rows.append(cells | _iteration_figures(row) | rating)
    heading = tuple(name.capitalize() for name in rows[0])
    return [heading, *(tuple(cells.get(name, "-") for name in rows[0]) for cells in rows)]


def sweep_verdict(result: Result) -> str:
    found, baseline = result["recommended"], result["baseline"]
    elo, name = elo_with_interval(found), baseline["name"]
    variety = f"variety {found['variety']:.2f} against {baseline['variety']:.2f}"
    learning = result["goal"] == "learning"
    best = "the student of the best setting found" if learning else "the best setting found"
    if found.get("failed"):
        return f"Keep {name}: {best} failed to train in the confirmation."
    if result["verdict"] == "better" and learning:
        advice = f"Use the recommended setting: its student beats {name}'s by {elo}, with {variety}"
    elif result["verdict"] == "better":
        advice = f"The recommended setting plays better than {name}: {elo}, with {variety}"
    elif result["verdict"] == "worse":
        advice = f"Keep {name}: {best} is weaker, at {elo}"
    elif (found["elo_low"] or 0) > 0 and not (
        found["varied_enough"] or result["goal"] != "tradeoff"
    ):
        advice = f"Keep {name}: the best setting found is stronger, at {elo}, but has {variety}"
    elif _rests_on_forfeits(found | {"verdict": result["verdict"]}):
        advice = f"Keep {name}: {best} is at {elo}, but too many games were forfeited"
    else:
        advice = f"Keep {name}: {best} is not clearly stronger, at {elo}"
    return f"{advice}.{_limit_drew(found)}"


def sweep_details(result: Result) -> list[str]:
    names = {"a": "The settings tried", "b": result["baseline"]["name"]}
    lines = [
        sweep_conditions(result),
        *caveats({**result, "looks": result["recommended"]["looks"]}, names),
    ]
    if result["failed_trials"]:
        lines.append(f"{counted(result['failed_trials'], 'trial')} failed in training.")
    if result["advice_for"] == "play":
        lines.append(
            "This result is about play only. To learn which settings train a better network, "
            "run: explore sweep learning"
        )
    return lines


def conditions(settings: Result, game: Game) -> str:
    """What a sweep's result holds for, from its baseline's settings."""
    if "engine.command" in settings:
        limits = [
            f"{name} {settings[f'engine.{name}']}"
            for name in ENGINE_LIMITS
            if settings[f"engine.{name}"]
        ]
        return f"the engine {PurePath(settings['engine.command'][0]).name} with {', '.join(limits)}"
    if "weights" in settings:
        return f"alpha-beta at depth {settings['search.depth']} with {settings['weights']} weights"
    network = (
        "the bundled network"
        if settings["network"] == "default"
        else f"the network {settings['network']}"
    )
    simulations = settings.get("search.simulations")
    search = f"at {simulations} simulations" if simulations else "without search"
    return f"{network} {search}" + f", on {game.title}" * (game.name != "shogi")


def sweep_conditions(result: Result) -> str:
    seeds = len(result["recommended"].get("elo_by_seed", ()))
    students = f" between {seeds} fresh students a side" if seeds else ""
    return (
        f"This holds for {result['conditions']}. The Elo comes from "
        f"{result['recommended']['games']} fresh games{students}, "
        f"played after {counted(len(result['trials']), 'trial')}."
    )


def sweep_outlook(result: Result) -> str:
    gain = result["gain_from_doubling"]
    amount = "under 1 Elo" if gain < 1 else f"about {gain:.0f} Elo"
    return f"Doubling the games (trials={2 * len(result['trials'])}) would likely gain {amount}."


def parameter_rows(result: Result) -> list[tuple[str, ...]]:
    """A heading, then each swept key, the one that moves Elo most first."""
    rows: list[tuple[str, ...]] = [
        ("Setting", "Baseline", "Best found", "As good", "Moves Elo by", "Variety by")
    ]
    for key, effect in sorted(result["effects"].items(), key=lambda item: -item[1]["elo_span"]):
        as_good = (", " if effect["scale"] == "choice" else " to ").join(
            dict.fromkeys(map(value_text, effect["as_good"]))
        )
        values = (_swept_value(result[side], key) for side in ("baseline", "recommended"))
        rows.append(
            (key, *values, as_good, f"{effect['elo_span']:.0f}", f"{effect['variety_span']:.2f}")
        )
    return rows


def difference_rows(result: Result) -> list[tuple[str, ...]]:
    """A heading, then each setting in which a match's players differ."""
    rows = [
        (key, *("-" if value is None else value_text(value) for value in values))
        for key, values in result["differences"].items()
    ]
    return [("Setting", result["a"], result["b"]), *rows] if rows else []


def setting_rows(result: Result, points: list[Result]) -> list[tuple[str, ...]]:
    """A heading, then each point's swept values, variety and Elo."""
    keys = list(result["effects"])
    rows = [(*keys, "Variety", "Elo")]
    for point in points:
        values = (_swept_value(point, key) for key in keys)
        rows.append((*values, f"{point['variety']:.2f}", elo_with_interval(point)))
    return rows


def _swept_value(point: Result, key: str) -> str:
    if key.startswith("engine.options.") and point["params"][key] is None:
        return "default"
    return "unused" if key in point.get("unused", ()) else value_text(point["params"][key])
