"""The action that a run or an exact solution chooses in each state."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from functools import cached_property

import numpy as np
from attrs import frozen

from mcpure.core.record import Floats, Ints
from mcpure.exact import Solution
from mcpure.exact.assessment import Assessment
from mcpure.tabular.argmax import argmax_by_group
from mcpure.tabular.index import Index


@frozen(eq=False)
class PolicyView:
    assessment: Assessment
    q: Floats
    """By pair. Only differences within a state need mean anything."""
    checkpoints: Mapping[int, Ints]
    """By number of episodes, and then by state: the pair taken, or −1."""
    undecided: set[Hashable]

    @staticmethod
    def of(assessment: Assessment) -> PolicyView:
        result, first = assessment.result, assessment.index.first_pair[:-1]
        if isinstance(result, Solution):
            pair = result.table.pair_of
            q = -np.bincount(pair, result.shortfalls()) / np.bincount(pair)
            return PolicyView(assessment, q, {0: result.pairs[0]}, set())
        pairs = {n: np.where(at < 0, -1, first + at) for n, at in result.noted.items()}
        return PolicyView(assessment, result.q.mean, pairs, assessment.undecided)

    @property
    def index(self) -> Index:
        return self.assessment.index

    @cached_property
    def chosen(self) -> Ints:
        """By state: the pair taken at the end, or −1."""
        return self.checkpoints[max(self.checkpoints)]

    def action(self, pair: int) -> Hashable:
        return self.index.pair(pair)[1]

    def q_of(self, action: Hashable) -> Floats:
        """By state: the value of one action."""
        values = np.full(len(self.index.states), np.nan)
        if action in self.index.actions:
            taking = self.index.action_of == self.index.actions.index(action)
            values[self.index.state_of[taking]] = self.q[taking]
        return values

    @cached_property
    def lead(self) -> Floats:
        """By state: how far the chosen action is ahead of the next best that has a value."""
        others = self.q.copy()
        others[self.chosen[self.chosen >= 0]] = np.nan
        padded = np.append(self.q, np.nan)
        lead: Floats = padded[self.chosen] - padded[argmax_by_group(others, self.index.first_pair)]
        return lead

    def best(self, number: int) -> tuple[Hashable, ...]:
        """A state's optimal actions, if they are known."""
        solution = self.assessment.solution
        return solution.best.get(self.index.states[number], ()) if solution else ()

    def is_wrong(self, number: int, pair: int) -> bool:
        """Whether taking this pair in this state is known not to be optimal."""
        best = self.best(number) if pair >= 0 else ()
        return bool(best) and self.action(pair) not in best
