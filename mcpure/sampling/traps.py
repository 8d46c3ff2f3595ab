"""Whether a long episode is trapped: held in a loop by the greedy policy, to no purpose.

Exploring does get out of a loop in the end, and that is worth waiting for if the loop might pay.
"""

import numpy as np

from mcpure.core.record import Codes, Flags, Floats
from mcpure.sampling.interaction import AnyAgent
from mcpure.tabular import graph
from mcpure.tabular.experience import Step
from mcpure.tabular.policy import TabularPolicy
from mcpure.tabular.table import Table

_ENOUGH_TRIES = 10  # After so many, an action is taken to have shown where it leads.


def _keeps_its_policy(agent: AnyAgent) -> bool:
    """A fixed behaviour takes every action, and an update by step changes the policy in time."""
    return agent.behaviour is None and agent.state.updates_by is not Step


def _can_end_for_no_less(table: Table, row: int, reward: float) -> bool:
    """Whether some policy surely ends an episode from `row`, earning at least `reward` a step."""
    enough: Flags = np.minimum.reduceat(table.reward, table.first_outcome[:-1]) >= reward
    here, there = table.edges(enough)
    start = np.arange(table.rows) == row
    reached = graph.reached(start, here[there >= 0], there[there >= 0])
    return not (reached & TabularPolicy(table, enough.astype(float)).endless).any()


def trapped_on_a_table(
    agent: AnyAgent, table: Table, row: int, pairs: Codes, rewards: Floats, epsilon: float
) -> bool:
    """For an episode that has come to `row`, with these `pairs` and `rewards` of late."""
    greedy = agent.greedy()
    if not _keeps_its_policy(agent) or (epsilon and rewards.sum() > 0):
        return False
    if not TabularPolicy(table, greedy[table.pair_of].astype(float)).endless[row]:
        return False
    if not epsilon or agent.gamma == 1:
        return True
    # With a discount, a loop that costs little may be better than a way out that costs much.
    most = rewards[greedy[pairs]].max(initial=-np.inf)
    return bool(most <= 0) and _can_end_for_no_less(table, row, most)


def trapped_by_its_steps(
    agent: AnyAgent, state_of: Codes, pairs: Codes, rewards: Floats, epsilon: float
) -> bool:
    """With no model, the late `pairs` must show it.

    The loop is the states to which greedy actions have led from the last one. The episode was in
    it already when those pairs began, and has taken each of its greedy actions many times. The
    quickest way out of it that any episode has found is by an action that is not greedy.
    """
    if not _keeps_its_policy(agent) or rewards.sum() > 0 or (epsilon and agent.gamma < 1):
        return False
    greedy, states = agent.greedy(), state_of[pairs].astype(np.int64)
    taken = greedy[pairs[:-1]]
    start = np.arange(state_of[-1] + 1) == states[-1]
    in_loop = graph.reached(start, states[:-1][taken], states[1:][taken])[state_of]
    tries = np.bincount(pairs, minlength=len(greedy))[in_loop & greedy]
    if tries.min() < _ENOUGH_TRIES or not in_loop[pairs[: len(pairs) // 8]].any():
        return False
    fewest = agent.state.q.fewest_steps[: len(greedy)]
    steps = np.where(in_loop & (fewest > 0), fewest, np.inf)
    return bool(steps.min() < steps[greedy].min())
