"""The search for a reward that the range, or the earlier tasks, promise and that this task has not found."""

import math

from lifelong.agents.parts.counts import Counts
from lifelong.agents.template_prior.family_model import FamilyModel
from lifelong.agents.template_prior.posterior import Doubts
from lifelong.compiled import Struct, kernel

# Chosen by experiment.
UNREACHED = 60.0  # a state that no step has reached could pay the reward again and again
TRIES = 20.0  # after so many visits in vain, a pair is half as likely to hide it
IDLE_TRIES = 1000.0  # likewise for the way to that state, from a pair that has only ever stayed
HOPE = 0.1  # how fast a reward that might have changed grows in promise, if the range leaves room
HASTE = 0.05  # likewise, if earlier tasks paid more than this one has


class RewardSearch(Struct):
    counts: Counts
    usual_best: float  # the best pay of the median earlier task
    best_ever: float  # and of any
    missing: float  # how far the best pay known falls short of the best possible
    shortfall: float  # and of `usual_best`
    promise: float  # what an unseen outcome may pay
    unreached: bool  # there is a state that no step has reached

    def __init__(self, counts: Counts, model: FamilyModel | None) -> None:
        self.counts = counts
        if model is not None:
            self.usual_best, self.best_ever = model.usual_best, model.best_ever

    @kernel(inline=True)
    def renew(self, best: float, unreached: bool) -> None:
        self.missing, self.shortfall = max(1 - best, 0.0), max(self.usual_best - best, 0.0)
        # Ranges are often loose, so only one that lies far above all pay so far is believed.
        self.promise, self.unreached = max(1 - max(best, self.best_ever), 0.0) ** 4, unreached

    @kernel(inline=True)
    def bonus(self, doubts: Doubts, steps: int, lasting: float, idle: bool, change_rate: float) -> float:
        """An unseen outcome may pay the reward, or a known one may have changed. Both start at 0, to put untried
        pairs first. `lasting` is how many tasks have left the pair's unseen outcomes unfound."""
        rounds, unseen = steps / len(self.counts.visits), doubts.unseen
        weight, tries = UNREACHED if self.unreached else 1.0, IDLE_TRIES if idle and self.unreached else TRIES
        unfound = weight * unseen / (1 + 1 / (tries * unseen)) * math.log1p(rounds * unseen * (1 + 20 * lasting) / 3)
        hope = -0.9 * math.expm1(-HOPE * self.missing * change_rate * steps - HASTE * self.shortfall**2 * rounds)
        return min(0.5, self.promise * unfound) + hope * doubts.hidden
