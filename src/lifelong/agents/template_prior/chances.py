"""What one task believes of where each pair leads: the family's prediction, weighed against the task's own visits."""

import math

import numpy as np

from lifelong.agents.parts.counts import Counts
from lifelong.agents.template_prior.family_model import FamilyModel, worth
from lifelong.agents.template_prior.position import Position
from lifelong.agents.template_prior.tables import RARE
from lifelong.compiled import Floats, Ints, Struct, grown, kernel

SHARED = 0.3  # the weight of doubt about the factors, which visits to other pairs also settle
SUSPICION = 0.3  # over the number of tasks, the chance that the first pair visited has broken away


class Chances(Struct):
    """A pair reports its visits to its outcomes' templates, unless it has broken away from them in this task."""

    counts: Counts
    position: Position
    feature: Ints  # [outcome]: its template, or -1
    tie_doubt: Floats  # [outcome]
    novelty: Floats  # [pair]: the chance of an outcome that the other tasks missed; 0 if none of them tried it
    broken: Floats  # [pair]: the chance that it has broken away
    suspicion: float  # that chance before the task's first step
    break_rate: float  # that chance for a pair not yet visited
    strange: float  # the least that it can be; see `FamilyModel.strangeness`
    breaks: float  # how many there have been, `suspicion` included
    reported_visits: Floats  # [pair]
    reported: Floats  # [outcome]
    meetings: Floats  # [feature]: how often this task has been in the states that share it
    variance: Floats  # [outcome], scratch

    def __init__(self, counts: Counts, model: FamilyModel | None, found: Ints, without: int, strange: float) -> None:
        """The outcomes of `counts` are the model's outcomes `found`."""
        self.counts, self.novelty = counts, np.zeros(len(counts.visits))
        self.broken, self.reported_visits = np.zeros(len(self.novelty)), np.zeros(len(self.novelty))
        self.feature, self.tie_doubt = np.zeros(0, np.int32), np.zeros(0)
        self.reported, self.variance = np.zeros(0), np.zeros(0)
        if model is None:
            self.position = Position(None, found, without, strange)
        else:
            units, unit = np.unique(model.unit[found], return_inverse=True)
            self.position, self.tie_doubt = Position(model.moves, units, without, strange), model.tie_doubt[found]
            place = model.feature[found] - model.moves.table.first_feature[model.unit[found]]
            self.feature = (self.position.first_feature[unit] + place).astype(np.int32)
            pair, theirs = counts.pair[: len(found)], model.pair[found]
            others = model.pair_visits[theirs] - worth(counts.visits[pair], model.pair_spread[theirs])
            self.novelty[pair] = (others > 0.5) * np.maximum(1 / (1 + others), strange)
        self.position.frequencies, self.meetings = True, np.zeros(len(self.position.seen))
        self.suspicion, self.strange = SUSPICION / (self.position.tasks + 2), strange

    def grow(self) -> None:
        room = self.counts.room
        self.feature, self.tie_doubt = grown(self.feature, room, -1), grown(self.tie_doubt, room)
        self.reported, self.variance = grown(self.reported, room), grown(self.variance, room)

    def limits(self) -> dict[str, int]:
        return {"feature": len(self.meetings)}

    @kernel(inline=True)
    def knows(self, pair: int) -> bool:
        return self.novelty[pair] > 0

    @kernel(inline=True)
    def update(self) -> None:
        counts, checked, self.breaks = self.counts, 1, self.suspicion
        self.meetings[:] = 0.0
        for state in range(counts.states):
            meetings = counts.meetings(state)
            if meetings == 0:
                continue
            for pair in range(state * counts.actions, (state + 1) * counts.actions):
                outcome = counts.first[pair]
                while outcome >= 0:
                    if self.feature[outcome] >= 0:
                        self.meetings[self.feature[outcome]] += meetings
                    outcome = counts.sibling[outcome]
                if counts.visits[pair] and self.knows(pair):
                    self._report(pair)
                    checked, self.breaks = checked + 1, self.breaks + self.broken[pair]
        self.break_rate = max(self.breaks / checked, self.strange)
        self.position.locate_all()

    @kernel(inline=True)
    def update_pair(self, pair: int) -> None:
        """Also brings up to date the factors of its state, if states have their own."""
        position = self.position
        if self.knows(pair):
            self._report(pair)
            if position.local:
                position.locate(position.block[position.unit[self.feature[self.counts.first[pair]]]])

    @kernel(inner=True)
    def estimate(self, pair: int, chance: Floats) -> tuple[float, float, float, float]:
        """Writes the chances of the outcomes known, and gives the fields of `Doubts` that concern them.

        They come from a mixture of two Dirichlets. One is centred on the prediction. The other, for a pair that is
        new or has broken away, is worth one visit to the outcomes known and one to those unseen.
        """
        counts, visits, known = self.counts, self.counts.visits[pair], self.knows(pair)
        broken, strength, novel, shared, loose, meetings = 1.0, 1.0, 1.0, 0.0, 0.0, 0.0
        if known:
            shared, meetings = self._predict(pair, chance)
            spread, novel = self._balance(pair, chance)
            strength, loose = _strength(spread), 1 / counts.width[pair]
            odds = math.exp(-self._surprise(pair, _strength(spread + shared), novel, chance))
            broken = self.broken[pair] = self.break_rate / (self.break_rate + (1 - self.break_rate) * odds)
        kept, fresh = (1 - broken) / (strength + visits), broken / (1 + known + visits)
        total, outcome = 0.0, counts.first[pair]
        while outcome >= 0:
            count = counts.count[outcome]
            chance[outcome] = kept * (strength * chance[outcome] + count) + fresh * (loose + count)
            total, outcome = total + chance[outcome], counts.sibling[outcome]
        self._divide(pair, chance, total)
        borrowed = kept * strength
        doubt = (1 - broken) / (strength + visits + 1) + broken / (visits + 2) + SHARED * borrowed**2 * shared
        return doubt, (1 - broken) / (1 / novel + visits) + fresh, borrowed, meetings

    @kernel(inline=True)
    def _predict(self, pair: int, chance: Floats) -> tuple[float, float]:
        """Writes each outcome's chance and variance, from the model and the other pairs of its template.

        Gives the variance that the factors leave, and the meetings of the templates that are most in doubt.
        """
        position, shared, meetings, total, outcome = self.position, 0.0, 0.0, 1e-300, self.counts.first[pair]
        while outcome >= 0:
            chance[outcome] = self.variance[outcome] = 0.0
            feature = self.feature[outcome]
            if feature >= 0:
                mean, variance = position.predict(feature)
                strength = _strength(position.spread[position.unit[feature]])
                visits = strength + max(position.visits[feature] - self.reported_visits[pair], 0.0)
                chance[outcome] = (strength * mean + max(position.seen[feature] - self.reported[outcome], 0.0)) / visits
                self.variance[outcome] = chance[outcome] * (1 / (visits + 1) + self.tie_doubt[outcome])
                shared += position.metric[feature] * variance * (strength / visits) ** 2
                meetings += chance[outcome] / (visits + 1) * self.meetings[feature]
            total, outcome = total + self.variance[outcome], self.counts.sibling[outcome]
        return shared, meetings / total

    @kernel(inline=True)
    def _balance(self, pair: int, chance: Floats) -> tuple[float, float]:
        """Makes the chances add up, changing most those least known. Gives their spread, and the chance left unseen."""
        counts, novel = self.counts, self.novelty[pair]
        lacking, variance, outcome = 1.0, novel**2, counts.first[pair]
        while outcome >= 0:
            lacking, variance = lacking - chance[outcome], variance + self.variance[outcome]
            outcome = counts.sibling[outcome]
        total = novel = novel + max(lacking, 0.0) * novel**2 / variance
        spread, weights, outcome = 0.0, 0.0, counts.first[pair]
        while outcome >= 0:
            if chance[outcome] > 0:
                share = self.variance[outcome] / variance
                weight = chance[outcome] / (chance[outcome] + RARE) * (1 - share) + 1e-9
                spread, weights = spread + weight * self.variance[outcome] / chance[outcome], weights + weight
                chance[outcome] = max(chance[outcome] + lacking * share, chance[outcome] / 5)
            total, outcome = total + chance[outcome], counts.sibling[outcome]
        self._divide(pair, chance, total)
        return spread / weights, novel / total

    @kernel(inline=True)
    def _divide(self, pair: int, chance: Floats, total: float) -> None:
        outcome = self.counts.first[pair]
        while outcome >= 0:
            chance[outcome] /= total
            outcome = self.counts.sibling[outcome]

    @kernel(inline=True)
    def _surprise(self, pair: int, strength: float, novel: float, chance: Floats) -> float:
        """The log of how much likelier the pair's visits are if it has broken away."""
        counts, outcome = self.counts, self.counts.first[pair]
        ratio = _log_rising(strength, counts.visits[pair]) - _log_rising(2.0, counts.visits[pair])
        while outcome >= 0:
            count = counts.count[outcome]
            if count and chance[outcome] > 0:
                ratio += _log_rising(1 / counts.width[pair], count) - _log_rising(strength * chance[outcome], count)
            elif count:
                ratio -= math.log(strength * novel)
            outcome = counts.sibling[outcome]
        return ratio

    @kernel(inner=True)
    def _report(self, pair: int) -> None:
        counts, position, weight, outcome = self.counts, self.position, 1 - self.broken[pair], self.counts.first[pair]
        while outcome >= 0:
            feature = self.feature[outcome]
            if feature >= 0:
                position.visits[feature] += weight * counts.visits[pair] - self.reported_visits[pair]
                position.seen[feature] += weight * counts.count[outcome] - self.reported[outcome]
                self.reported[outcome] = weight * counts.count[outcome]
            outcome = counts.sibling[outcome]
        self.reported_visits[pair] = weight * counts.visits[pair]


@kernel(inline=True)
def _strength(spread: float) -> float:
    """How many visits a prediction is worth."""
    return max(1 / spread - 1, 1.0)


@kernel(inline=True)
def _log_rising(start: float, count: int) -> float:
    if count < 2:
        return math.log(start) if count else 0.0
    return math.lgamma(start + count) - math.lgamma(start)
