"""How much a policy loses, and where."""

from collections.abc import Hashable, Iterator
from typing import Literal

import numpy as np
from attrs import frozen

from mcpure.core.policy import AnyPolicy
from mcpure.core.record import Floats
from mcpure.exact.evaluation import Values, evaluate
from mcpure.exact.lookahead import optimal_pairs
from mcpure.exact.solving import actions_among, shortfall, solve
from mcpure.tabular.argmax import argmax_by_group
from mcpure.tabular.bellman import chain_of
from mcpure.tabular.tabulate import AnyModel, tabulate


def regret(environment: AnyModel, policy: AnyPolicy, gamma: float = 1.0) -> float:
    """How much less `policy` earns in an episode than the best policy does."""
    table = tabulate(environment)
    worth = evaluate(table, policy, gamma).episode_return
    return shortfall(worth, solve(table, gamma).episode_return)


@frozen
class Mistake:
    """A state in which a policy does worse than it could."""

    state: Hashable
    action: Hashable
    """The policy's costliest action there."""
    best: tuple[Hashable, ...]
    gap: float
    """What one visit loses."""
    cost: float
    """What an episode loses, given how often the state is visited. Costs sum to the regret."""
    cause: Literal["action", "time"] = "action"
    """It is "time" if the action is best with all the time there is, and wrong only later on."""
    step: int = 0
    """The step at which `best` and `gap` hold: the first, or else that of the greatest cost."""


def _visits_by_step(values: Values) -> Iterator[Floats]:
    """By row, and discounted. With no time limit, all steps count as one."""
    table, policy, gamma = values.table, values.target, values.gamma
    if not table.time_limit:
        probability = policy.probability * policy.reached[table.row_of]
        yield chain_of(table, probability, gamma).visits(table.initial) * policy.reached
    visits = table.initial
    for step in range(table.time_limit or 0):
        yield visits
        visits = gamma * ((visits[table.row_of] * policy.at(step)) @ table.leads)


def mistakes(environment: AnyModel, policy: AnyPolicy, gamma: float = 1.0) -> tuple[Mistake, ...]:
    """Every state in which `policy` is not optimal, the costliest first.

    Under a time limit, an action that is best at first may be a mistake later on.
    """
    table = tabulate(environment).rolled
    solution, values = solve(table, gamma), evaluate(table, policy, gamma)
    index, pair_of, state_of = table.index, table.pair_of, table.index.state_of
    # By pair; `gap` and `best` are those at the step that is shown for its state.
    (cost, gap), best = np.zeros((2, len(state_of))), np.zeros(len(state_of), np.bool_)
    shown, to_beat = np.zeros(len(index.states), np.int64), np.full(len(index.states), -1.0)
    for step, visits in enumerate(_visits_by_step(values)):
        probability, shortfalls = values.target.at(step), solution.shortfalls(step)
        losses, visits = (
            probability * np.where(probability > 0, shortfalls, 0),
            visits[table.row_of],
        )
        cost_now = np.bincount(pair_of, visits * np.where(visits > 0, losses, 0))
        gap_now = np.bincount(pair_of, losses) / np.bincount(pair_of)
        cost += cost_now
        by_state = np.bincount(state_of, cost_now)
        if step == 0:  # A state that is wrong from the first is shown so.
            by_state[np.bincount(state_of, gap_now) > 0] = np.inf
            best_at_first = optimal_pairs(table, shortfalls)
        worse = by_state > to_beat
        shown[worse], to_beat[worse] = step, by_state[worse]
        gap = np.where(worse[state_of], gap_now, gap)
        best = np.where(worse[state_of], optimal_pairs(table, shortfalls), best)
    worst = argmax_by_group(np.where(gap > 0, gap + cost, np.nan), index.first_pair)
    gaps, costs = np.bincount(state_of, gap).tolist(), np.bincount(state_of, cost).tolist()
    actions = actions_among(table, best & (worst >= 0)[state_of])
    found = [
        Mistake(
            *index.pair(worst[s]),
            actions[index.states[s]],
            gaps[s],
            costs[s],
            "time" if shown[s] and best_at_first[worst[s]] else "action",
            int(shown[s]),
        )
        for s in np.flatnonzero(worst >= 0)
    ]
    return tuple(sorted(found, key=lambda mistake: (-mistake.cost, -mistake.gap)))
