"""What one task believes of each outcome's pay: the family's prediction, weighed against the task's own rewards."""

import math

import numpy as np

from lifelong.agents.parts.counts import Counts
from lifelong.agents.template_prior.family_model import BY_OUTCOME, BY_PAIR, FamilyModel
from lifelong.agents.template_prior.position import Position
from lifelong.compiled import Floats, Ints, Struct, grown, kernel, unsigned


class Pays(Struct):
    counts: Counts
    squares: Floats  # [outcome]: the sum of its squared pay
    position: Position
    key: int
    cell: Ints  # [outcome]: its unit in the model, or -1
    cell_of_key: Ints  # [pair or successor], for outcomes that are new
    usual_noise: float  # the variance of one outcome's pay, in the model
    noise: float  # and with this task's visits

    def __init__(self, counts: Counts, model: FamilyModel | None, found: Ints, without: int, strange: float) -> None:
        """The outcomes of `counts` are the model's outcomes `found`."""
        self.counts, self.squares, self.cell = counts, np.zeros(0), np.zeros(0, np.int32)
        self.cell_of_key = np.full(max(len(counts.visits), 2 * counts.states), -1, np.int32)
        if model is None:
            self.position = Position(None, found, without, strange)
            return
        cells, cell = np.unique(model.cell[found], return_inverse=True)
        self.position, self.cell = Position(model.rewards, cells, without, strange), cell.astype(np.int32)
        self.position.noise, self.usual_noise, self.key = model.cell_noise[cells], model.noise, model.key
        if self.key != BY_OUTCOME:
            self.cell_of_key[(counts.pair if self.key == BY_PAIR else counts.successor)[: len(found)]] = cell

    def grow(self) -> None:
        self.cell, self.squares = grown(self.cell, self.counts.room, -1), grown(self.squares, self.counts.room)

    def limits(self) -> dict[str, int]:
        return dict.fromkeys(("cell", "cell_of_key"), len(self.position.visits))

    @kernel(inline=True)
    def add(self, pair: int, successor: int, count: int, paid: float, squares: float) -> int:
        """Counts steps that ended alike, and gives their outcome."""
        counts = self.counts
        outcome = counts.outcome(pair, successor)
        if counts.count[outcome] == 0 and self.key != BY_OUTCOME:
            self.cell[outcome] = self.cell_of_key[pair if self.key == BY_PAIR else successor]
        counts.visits[unsigned(pair)] += count
        counts.count[outcome] += count
        counts.paid[outcome] += paid
        self.squares[outcome] += squares
        cell = self.cell[outcome]
        if cell >= 0:
            self.position.visits[unsigned(cell)] += count
            self.position.seen[unsigned(cell)] += paid
        return outcome

    @kernel(inline=True)
    def update(self) -> None:
        counts, scatter, repeats = self.counts, 0.0, 0
        for outcome in range(counts.size):
            if counts.count[outcome]:
                scatter, repeats = scatter + self._scatter(outcome), repeats + counts.count[outcome] - 1
        self.noise = (scatter + (self.usual_noise or 0.25 / (1 + repeats))) / (1 + repeats)
        self.position.locate_all()

    @kernel(inline=True)
    def update_outcome(self, outcome: int) -> None:
        """Also brings up to date the factors of its state, if states have their own."""
        position, cell = self.position, self.cell[outcome]
        if position.local and cell >= 0:
            position.locate(position.block[cell])
        elif position.knows(cell):
            position.judge(cell)

    @kernel(inner=True)
    def estimate(self, pair: int, chance: Floats, pay: Floats) -> tuple[float, float, float]:
        """Writes each outcome's pay, and gives the fields of `Doubts` that concern it."""
        counts, scatter, repeats, outcome = self.counts, 0.0, 0, self.counts.first[pair]
        while outcome >= 0:
            if counts.count[outcome]:
                scatter, repeats = scatter + self._scatter(outcome), repeats + counts.count[outcome] - 1
            outcome = counts.sibling[outcome]
        noise = (scatter + 2 * self.noise) / (repeats + 2)
        doubt, hidden, outcome = 0.0, 0.0, counts.first[pair]
        while outcome >= 0:
            pay[outcome], variance, seen = self._estimate_outcome(outcome, noise)
            doubt += variance * chance[outcome] * (1.0 if self.key == BY_PAIR else chance[outcome])
            hidden += 0.0 if seen else chance[outcome] * max(1 - pay[outcome], 0.0)
            outcome = counts.sibling[outcome]
        return doubt, noise, hidden

    @kernel(inline=True)
    def _estimate_outcome(self, outcome: int, noise: float) -> tuple[float, float, bool]:
        """Its mean and variance, and whether this task has seen it."""
        counts, position, cell, count = self.counts, self.position, self.cell[outcome], self.counts.count[outcome]
        if not position.knows(cell):
            return (counts.paid[outcome] / count, noise / count, True) if count else (0.5, 1 / 12, False)
        (mean, shared), spread, visits = position.predict(cell), position.spread[cell], position.visits[cell]
        if visits == 0:
            return min(max(mean, 0.0), 1.0), spread + shared, False
        own, error = position.seen[cell] / visits, position.noise[cell] / visits + 1e-12
        borrowed = error / (error + spread)
        mean, variance = own + borrowed * (mean - own), (1 - borrowed) * error + borrowed**2 * shared
        if count:  # in this task the cell's outcomes may pay differently, and then their own rewards prevail
            own, margin = counts.paid[outcome] / count, 4 * math.sqrt(max(noise, position.noise[cell]) / count)
            mean = min(max(mean, own - margin), own + margin)
        return mean, variance, True

    @kernel(inline=True)
    def _scatter(self, outcome: int) -> float:
        return max(self.squares[outcome] - self.counts.paid[outcome] ** 2 / self.counts.count[outcome], 0.0)
