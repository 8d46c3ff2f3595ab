"""The Bellman equations of a policy, as sparse linear algebra."""

import math
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import Any

import numpy as np
from scipy import sparse

from mcpure.core.record import Floats
from mcpure.tabular.chain import Chain
from mcpure.tabular.index import offsets
from mcpure.tabular.policy import AnyTabularPolicy, TabularPolicy
from mcpure.tabular.table import Table


def action_values(table: Table, v: Floats, gamma: float) -> Floats:
    """Q = r + γ P V by choice, given the value of each row."""
    q: Floats = table.expected_reward + gamma * (table.leads @ v)
    return q


def _transitions(table: Table, probability: Floats) -> Any:
    """By row and row: the probability of going there, when choices have this `probability`."""
    taken = np.flatnonzero(probability)
    weights = probability[taken], taken, offsets(probability != 0)[table.first_choice]
    return sparse.csr_matrix(weights, shape=(table.rows, len(probability))) @ table.leads


def chain_of(table: Table, probability: Floats, going_on: Floats | float) -> Chain:
    """The rows under a policy. A choice goes on with probability `going_on`, such as γ."""
    exits = table.per_row(probability * (1 - going_on + going_on * table.ending))
    exits[table.per_row(probability) == 0] = 1
    return Chain.of(_transitions(table, probability * going_on), exits)


def _backing_up(policy: AnyTabularPolicy, gamma: float) -> Callable[[Floats, int], Floats]:
    """From V at the next step to V at this one. It is NaN where the policy lacks an action."""
    table = policy.table

    def expected(probability: Floats, by_choice: Floats) -> Floats:
        total = table.per_row(np.where(probability > 0, probability * by_choice, 0))
        return np.where(table.per_row(probability) > 0, total, np.nan)

    if not isinstance(policy, TabularPolicy):
        return lambda v, step: expected(policy.at(step), action_values(table, v, gamma))
    reward = expected(policy.probability, table.expected_reward)
    transitions = _transitions(table, gamma * policy.probability)
    return lambda v, step: reward + transitions @ v


def values_backward(policy: AnyTabularPolicy, gamma: float) -> Iterator[Floats]:
    """Under a time limit: V when the time is up, then a step earlier, and so on to step 0."""
    steps = reversed(range(policy.table.time_limit or 0))
    return accumulate(steps, _backing_up(policy, gamma), initial=np.zeros(policy.table.rows))


def values_forward(policy: AnyTabularPolicy, gamma: float) -> Iterator[Floats]:
    """V at step 1, then 2, until the time is up. To save memory, most are worked out twice."""
    limit, back_up = policy.table.time_limit or 0, _backing_up(policy, gamma)
    stride = math.isqrt(limit)
    backward = zip(range(limit, 0, -1), values_backward(policy, gamma), strict=False)
    kept = [(step, v) for step, v in backward if (limit - step) % stride == 0]
    for step, v in reversed(kept):
        earlier = range(step - 1, max(step - stride, 0), -1)
        yield from reversed(list(accumulate(earlier, back_up, initial=v)))
