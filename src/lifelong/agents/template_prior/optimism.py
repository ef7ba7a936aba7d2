"""Planning on the posterior, with a bonus for what is in doubt. Values are in pay."""

import math

import numpy as np

from lifelong.agents.parts.counts import Counts
from lifelong.agents.parts.planner import Planner
from lifelong.agents.template_prior.family_model import FamilyModel
from lifelong.agents.template_prior.posterior import Doubts
from lifelong.agents.template_prior.reward_search import RewardSearch
from lifelong.compiled import Floats, grown, kernel
from lifelong.contract import Task

# Chosen by experiment. benchmarks/ablation.py shows what the terms are worth.
ONSET = 130.0  # meetings with a state, for each visit that an estimate is worth, before its doubt weighs much
RARITY = 0.25  # a state may be rare only because it is underrated, so it counts as met in this share of the steps
DEVIATION = 1.2
SKEW = 0.5
USUAL = 2.5
NEAR = 0.45
FAR = 0.05
IDLE = 6.0  # times `FAR`, for a pair that has only ever stayed: it may be one that seldom succeeds

PATIENCE = 30  # a plan backs up the average state at most this many times the horizon


class OptimisticPlanner(Planner):
    """With y = pay + gamma V(next), a pair is worth the mean of y plus a bonus.

    For the outcomes that it knows, the bonus is Bernstein's: deviations of that mean, and a share of the way to its
    best y. For those that it may not know, it is a share of the way to the best y of its state, and a smaller one of
    the way to the best y anywhere, as far as any known step goes.
    """

    pay: Floats  # [outcome]
    bonus: Floats  # [pair, 4]: the weight of y's variance, a variance to add, the near share and the far share
    trust: Floats  # [pair]: its weight in `usual_variance`
    search: RewardSearch
    tasks: int  # that the knowledge comes from
    same_states: bool  # as this task, in all of those
    end: float  # what termination is worth
    highest: float  # what an untried pair is worth
    far: float  # the best y anywhere
    stride: float  # the most that any y differs from its state's value
    usual_variance: float  # of y
    backups_left: int  # the bonus can keep backups from settling
    summary: Floats  # [action, 3], scratch

    def __init__(self, task: Task, counts: Counts, end: float, highest: float, model: FamilyModel | None) -> None:
        super().__init__(task, counts, highest)
        pairs = task.states * task.actions
        self.pay, self.bonus, self.trust = np.zeros(counts.room), np.zeros((pairs, 4)), np.zeros(pairs)
        self.end, self.highest, self.summary = end, highest, np.zeros((task.actions, 3))
        self.search = RewardSearch(counts, model)
        if model is not None:
            self.tasks, self.same_states = model.moves.tasks, model.sizes == {task.states}
        self.table.v[task.states :] = self.table.v[: task.states][~task.available.any(axis=1)] = end

    def grow(self) -> None:
        super().grow()
        self.pay = grown(self.pay, self.counts.room)

    @kernel(inner=True)
    def renew(self, steps: int) -> None:
        """Takes stock of the whole task, before all pairs are revised."""
        counts, v, best, largest = self.counts, self.table.v, 0.0, 1.0
        self.far, self.stride = -np.inf, 0.0
        for outcome in range(counts.size):
            pay = counts.paid[outcome] / counts.count[outcome] if counts.count[outcome] else self.pay[outcome]
            best, largest = max(best, pay), max(largest, abs(pay))
            y = self.pay[outcome] + self.gamma * v[counts.successor[outcome]]
            self.far = max(self.far, y)
            self.stride = max(self.stride, abs(y - v[counts.pair[outcome] // counts.actions]))
        self.residual[:] = 0.0
        self.tolerance = 0.3 * largest * (1 - self.gamma) / math.sqrt(100 + steps)  # early on, precision is wasted
        if best > 1.001 and best / (1 - self.gamma) > self.highest:  # a log's range may have been too narrow
            self.highest = best / (1 - self.gamma)
        unreached = False
        for state in range(counts.states):
            if self.table.q[self.table.pair(state, self.table.best[state])] > -np.inf:  # it has an action
                self.disturb(state, np.inf)
                unreached |= counts.first_into[state] < 0 and counts.meetings(state) == 0
        self.search.renew(best, unreached)
        total, weight = 0.0, 1e-9
        for pair in range(len(self.trust)):
            if self.trust[pair] > 0:
                variance = self._summarise(pair, pair // counts.actions)[1]
                total, weight = total + self.trust[pair] * math.sqrt(variance), weight + self.trust[pair]
        self.usual_variance = (total / weight) ** 2

    @kernel(inner=True)
    def revise_doubts(self, pair: int, doubts: Doubts, steps: int, change_rate: float) -> None:
        """A doubt weighs more, the more often it has been met for each visit that the estimate is worth."""
        counts, state, bonus, unseen = self.counts, pair // self.counts.actions, self.bonus[pair], doubts.unseen
        time = 1 + (max(counts.meetings(state), doubts.meetings) + RARITY * steps) / ONSET
        bonus[0] = DEVIATION * doubts.moves * math.log1p(time * doubts.moves)
        bonus[1] = DEVIATION * doubts.reward * math.log1p(time * min(doubts.reward / doubts.noise, 10.0))
        # A few visits that ended alike understate the variance, so the other pairs lend theirs.
        bonus[1] += bonus[0] * USUAL * unseen / (1 + 2 * unseen) * self.usual_variance
        self.trust[pair] = max(1 - 2 * unseen, 0.0)
        share, lasting = unseen * math.log1p(time * unseen), doubts.borrowed * self.tasks
        idle = counts.width[pair] == 1 and counts.successor[counts.first[pair]] == state
        bonus[2] = min(1.0, NEAR * share)
        # An outcome that no task has seen would serve later tasks too, if it were found.
        bonus[3] = min(0.9, FAR * (IDLE if idle else 1.0) * share * math.sqrt(1 + lasting / 2))
        self.revise(pair, self.search.bonus(doubts, steps, lasting, idle, change_rate))

    @kernel(inner=True)
    def settle(self, fully: bool) -> None:
        """On a large task, news spreads only so far between two full plans, so that a step's cost stays bounded."""
        states = self.counts.states
        work, backup = max(2000, 10_000_000 / states), 10 + self.counts.size / states  # in outcomes
        self.backups_left = int(PATIENCE * states / (1 - self.gamma) if fully else work / backup)
        self.plan()

    @kernel(inner=True)
    def _untried(self, state: int) -> float:
        """What a state without any model is worth. If episodes keep being cut just there, it cannot be explored."""
        counts, cuts, nearby, outcome = self.counts, -1, self.highest, self.counts.first_into[state]
        while outcome >= 0:
            cuts += counts.count[outcome] if counts.count[outcome] else 3 * self.same_states
            nearby = min(nearby, self.table.v[counts.pair[outcome] // counts.actions])
            outcome = counts.next_into[outcome]
        nearby -= (1 - self.gamma) * (nearby - min(self.end, 0.0))  # as if a step back paid the least
        return nearby + (self.highest - nearby) / (1 + cuts) ** 2 if cuts > 0 else self.highest

    @kernel(inline=True, fastmath={"contract", "reassoc"})
    def _summarise(self, pair: int, state: int) -> tuple[float, float, float, float]:
        """The mean, variance and maximum of y less the state's value, and the chance of staying."""
        counts, v = self.counts, self.table.v
        mean, square, best, stay, link = 0.0, 0.0, -np.inf, 0.0, counts.first[pair] if self.modelled[pair] else -1
        while link >= 0:
            outcome = np.uint32(link)
            y = self.pay[outcome] + self.gamma * v[counts.successor[outcome]] - v[np.uint32(state)]
            chance = self.probability[outcome]
            mean, square, best = mean + chance * y, square + chance * y * y, max(best, y)
            stay += chance if counts.successor[outcome] == state else 0.0
            link = counts.sibling[outcome]
        return mean, max(square - mean**2, 0.0), best, stay

    @kernel(inline=True, fastmath={"contract", "reassoc"})
    def _back_up(self, state: int) -> float:
        """Goes most of the way round a loop at once: as far as the bonus, which also moves with the value, allows."""
        table, summary, before, near = self.table, self.summary, self.table.v[state], -np.inf
        for action in range(table.actions):
            mean, variance, best, stay = self._summarise(table.pair(state, action), state)
            summary[action, 0], summary[action, 1], summary[action, 2] = mean, variance, best
            self.loop[action], near = stay, max(near, best)
        untried, change, slack = self.highest if near > -np.inf else self._untried(state), -np.inf, 0.0
        for action in range(table.actions):
            pair, gain, loose = table.pair(state, action), untried - before, 0.0
            if self.modelled[pair]:
                mean, bonus = summary[action, 0], self.bonus[pair]
                gain = mean + math.sqrt(bonus[0] * summary[action, 1] + bonus[1])
                gain += SKEW * min(bonus[0], 1.0) * (summary[action, 2] - mean) + bonus[2] * (near - mean)
                gain = min(gain, near + math.sqrt(bonus[1]))
                gain += bonus[3] * max(min(self.far - before, self.stride) - gain, 0.0) + self.reward[pair]
                loose = min(1.0, math.sqrt(bonus[0]) + bonus[2] + bonus[3])
                self.loop[action] *= self.gamma * (1 - loose)
            table.q[pair] = before + gain if table.available[state, action] else -np.inf
            step = (table.q[pair] - before) / (1 - self.loop[action])
            if step > change:
                change, slack = step, loose
        change = min(change, self.highest - before)
        for action in range(table.actions):
            pair = table.pair(state, action)
            table.q[pair] = min(self.highest, table.q[pair] + self.loop[action] * change)
        table.rank(state)
        self.backups_left -= 1
        change = abs(change) if self.backups_left > 0 else 0.0
        self.disturb(state, self.gamma * change * slack)
        return change
