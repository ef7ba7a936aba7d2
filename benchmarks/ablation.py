"""What each part of `template-prior` is worth: its mean action gap without that part, over its gap with all of them.

Run `python benchmarks/ablation.py [LIFETIMES]`. Each variant changes the agent's constants or functions in a process of
its own, before anything is compiled.
"""

import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from ablation_families import epidemic, pricing, queue

import lifelong as ll
from lifelong.agents.template_prior import factors, family_model, history, likeness, optimism, position, reward_search
from lifelong.compiled import kernel

Landforms = ll.families.Landforms
SIZES = Landforms(size=(3, 4, 5, 6), goal="random", lava=(), start="bottom-left")
# Each with its tasks, steps and horizon.
FAMILIES: dict[str, tuple[Any, int, int, int | None]] = {
    "online": (Landforms(), 100, 90_000, 30),
    "sizes": (SIZES, 80, 90_000, 30),
    "swapped": (Landforms(swap_after=30), 60, 90_000, 30),
    "sutton-maze": (ll.families.SuttonMaze(), 50, 20_000, None),
    "inventory": (ll.families.Inventory(), 50, 2000, None),
    "maintenance": (ll.families.Maintenance(), 50, 2000, None),
    "forest": (ll.families.Forest(), 50, 2000, None),
    "river-swim": (ll.families.RiverSwim(), 20, 5000, None),
    "queue": (queue, 50, 3000, None),
    "pricing": (pricing, 50, 2000, None),
    "epidemic": (epidemic, 50, 3000, None),
}
VARIANTS: dict[str, tuple[Any, dict[str, Any]]] = {
    "nothing": (factors, {}),
    "templates": (likeness, {"SURE": 2.0}),
    "factors of the whole task": (factors, {"MOST_FACTORS": 0}),
    "factors of each state": (factors, {"LOOSENESS": -1e9}),
    "straying from the model": (position, {"EXTRAS": 0 * position.EXTRAS}),
    "keeping old tasks for their rare pairs": (history, {"ALWAYS_KEPT": history.MOST_TASKS}),
    "forgetting borders at a new size": (history, {"_comparable": lambda experiences, *_: experiences}),
    "doubting all pairs when states are new": (family_model.FamilyModel, {"strangeness": lambda *_: 0.0}),
    "the skew term and the lent variance": (optimism, {"SKEW": 0.0, "USUAL": 0.0}),
    "the near and far terms": (optimism, {"NEAR": 0.0, "FAR": 0.0}),
    "the search for a promised reward": (reward_search.RewardSearch, {"renew": kernel(lambda self, best, far: None)}),
}


def gaps_without(part: str, lifetimes: int) -> list[float]:
    owner, changes = VARIANTS[part]
    for name, value in changes.items():
        setattr(owner, name, value)
    agents, shared = [ll.agents.TemplatePrior()], {"gamma": 0.95, "lifetimes": lifetimes, "workers": 1}
    return [
        ll.run(family, agents, tasks=tasks, steps=steps, horizon=horizon, **shared).tasks["action_gap"].mean()
        for family, tasks, steps, horizon in FAMILIES.values()
    ]


if __name__ == "__main__":
    lifetimes = int(sys.argv[1]) if sys.argv[1:] else 8
    with ProcessPoolExecutor(None, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        found = pool.map(gaps_without, VARIANTS, [lifetimes] * len(VARIANTS))
        whole = next(found)
        print("| without |", " | ".join(FAMILIES), "|\n|---|" + "--:|" * len(FAMILIES))
        print("| nothing: the gap itself |", " | ".join(f"{gap:,.0f}" for gap in whole), "|", flush=True)
        for part, gaps in zip(list(VARIANTS)[1:], found, strict=True):
            ratios = (f"{gap / base:.1f}" for gap, base in zip(gaps, whole, strict=True))
            print(f"| {part} |", " | ".join(ratios), "|", flush=True)
