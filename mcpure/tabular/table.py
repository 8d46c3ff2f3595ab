"""A finite environment as frozen arrays."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Hashable
from functools import cached_property, lru_cache, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np
from attrs import evolve, frozen
from scipy import sparse

from mcpure.core.distribution import Distribution
from mcpure.core.environment import END, Bounds, Outcome
from mcpure.core.layout import Layout
from mcpure.core.record import Codes, Floats, Ints, Record, array_field, sealed
from mcpure.provenance.fingerprint import spelled
from mcpure.tabular import graph
from mcpure.tabular.index import Index, group_of, offsets

P = ParamSpec("P")
R = TypeVar("R")

_MOST_MEMOISED = 200_000  # Outcomes. A larger table must not outlive its last use.


@frozen(repr=False, slots=False, kw_only=True, eq=False)
class Table(Record):
    """Rows are states, a row has one choice for each legal action, and a choice has outcomes.

    Rows that look alike share an observation, and list their actions in its order. A table is
    itself an environment, whose states are its row numbers.
    """

    name: str
    index: Index
    observation: Codes = array_field(np.uint32)
    """By row: its state's number in the index."""
    initial: Floats = array_field(np.float64)
    """By row: the probability of starting there."""
    first_outcome: Ints = array_field(np.int64)
    """By choice: where its outcomes start; then where the last one's end."""
    probability: Floats = array_field(np.float64)
    """By outcome, and always above zero."""
    reward: Floats = array_field(np.float64)
    successor: Ints = array_field(np.int64)
    """By outcome: the next row, or −1 at the end."""
    time_limit: int | None = None
    copies: int = 1
    """How many times over the rows are listed: once, or once for each step if unrolled."""
    drawing: Layout | None = None
    fitted_to: str | None = None
    """If it was counted from episodes: a digest of them."""

    @property
    def rows(self) -> int:
        return len(self.observation)

    @cached_property
    def first_choice(self) -> Ints:
        """By row: where its choices start; then where the last one's end."""
        return sealed(offsets(np.diff(self.index.first_pair)[self.observation]), np.int64)

    @cached_property
    def row_of(self) -> Ints:
        """By choice: its row."""
        return sealed(group_of(self.first_choice), np.int64)

    @cached_property
    def pair_of(self) -> Codes:
        """By choice: its pair's number in the index."""
        shift = self.index.first_pair[self.observation] - self.first_choice[:-1]
        return sealed(np.arange(len(self.row_of)) + shift[self.row_of], np.uint32)

    @cached_property
    def choice_of(self) -> Ints:
        """By outcome: its choice."""
        return sealed(group_of(self.first_outcome), np.int64)

    @cached_property
    def expected_reward(self) -> Floats:
        """By choice."""
        return sealed(self.per_choice(self.reward), np.float64)

    @cached_property
    def ending(self) -> Floats:
        """By choice: the probability that it ends the episode."""
        return sealed(self.per_choice(self.successor < 0), np.float64)

    @cached_property
    def leads(self) -> Any:
        """A sparse matrix by choice and row: the probability of going there."""
        on = self.successor >= 0
        entries = self.probability[on], self.successor[on], offsets(on)[self.first_outcome]
        leads = sparse.csr_matrix(entries, shape=(len(self.row_of), self.rows))
        leads.sum_duplicates()
        return leads

    def per_choice(self, by_outcome: Any) -> Floats:
        """The expected value of something over each choice's outcomes."""
        return np.add.reduceat(self.probability * by_outcome, self.first_outcome[:-1])

    def per_row(self, by_choice: Any) -> Floats:
        """The sum of something over each row's choices."""
        return np.add.reduceat(by_choice, self.first_choice[:-1])

    def state(self, row: int) -> Hashable:
        """What the agent sees in a row."""
        return self.index.states[int(self.observation[row])]

    def edges(self, taken: Any = None) -> tuple[Ints, Ints]:
        """The (row, next row) of each outcome, of all choices or those flagged in `taken`."""
        if taken is None or taken.all():
            return self.row_of[self.choice_of], self.successor
        kept = np.flatnonzero(taken[self.choice_of])
        return self.row_of[self.choice_of[kept]], self.successor[kept]

    @cached_property
    def repeats(self) -> bool:
        """Whether an episode might see the same observation twice."""
        here, there = self.edges()
        seen, on = self.observation, there >= 0
        return graph.has_cycle(len(self.index.states), seen[here[on]], seen[there[on]])

    @property
    def may_loop(self) -> bool:
        """Whether an episode might go on for ever."""
        return not self.time_limit and self.repeats

    @cached_property
    def horizon(self) -> float:
        """A number of steps that no episode exceeds."""
        longest = math.inf if self.repeats else graph.depth(self.rows, *self.edges())
        return min(longest, self.time_limit or math.inf)

    @cached_property
    def _reward_ranges(self) -> tuple[list[float], list[float]]:
        going_on = self.reward[self.successor >= 0]
        last = self.reward if self.time_limit else self.reward[self.successor < 0]
        both = (rewards if len(rewards) else np.zeros(1) for rewards in (going_on, last))
        between, final = ([float(rewards.min()), float(rewards.max())] for rewards in both)
        return between, final

    def bounds(self, gamma: float) -> Bounds:
        """Limits on the return from any state under any policy."""
        steps = self.horizon - 1
        weight = steps if gamma == 1 else (1 - gamma**steps) / (1 - gamma)
        # With every reward at its extreme, the return is monotone in the episode's length.
        low, high = (
            (last, (each * weight if each else 0.0) + gamma**steps * last)
            for each, last in zip(*self._reward_ranges, strict=True)
        )
        return min(low), max(high)

    @cached_property
    def digest(self) -> str:
        """The same for two tables just when they are the same task."""
        index = self.index
        digest = hashlib.sha256(spelled((index.states, index.actions, self.time_limit)).encode())
        for array in (index.state_of, index.action_of, self.observation, self.first_outcome):
            digest.update(array.data)
        for numbers in (self.initial, self.probability, self.reward, self.successor):
            digest.update(numbers.data)
        return digest.hexdigest()

    def discounted(self, gamma: float) -> Table:
        """Each outcome that goes on gets a twin that ends, with 1 − `gamma` of its probability."""
        goes_on = self.successor >= 0
        first = offsets(1 + goes_on)
        original, continuing = group_of(first), first[:-1][goes_on]
        probability, successor = self.probability[original], self.successor[original]
        probability[continuing] *= gamma
        probability[continuing + 1] *= 1 - gamma
        successor[continuing + 1] = -1
        possible = probability > 0
        return evolve(
            self,
            name=f"discounted({gamma})({self.name})",
            first_outcome=offsets(possible)[first[self.first_outcome]],
            probability=probability[possible],
            reward=self.reward[original[possible]],
            successor=successor[possible],
        )

    def unrolled(self) -> Table:
        """A copy of every row for each step, on which a `TimedPolicy` is sampled like any other."""
        steps = self.time_limit or 1
        later = np.minimum(np.arange(1, steps + 1), steps - 1)[:, None] * self.rows
        return evolve(
            self,
            copies=steps,
            observation=np.tile(self.observation, steps),
            initial=np.pad(self.initial, (0, (steps - 1) * self.rows)),
            first_outcome=offsets(np.tile(np.diff(self.first_outcome), steps)),
            probability=np.tile(self.probability, steps),
            reward=np.tile(self.reward, steps),
            successor=np.where(self.successor < 0, -1, self.successor + later).ravel(),
        )

    @cached_property
    def rolled(self) -> Table:
        """The inverse of `unrolled`: the table that the environment itself gives."""
        if self.copies == 1:
            return self
        rows, outcomes = self.rows // self.copies, len(self.reward) // self.copies
        successor = self.successor[:outcomes]
        return evolve(
            self,
            copies=1,
            observation=self.observation[:rows],
            initial=self.initial[:rows],
            first_outcome=self.first_outcome[: self.first_choice[rows] + 1],
            probability=self.probability[:outcomes],
            reward=self.reward[:outcomes],
            successor=np.where(successor < 0, -1, successor % rows),
        )

    def start(self) -> Distribution[int]:
        return Distribution(enumerate(self.initial.tolist()))

    def actions(self, row: int) -> tuple[Hashable, ...]:
        return self.index.legal[self.observation[row]]

    def step(self, row: int, action: Hashable) -> Distribution[Outcome]:
        choice = self.first_choice[row] + self.actions(row).index(action)
        return Distribution(
            (
                (float(self.reward[i]), END if self.successor[i] < 0 else int(self.successor[i])),
                float(self.probability[i]),
            )
            for i in range(self.first_outcome[choice], self.first_outcome[choice + 1])
        )

    observe = state

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Table):
            return False
        parts = "digest", "name", "index", "drawing"
        return self is other or all(getattr(self, p) == getattr(other, p) for p in parts)

    def __hash__(self) -> int:
        return hash((self.name, self.rows, len(self.reward)))  # The digest takes long.

    def __repr__(self) -> str:
        return f"Table({self.name}: {self.rows:,} states, {len(self.reward):,} outcomes)"


def memoised(function: Callable[Concatenate[Table, P], R]) -> Callable[Concatenate[Table, P], R]:
    """Keep a pure function's last few results for small tables, where short runs are many."""

    @lru_cache(maxsize=8)
    def cached(identity: int, table: Table, /, *arguments: Any, **options: Any) -> R:
        """By identity too, since equal tables may hold states of different classes."""
        return function(table, *arguments, **options)

    remembered: Callable[..., R] = cached

    @wraps(function)
    def call(table: Table, /, *arguments: P.args, **options: P.kwargs) -> R:
        if len(table.reward) > _MOST_MEMOISED:
            return function(table, *arguments, **options)
        return remembered(id(table), table, *arguments, **options)

    return call
