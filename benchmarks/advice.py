"""How good `template-prior`'s advice is on 40 open tasks with 300 random steps each, before and after `sync()`."""

from typing import Any

import numpy as np

import lifelong as ll

GAMMA, SEEDS = 0.95, 20


def scores(family: Any, seed: int) -> list[np.ndarray]:
    """Over all states with advice: the mean loss, the coverage and the mean width. Before a sync, and after one."""
    rng, learner, asked = np.random.default_rng(seed), ll.Learner(ll.agents.TemplatePrior(), GAMMA), []
    for number in range(40):
        mdp, state = family.sample(rng), 0
        task = learner.begin_task(number, mdp.states, mdp.actions, family.declared_rewards(), mdp.available)
        for _ in range(300):
            action = rng.choice(np.flatnonzero(mdp.available[state]))
            outcomes = mdp.outcomes(state, action)
            next_state, _, reward, _ = outcomes[rng.choice(len(outcomes), p=[outcome[1] for outcome in outcomes])]
            task.observe(state, action, reward, next_state)
            state = next_state
        asked += [(task, s, q) for s, q in enumerate(ll.solve(mdp, GAMMA).q) if task.advise(s).action is not None]

    def score() -> np.ndarray:
        advised = [(task.advise(state), q) for task, state, q in asked]
        rows = [
            (q.max() - q[one.action], one.low <= q[one.action] <= one.high, one.high - one.low) for one, q in advised
        ]
        return np.mean(rows, axis=0)

    before = score()
    learner.sync()
    return [before, score()]


if __name__ == "__main__":
    print("| family | synced | loss | coverage | in the worst seed | width |\n|---|---|--:|--:|--:|--:|")
    for family in ll.families.Inventory(), ll.families.Maintenance():
        found = np.array([scores(family, seed) for seed in range(SEEDS)])
        for synced, (loss, covered, width) in zip(("no", "yes"), found.transpose(1, 2, 0), strict=True):
            figures = f"{loss.mean():.3f} | {covered.mean():.2f} | {covered.min():.2f} | {width.mean():.0f}"
            print(f"| `{family.kind}` | {synced} | {figures} |")
