"""Sheets for results that choose an action in each state: runs and exact solutions."""

from collections.abc import Hashable, Sequence
from functools import cached_property

import numpy as np

from mcpure import exact
from mcpure.core.policy import uniform
from mcpure.core.record import Flags, Floats, Ints
from mcpure.exact import Mistake, Solution
from mcpure.reporting.sheet import ExactSheet, Sheet
from mcpure.results.run import Run
from mcpure.tabular.argmax import argmax_by_group


class Deciding(Sheet):
    """A sheet with one chosen action in each state."""

    q: Floats
    """By pair. Only differences within a state need mean anything."""
    chosen: Ints
    """By state: the pair taken."""
    undecided: Flags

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
        second = argmax_by_group(others, self.index.first_pair)
        padded = np.append(self.q, np.nan)
        lead: Floats = padded[self.chosen] - padded[second]
        return lead

    def best(self, number: int) -> tuple[Hashable, ...]:
        """A state's optimal actions, if they are known."""
        return self.solution.best.get(self.index.states[number], ()) if self.solution else ()

    def is_wrong(self, number: int, pair: int) -> bool:
        best = self.best(number) if pair >= 0 else ()
        return bool(best) and self.action(pair) not in best

    @cached_property
    def wrong(self) -> Flags:
        """By state: whether the chosen action is known not to be optimal."""
        return np.array([self.is_wrong(*each) for each in enumerate(self.chosen.tolist())], bool)

    @property
    def stages(self) -> dict[int, Ints]:
        """`chosen` at each checkpoint, by the number of episodes."""
        return {}


class RunSheet(Deciding):
    result: Run

    def __init__(self, result: Run) -> None:
        origin = result.origin
        super().__init__(result, origin.environment, origin.gamma, result.index, origin.table)
        self.q = result.q.mean
        by_state = np.bincount(self.index.state_of, result.q.visits, len(self.index.states))
        self.visits = by_state.astype(float)
        self.chooses_starts = result.learner_state.starts is not None

    def _pairs(self, positions: Ints) -> Ints:
        return np.where(positions < 0, -1, positions + self.index.first_pair[:-1])

    @cached_property
    def chosen(self) -> Ints:  # type: ignore[override]
        policy, states = self.result.policy, zip(self.index.states, self.index.legal, strict=True)
        positions = [legal.index(policy[s]) if s in policy else -1 for s, legal in states]
        return self._pairs(np.array(positions, np.int64))

    @cached_property
    def undecided(self) -> Flags:  # type: ignore[override]
        """Of the visited states."""
        open_ = set(self.result.undecided)
        return np.where(self.chosen >= 0, [state in open_ for state in self.index.states], False)

    @property
    def stages(self) -> dict[int, Ints]:
        return {episodes: self._pairs(at) for episodes, at in self.result.noted.items()}

    def value_at(self, numbers: Ints) -> Floats:
        return np.append(self.q, np.nan)[self.chosen[numbers]]

    @cached_property
    def mistakes(self) -> Sequence[Mistake]:
        """Those that cost anything, the costliest first."""
        if self.table is None or not self.regret > 0:
            return ()
        found = exact.mistakes(self.table, self.result.policy.otherwise(uniform), self.gamma)
        return [mistake for mistake in found if mistake.cost > 0]

    @property
    def chance(self) -> Floats | None:
        table = self.table
        if table is None:
            return None
        return np.where(self.chosen[table.observation[table.row_of]] == table.pair_of, 1.0, 0.0)


class SolutionSheet(ExactSheet, Deciding):
    result: Solution

    def __init__(self, result: Solution) -> None:
        super().__init__(result)
        pair = result.table.pair_of
        self.q = -np.bincount(pair, result.shortfalls()) / np.bincount(pair)
        self.chosen, self.undecided = result.pairs[0], np.zeros(len(self.index.states), bool)

    @cached_property
    def _solution(self) -> Solution | str:
        return self.result
