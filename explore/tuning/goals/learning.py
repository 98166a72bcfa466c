"""The setting whose self-play trains the strongest student."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from explore.arena.arena import Arena, Pairing
from explore.arena.match import play_match
from explore.errors import RunError
from explore.learning.learners import make_learner
from explore.learning.learners.base import Student
from explore.rating.replicates import rate_replicates
from explore.rating.score import Score
from explore.rating.tally import Tally
from explore.search.player import Player
from explore.tuning.goals.strength import Goal, Play, Varieties
from explore.tuning.plan import SweepPlan
from explore.tuning.surrogate.space import Params


class Learning(Goal):
    meaning = "the Elo of a network trained on its self-play"
    advice_for = "training"
    luck = 20.0
    measures_variety = True
    trials_meet = False
    contestant = "the student of the best setting found"
    elo_label = "Elo against the baseline's student"
    scope = "It measures one round of training. A long run may favour other settings."

    def __init__(self, plan: SweepPlan, arena: Arena) -> None:
        super().__init__(plan, arena)
        assert plan.learning
        self._learning, self._learner = plan.learning, make_learner(arena, plan.learning)
        self._learner.check_start()
        self._baseline = Student("baseline", plan.baseline, plan.learning.settings())

    def players(
        self, trials: Mapping[str, Params], title: str
    ) -> tuple[Sequence[Player | None], Player]:
        students = [self._student(label, label, params) for label, params in trials.items()]
        *players, last = self._learner.students([*students, self._baseline], self._baseline, title)
        return players, _required(last)

    def confirm(
        self, label: str, params: Params, first_opening: int, look: int, play: Play
    ) -> Score:
        """For each seed, both sides play and train afresh, and take a share of the games."""
        arena, seeds = self._arena, self._plan.sweep.confirm_seeds
        students = [
            side._replace(label=f"{label}-{side.label}-{seed}", start=f"{label}-{seed}")
            for seed in range(seeds)
            for side in (self._student("best", "recommended", params), self._baseline)
        ]
        players = self._learner.students(students, self._baseline, "Confirmation")
        bests, baselines = list(filter(None, players[::2])), list(map(_required, players[1::2]))
        if len(bests) < seeds:
            return Score.of(label, Tally(), look)
        pairs, matches = self._plan.sweep.confirm_games // 2, []
        for seed in range(seeds):
            pairing = Pairing(label, bests[seed], baselines[seed], first_opening)
            first, end = pairs * seed // seeds, pairs * (seed + 1) // seeds
            whole = play_match(arena, pairing, end, f"Confirmation {seed + 1} of {seeds}")
            matches.append(arena.tally(pairing, end, first))
        rating = rate_replicates([match.all.evidence for match in matches], look)
        by_seed = [match.rating().elo for match in matches]
        score = Score.of(label, whole, look)
        return replace(score, rating=rating, verdict=rating.verdict, elo_by_seed=by_seed)

    def _student(self, label: str, name: str, params: Params) -> Student:
        return Student(label, self._plan.candidate(name, params), self._learning.settings(params))

    def _praise(self, elo: str, varieties: Varieties) -> str:
        beats = f"its student beats {self._plan.baseline.name}'s by {elo}"
        return f"Use the recommended setting: {beats}, with {varieties}."


def _required(baseline: Player | None) -> Player:
    if not baseline:
        raise RunError(
            "the baseline's student failed, so nothing can be compared with it: its training "
            "diverged, or its self-play gave no position. Lower train.learning_rate."
        )
    return baseline
