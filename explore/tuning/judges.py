"""Who plays for a setting in a sweep: the player itself, or a student trained on its games."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from explore.arena.arena import Arena, Pairing
from explore.arena.match import play_match, summary
from explore.learning.leaf_learner import LeafSchool
from explore.learning.settings import LearningPlan
from explore.learning.students import Course, School
from explore.rating.replicates import rate_replicates
from explore.tuning.plan import SweepPlan
from explore.tuning.space import Params
from explore.workers.settings import SprtSettings

Result = dict[str, Any]


class ByPlay:
    luck = 0.0  # a guess at the standard deviation of a trial's score, beyond its games'

    def __init__(self, plan: SweepPlan, arena: Arena) -> None:
        self._plan, self._arena = plan, arena

    def pairings(self, trials: Mapping[str, Params], title: str) -> list[Pairing]:
        plan = self._plan
        return [
            Pairing(label, plan.candidate(label, params), plan.baseline)
            for label, params in trials.items()
        ]

    def confirm(self, label: str, params: Params, first_opening: int) -> Result:
        plan = self._plan
        pairing = Pairing(
            label, plan.candidate("recommended", params), plan.baseline, first_opening
        )
        pairs = plan.sweep.confirm_games // 2
        tally = play_match(self._arena, pairing, pairs, SprtSettings(), "Confirmation").tally
        return summary(tally) | {"verdict": tally.rating().verdict}


class ByLearning:
    luck = 0.03

    def __init__(self, plan: SweepPlan, arena: Arena, learning: LearningPlan) -> None:
        self._plan, self._arena, self._learning = plan, arena, learning
        self._school = (LeafSchool if learning.start_weights else School)(
            arena, learning, plan.baseline
        )

    def pairings(self, trials: Mapping[str, Params], title: str) -> list[Pairing]:
        courses = [
            Course(label, self._plan.candidate(label, params), self._learning.settings(params))
            for label, params in trials.items()
        ]
        *students, baseline = self._school.students([*courses, self._school.baseline_course], title)
        return [Pairing(label, a, baseline) for label, a in zip(trials, students, strict=True)]

    def confirm(self, label: str, params: Params, first_opening: int) -> Result:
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
        pairs, matches = plan.sweep.confirm_games // 2, []
        for seed in range(seeds):
            pairing = Pairing(label, students[2 * seed], students[2 * seed + 1], first_opening)
            first, end = pairs * seed // seeds, pairs * (seed + 1) // seeds
            play_match(arena, pairing, end, SprtSettings(), f"Confirmation {seed + 1} of {seeds}")
            matches.append(arena.tally(pairing, end, first))
        rating = rate_replicates([match.evidence for match in matches])
        by_seed = {"elo_by_seed": [match.rating().elo for match in matches]}
        whole = summary(arena.tally(pairing, pairs))
        return whole | asdict(rating) | by_seed | {"verdict": rating.verdict}
