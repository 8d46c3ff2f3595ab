"""A model, tabulated so that compiled code can play it."""

from __future__ import annotations

from typing import Any

from attrs import frozen

from mcpure.core.environment import Bounds
from mcpure.core.policy import AnyPolicy
from mcpure.sampling.interaction import AnyAgent, Interaction
from mcpure.sampling.table_interaction import TableInteraction
from mcpure.sampling.table_sampler import FIRST_DRAWN_WHOLE, table_sampler
from mcpure.sampling.task import Sampler, Task
from mcpure.tabular.policy import tabulate_policy
from mcpure.tabular.table import Table
from mcpure.tabular.tabulate import expect_environment, tabulate


@frozen
class TableTask(Task):
    environment: Table

    @staticmethod
    def of(model: Any, stage: str) -> TableTask:
        expect_environment(model, stage)
        return TableTask(tabulate(model))

    @property
    def table(self) -> Table:
        return self.environment

    @property
    def fingerprint(self) -> str:
        return self.table.digest

    def return_bounds(self, gamma: float) -> Bounds:
        return self.table.bounds(gamma)

    def sampler(self, policy: AnyPolicy, episodes: int, max_steps: int | None) -> Sampler:
        behaviour = tabulate_policy(self.table, policy)
        return table_sampler(behaviour.table, behaviour, max_steps, episodes > FIRST_DRAWN_WHOLE)

    def interaction(self, agent: AnyAgent, seed: int, chosen_starts: bool) -> Interaction:
        return TableInteraction(self.table, agent, seed)
