"""Who plays for a setting in a sweep: the player itself, or a student trained on its games."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from explore.arena.arena import Arena, Pairing
from explore.arena.match import confidence, endings, play_match, summary
from explore.errors import RunError
from explore.learning.leaf_learner import LeafSchool
from explore.learning.settings import LearningPlan
from explore.learning.students import Course, School
from explore.rating.replicates import rate_replicates
from explore.search.player import Player
from explore.tuning.plan import SweepPlan
from explore.tuning.space import Params
from explore.workers.settings import SprtSettings

Result = dict[str, Any]


FAILED = {
    **dict.fromkeys(("elo", "elo_low", "elo_high", "los")),
    **dict.fromkeys(("games", "plies", "wins", "draws", "losses", "distinct_pairs"), 0),
    **endings(),
    "pentanomial": [0] * 5,
    "failed": True,
}
WHY_STUDENTS_FAIL = "its training diverged, or its self-play gave no position"


class ByPlay:
    luck = 0.0  # a guess at the standard deviation of a trial's score, beyond its games'

    def __init__(self, plan: SweepPlan, arena: Arena) -> None:
        self._plan, self._arena = plan, arena

    def pairings(self, trials: Mapping[str, Params], title: str) -> dict[str, Pairing]:
        """By label. A trial that has failed has none."""
        plan = self._plan
        return {
            label: Pairing(label, plan.candidate(label, params), plan.baseline)
            for label, params in trials.items()
        }

    def confirm(self, label: str, params: Params, first_opening: int, look: int) -> Result:
        plan, arena = self._plan, self._arena
        pairs, best = plan.sweep.confirm_games // 2, plan.candidate("recommended", params)
        pairing = Pairing(label, best, plan.baseline, first_opening)
        if arena.listed and len(arena.listed.lines) < first_opening + pairs:
            instead = "repeats some, with new seeds"
            if pairing.deterministic:  # it would replay the very games that it was chosen by
                sampled = arena.make_openings(None, plan.baseline.network, plan.run.seed)
                pairing, instead = replace(pairing, openings=sampled), "plays sampled ones"
            arena.observer.say(f"The openings are used up, so the confirmation {instead}.")
        tally = play_match(arena, pairing, pairs, SprtSettings(), "Confirmation").tally
        return summary(tally, look) | {"verdict": tally.verdict(look)}


class ByLearning:
    luck = 0.03

    def __init__(self, plan: SweepPlan, arena: Arena, learning: LearningPlan) -> None:
        self._plan, self._arena, self._learning = plan, arena, learning
        self._school = (LeafSchool if learning.start_weights else School)(
            arena, learning, plan.baseline
        )

    def pairings(self, trials: Mapping[str, Params], title: str) -> dict[str, Pairing]:
        courses = [
            Course(label, self._plan.candidate(label, params), self._learning.settings(params))
            for label, params in trials.items()
        ]
        *students, baseline = self._school.students([*courses, self._school.baseline_course], title)
        return {
            label: Pairing(label, student, _required(baseline))
            for label, student in zip(trials, students, strict=True)
            if _required(baseline) and student
        }

    def confirm(self, label: str, params: Params, first_opening: int, look: int) -> Result:
        """For each seed, both sides play and train afresh, and take a share of the games."""
        plan, arena, seeds = self._plan, self._arena, self._plan.sweep.confirm_seeds
        best = Course(
            "best", plan.candidate("recommended", params), self._learning.settings(params)
        )
        courses = [
            course._replace(label=f"{label}-{course.label}-{seed}", start=f"{label}-{seed}")
            for seed in range(seeds)
            for course in (best, self._school.baseline_course)
        ]
        students = self._school.students(courses, "Confirmation")
        baselines, bests = list(map(_required, students[1::2])), list(filter(None, students[::2]))
        if len(bests) < seeds:
            return FAILED | confidence(look) | {"verdict": "no_difference"}
        pairs, matches = plan.sweep.confirm_games // 2, []
        for seed in range(seeds):
            pairing = Pairing(label, bests[seed], baselines[seed], first_opening)
            first, end = pairs * seed // seeds, pairs * (seed + 1) // seeds
            play_match(arena, pairing, end, SprtSettings(), f"Confirmation {seed + 1} of {seeds}")
            matches.append(arena.tally(pairing, end, first))
        rating = rate_replicates([match.all.evidence for match in matches], look)
        by_seed = {"elo_by_seed": [match.rating().elo for match in matches]}
        whole = summary(arena.tally(pairing, pairs), look)
        return whole | asdict(rating) | by_seed | {"verdict": rating.verdict}


def _required(baseline: Player | None) -> Player:
    if not baseline:
        raise RunError(
            f"the baseline's student failed, so nothing can be compared with it: "
            f"{WHY_STUDENTS_FAIL}. Lower train.learning_rate."
        )
    return baseline
