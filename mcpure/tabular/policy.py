"""A policy as numbers: how likely each of a table's choices is."""

from array import array
from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any, NoReturn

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
from mcpure.core.record import Flags, Floats, Ints, Record, array_field, sealed
from mcpure.tabular import graph
from mcpure.tabular.index import Index
from mcpure.tabular.purity import generator_states
from mcpure.tabular.table import Table, memoised

_SECOND_OPINIONS = 1000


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
            chances = action_probabilities(policy, state, legal, index.complete)
        except Exception:
            listed.fromlist([np.nan] * len(legal))
        else:
            listed.fromlist(chances)
            sound.append(state)
    expect_pure(policy, sound)
    chance = np.empty(len(listed))
    chance[index.by_state] = listed
    return chance


def raise_fault(policy: AnyPolicy, index: Index, state: int) -> NoReturn:
    """Ask again in a state where `consult` met a fault."""
    answer(policy, index, state)
    raise impure(index.states[state])


@frozen(slots=False)
class TabularPolicy(Record):
    """A table, and a policy that has an action wherever it goes."""

    table: Table = field()
    probability: Floats = array_field(np.float64)
    """By choice. A row for which the policy has no action is all zeros."""

    @cached_property
    def edges(self) -> tuple[Ints, Ints]:
        return self.table.edges(self.probability > 0)

    @cached_property
    def distance(self) -> Floats:
        """By row: the fewest steps in which the policy gets there; infinite if it never does."""
        steps: Floats = graph.distances(self.table.initial > 0, *self.edges)
        return sealed(np.where(steps < (self.table.time_limit or np.inf), steps, np.inf), float)

    @cached_property
    def endless(self) -> Flags:
        """By row: whether no episode from there can end."""
        return sealed(~graph.reached(*graph.backward(self.table.rows, *self.edges)), bool)

    def expect_an_end(self) -> None:
        """Refuse a policy that can get into a loop with no way out."""
        if not self.table.may_loop:
            return
        trapped = np.flatnonzero(self.endless & np.isfinite(self.distance))
        if len(trapped):
            state = self.table.state(trapped[self.distance[trapped].argmin()])
            raise EndlessEpisodeError(
                f"the policy never ends an episode once it is in state {brief(state)}, so there "
                "is no return. Change the policy, or give the environment a time limit"
            )


def tabulate_policy(table: Table, policy: AnyPolicy) -> TabularPolicy:
    """`policy` on `table`, or the first fault that it would meet."""
    return (_remembered if isinstance(policy, FixedPolicy) else _acting)(table, policy)


def _acting(table: Table, policy: AnyPolicy) -> TabularPolicy:
    steps: tuple[AnyPolicy, ...] = (policy,)
    if isinstance(policy, TimedPolicy):
        if len(policy.steps) != table.time_limit:
            raise ValueError(
                f"the policy is for a time limit of {len(policy.steps)} steps, but "
                f"{table.name} has {table.time_limit}; for one step's policy, use .steps[0]"
            )
        steps = policy.steps
    chance = np.concatenate(
        [np.nan_to_num(pair_probabilities(s, table.index))[table.pair_of] for s in steps]
    )
    result = TabularPolicy(table.unrolled() if len(steps) > 1 else table, chance)
    silent = result.table.per_row(chance) == 0
    if silent.any() and np.isfinite(steps_away := np.where(silent, result.distance, np.inf)).any():
        step, row = divmod(int(steps_away.argmin()), table.rows)
        raise_fault(steps[step], table.index, table.observation[row])
    return result


_remembered = memoised(_acting)
