"""From a finished search to the chance of playing each move. Plies count from 0."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from explore.jit import kernel
from explore.search.settings import TemperatureSettings

DLSHOGI_MIN_TEMPERATURE = 0.1


class SearchResult(NamedTuple):
    """The root's moves. Values are the mover's chance of winning."""

    moves: np.ndarray
    priors: np.ndarray  # after noise
    visits: np.ndarray
    values: np.ndarray  # meaningless for an unvisited move
    noise_visits: np.ndarray  # the visits that dlshogi's noise diverted to each move
    targets: np.ndarray  # what to teach a policy: visits without those, or else chances
    top: int  # index of the move to play at τ = 0
    value: float
    nodes: int = 0  # that alpha-beta searched
    variations: Sequence[Any] = ()  # and its principal one for each move
    proofs: np.ndarray | None = None  # of dlshogi's search: see `tree.proof_of`


def decayed(early: float, late: float, halflife: float, ply: int) -> float:
    return late + (early - late) * 0.5 ** (ply / halflife) if halflife else late


def phase_at(settings: TemperatureSettings, ply: int) -> str:
    """Also the name of the setting that holds that phase's τ."""
    if ply < settings.opening_plies:
        return "opening"
    return "middlegame" if ply < settings.opening_plies + settings.middlegame_plies else "endgame"


def is_random_ply(settings: TemperatureSettings, ply: int) -> bool:
    """One of those that start dlshogi's self-play. Some of its rules do not apply to them."""
    return settings.schedule == "dlshogi" and ply < settings.plies


def temperature_at(settings: TemperatureSettings, ply: int) -> float:
    if settings.schedule == "phases":
        return getattr(settings, phase_at(settings, ply))
    if settings.schedule == "halflife":
        return decayed(settings.start, settings.end, settings.plies, ply)
    if ply >= settings.plies:
        return 0.0 if settings.schedule == "dlshogi" else settings.end
    if settings.schedule == "linear":
        return settings.start + (settings.end - settings.start) * ply / settings.plies
    if settings.schedule == "dlshogi":
        return max(DLSHOGI_MIN_TEMPERATURE, settings.start - ply // 2 * settings.drop)
    return settings.start


def move_distribution(result: SearchResult, settings: TemperatureSettings, ply: int) -> np.ndarray:
    """Chances in proportion to visits^(1/τ), or to priors^(1/τ) if nothing was visited."""
    if (rivals := _close_rivals(result, settings, ply)) is not None:
        return sharpened(rivals, 1.0, result.top)
    temperature = float(temperature_at(settings, ply))
    return sharpened(_weights(result, settings, ply), temperature, result.top)


def choose_move(result: SearchResult, settings: TemperatureSettings, ply: int, draw: float) -> int:
    """The index of the move that `draw`, uniform in (0, 1), picks."""
    if temperature := float(temperature_at(settings, ply)):
        return _drawn(_weights(result, settings, ply), temperature, result.top, draw)
    if (rivals := _close_rivals(result, settings, ply)) is not None:
        return _drawn(rivals, 1.0, result.top, draw)
    return result.top


@kernel
def sharpened(weights: np.ndarray, temperature: float, top: int) -> np.ndarray:
    chances, largest, total = np.zeros(len(weights)), 0.0, 0.0
    if temperature == 0:
        chances[top] = 1
        return chances
    for weight in weights:
        largest = max(largest, weight)
    for index, weight in enumerate(weights):
        if weight:  # ratios to the largest can only underflow to 0, however small τ is
            chances[index] = (weight / largest) ** (1 / temperature)
            total += chances[index]
    for index in range(len(chances)):
        chances[index] /= total
    return chances


@kernel
def _drawn(weights: np.ndarray, temperature: float, top: int, draw: float) -> int:
    for index, chance in enumerate(sharpened(weights, temperature, top)):
        draw -= chance
        if draw <= 0:
            return index
    return top  # rounding left the total just under 1


def _weights(result: SearchResult, settings: TemperatureSettings, ply: int) -> np.ndarray:
    if not result.visits[result.top]:
        return result.priors
    if settings.value_cutoff is None:
        return result.visits
    return result.visits * _within_cutoff(result, settings, settings.value_cutoff, ply)


def _within_cutoff(
    result: SearchResult, settings: TemperatureSettings, cutoff: float, ply: int
) -> np.ndarray:
    if settings.schedule != "dlshogi":
        return result.values >= result.values[result.top] - cutoff
    # dlshogi walks down the moves by visits and stops at the first that falls short.
    margin = max(0.0, cutoff - ply // 2 * settings.cutoff_drop)
    if result.proofs is None:
        order = np.lexsort((-result.priors, -result.values, -result.visits))
    else:
        order = np.lexsort((-result.priors, -result.visits, -result.proofs))
    values, allowed = result.values[order], np.empty(len(order), bool)
    good_enough = (values >= values[0] - margin) & (result.visits[order] > 0)
    allowed[order] = np.logical_and.accumulate(good_enough)
    return allowed


def _close_rivals(
    result: SearchResult, settings: TemperatureSettings, ply: int
) -> np.ndarray | None:
    """The visits of the top two moves alone, where dlshogi's `random2` draws between them."""
    top, proofs = result.top, result.proofs
    if proofs is None or not settings.draws_second or ply < settings.plies or proofs[top]:
        return None
    others = result.visits * (proofs == 0)
    others[top] = 0
    second, rivals = others.argmax(), np.zeros(len(others))
    rivals[top], rivals[second] = result.visits[top], others[second]
    return rivals if result.visits[top] < settings.random2 * others[second] else None
