"""The agent that needs no tuning. docs/template-prior.md describes the method.

Between tasks, `history` keeps each task's `experience`, and `family_model` finds the `ties` among their outcomes by
their `likeness`, lays them out as `tables`, and has `factors` fit those. Within a task, `position` finds the task's
factors, and `posterior` gives each pair its `chances` and `pays`. On those, `mind` acts through `optimism` and
`reward_search`, or advises through `intervals`.
"""

from lifelong.agents.template_prior.agent import TemplatePrior

__all__ = ["TemplatePrior"]
