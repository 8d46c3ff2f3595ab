"""A policy as numbers: how likely each of a table's choices is."""

from array import array
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, reduce
from typing import Any, NoReturn, TypeAlias

import numpy as np
from attrs import field, frozen

from mcpure.core.checks import brief
from mcpure.core.environment import EndlessEpisodeError
from mcpure.core.policy import (
    AnyPolicy,
    FixedPolicy,
    TimedPolicy,
    Uniform,
    choices,
    impure,
    may_draw,
)
from mcpure.core.record import Codes, Flags, Floats, Ints, Record, array_field, sealed
from mcpure.tabular import graph
from mcpure.tabular.index import Index, offsets
from mcpure.tabular.purity import generator_states
from mcpure.tabular.table import Table, memoised

_SECOND_OPINIONS = 1000
MOST_UNROLLED = 100_000_000


def expect_pure(policy: AnyPolicy, states: list[Hashable], steps: int = 10**6) -> None:
    """A function that draws its own random numbers would silently become one deterministic policy.

    It may be slow, so it is asked far less often than playing so many `steps` plainly would ask.
    """
    if not (states and may_draw(policy)):
        return

    def answers() -> list[Any]:
        return [a.tolist() if type(a) is np.ndarray else a for a in map(policy, states)]

    before, first = generator_states(), answers()
    # Another thread may have drawn those numbers, so that is only a reason to look harder.
    calls = _SECOND_OPINIONS * (1 if generator_states() == before else 200)
    for _ in range(min(calls, steps // 4) // len(states) + 1):
        if (again := answers()) != first:
            raise impure(next(s for s, a, b in zip(states, first, again, strict=True) if a != b))


def answer(policy: AnyPolicy, index: Index, state: int) -> Mapping[Hashable, float]:
    """What `policy` does in the state with this number."""
    return choices(policy, index.states[state], index.legal[state] if index.complete else None)


def action_probabilities(
    policy: AnyPolicy, state: Hashable, actions: Sequence[Hashable], complete: bool = True
) -> list[float]:
    """The policy's probability of each of `actions`, which are all the legal ones if `complete`."""
    given = choices(policy, state, actions if complete else None)
    return [given.get(action, 0.0) for action in actions]


def pair_probabilities(policy: AnyPolicy, index: Index) -> Floats:
    """Each pair's probability. It is NaN in a state with a fault, which may never be reached."""
    if isinstance(policy, Uniform) and index.complete:
        return 1 / np.diff(index.first_pair)[index.state_of]
    listed, sound = array("d"), []
    for state, legal in zip(index.states, index.legal, strict=True):
        try:
            probabilities = action_probabilities(policy, state, legal, index.complete)
        except Exception:
            listed.fromlist([np.nan] * len(legal))
        else:
            listed.fromlist(probabilities)
            sound.append(state)
    expect_pure(policy, sound)
    by_pair = np.empty(len(listed))
    by_pair[index.by_state] = listed
    return by_pair


def raise_fault(policy: AnyPolicy, index: Index, state: int) -> NoReturn:
    """Ask again in a state where `pair_probabilities` met a fault."""
    answer(policy, index, state)
    raise impure(index.states[state])


@frozen(slots=False)
class TabularPolicy(Record):
    """A table, and a policy that has an action wherever it goes."""

    table: Table = field()
    probability: Floats = array_field(np.float64)
    """By choice. A row for which the policy has no action is all zeros."""

    def at(self, step: int) -> Floats:
        return self.probability

    @cached_property
    def edges(self) -> tuple[Ints, Ints]:
        return self.table.edges(self.taken)

    @cached_property
    def distance(self) -> Floats:
        """By row: the fewest steps in which the policy gets there; infinite if it never does."""
        steps: Floats = graph.distances(self.table.initial > 0, *self.edges)
        return sealed(np.where(steps < (self.table.time_limit or np.inf), steps, np.inf), float)

    @property
    def taken(self) -> Flags:
        """By choice: whether the policy may take it."""
        return self.probability > 0

    @property
    def reached(self) -> Flags:
        """By row: whether an episode can come there."""
        return np.isfinite(self.distance)

    @cached_property
    def endless(self) -> Flags:
        """By row: whether no episode from there can end."""
        return sealed(~graph.reached(*graph.backward(self.table.rows, *self.edges)), bool)

    def expect_an_end(self) -> None:
        """Refuse a policy that can get into a loop with no way out."""
        if not self.table.may_loop:
            return
        trapped = np.flatnonzero(self.endless & self.reached)
        if len(trapped):
            state = self.table.state(trapped[self.distance[trapped].argmin()])
            raise EndlessEpisodeError(
                f"the policy never ends an episode once it is in state {brief(state)}, so there "
                "is no return. Change the policy, or give the environment a time limit. For a "
                "task that never ends, pipe it through mc.discounted(gamma)"
            )


@frozen(slots=False)
class TimedTabularPolicy(Record):
    """A time-limited table, and the choices that a policy may take at each step."""

    table: Table = field()
    first: Ints = array_field(np.int64)
    """By step: where its choices start; then where the last one's end."""
    choice: Codes = array_field(np.uint32)
    weight: Floats = array_field(np.float64)

    def at(self, step: int) -> Floats:
        """By choice: its probability at this step."""
        own = slice(self.first[step], self.first[step + 1])
        probability = np.zeros(len(self.table.row_of))
        probability[self.choice[own]] = self.weight[own]
        return probability

    @property
    def probability(self) -> Floats:
        """At the first step."""
        return self.at(0)

    @cached_property
    def taken(self) -> Flags:
        return sealed(np.bincount(self.choice, minlength=len(self.table.row_of)), bool)

    def rows_by_step(self) -> Iterator[Flags]:
        """Where an episode can be at each step."""
        table, here = self.table, self.table.initial > 0
        for step in range(len(self.first) - 1):
            yield here
            here = (here[table.row_of] & (self.at(step) > 0)) @ table.leads > 0

    @cached_property
    def reached(self) -> Flags:
        return sealed(reduce(np.logical_or, self.rows_by_step()), bool)

    def expect_an_end(self) -> None:
        """The time limit sees to it."""


AnyTabularPolicy: TypeAlias = TabularPolicy | TimedTabularPolicy


def by_step(table: Table, probabilities: Iterable[Floats]) -> AnyTabularPolicy:
    """The policy with these probabilities by choice: one array, or one for each step."""
    taken = [(np.flatnonzero(each).astype(np.uint32), each[each > 0]) for each in probabilities]
    choice, weight = zip(*taken, strict=True)
    first = offsets(list(map(len, choice)))
    timed = TimedTabularPolicy(table, first, np.concatenate(choice), np.concatenate(weight))
    return timed if len(taken) > 1 else TabularPolicy(table, timed.probability)


def rolled(table: Table, probability: Floats) -> AnyTabularPolicy:
    """A policy given on a table that may be unrolled, on the environment's own table."""
    if table.copies == 1:
        return TabularPolicy(table, probability)
    return by_step(table.rolled, probability.reshape(table.copies, -1))


def tabulate_policy(table: Table, policy: AnyPolicy) -> TabularPolicy:
    """`policy` on `table`, or the first fault that it would meet. A timed one unrolls the table."""
    found = tabulate_any_policy(table, policy)
    if isinstance(found, TabularPolicy):
        return found
    steps, outcomes = range(table.time_limit or 1), len(found.table.reward)
    if len(steps) * outcomes > MOST_UNROLLED:
        raise ValueError(
            f"sampling a policy that changes with time takes a copy of the table for each step, "
            f"and {len(steps):,} steps of {outcomes:,} outcomes is past the limit of "
            f"{MOST_UNROLLED:,}. Use mc.exact.evaluate, or play one step's policy, .steps[0]"
        )
    return TabularPolicy(found.table.unrolled(), np.concatenate(list(map(found.at, steps))))


def tabulate_any_policy(table: Table, policy: AnyPolicy) -> AnyTabularPolicy:
    """The same, with no copy of the table."""
    if not isinstance(policy, TimedPolicy):
        return (_remembered if isinstance(policy, FixedPolicy) else _stationary)(table, policy)
    if len(policy.steps) != table.time_limit:
        raise ValueError(
            f"the policy is for a time limit of {len(policy.steps)} steps, but "
            f"{table.name} has {table.time_limit}; for one step's policy, use .steps[0]"
        )
    if len(policy.steps) == 1:
        return _stationary(table, policy.steps[0])
    table = table.rolled
    timed = by_step(table, (_by_choice(table, each) for each in policy.steps))
    assert isinstance(timed, TimedTabularPolicy)
    for step, here in enumerate(timed.rows_by_step()):
        silent = here & (table.per_row(timed.at(step)) == 0)
        if silent.any():
            raise_fault(policy.steps[step], table.index, table.observation[silent.argmax()])
    return timed


def _by_choice(table: Table, policy: AnyPolicy) -> Floats:
    return np.nan_to_num(pair_probabilities(policy, table.index))[table.pair_of]


def _stationary(table: Table, policy: AnyPolicy) -> TabularPolicy:
    result = TabularPolicy(table, _by_choice(table, policy))
    silent = table.per_row(result.probability) == 0
    if silent.any() and (silent & result.reached).any():
        nearest = np.where(silent, result.distance, np.inf).argmin()
        raise_fault(policy, table.index, table.observation[nearest])
    return result


_remembered = memoised(_stationary)
