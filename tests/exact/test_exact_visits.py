"""Exact values under a time limit, held to a list of every episode."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from worlds import corridor, gammas, tasks

import mcpure as mc
from mcpure import END
from mcpure.core.policy import TimedPolicy


def every_episode(model, policies, state, step=0):
    """(probability, [(observation, action, reward), ...]) for each way to go on from `state`."""
    if state is END or step == len(policies):
        yield 1.0, []
        return
    seen = model.observe(state)
    for action, probability in policies[step][seen].items():
        for (reward, after), likely in model.step(state, action).items():
            for rest, steps in every_episode(model, policies, after, step + 1):
                if probability * likely:
                    yield probability * likely * rest, [(seen, action, reward), *steps]


def by_enumeration(model, policies, gamma, every_visit):
    totals, weights = Counter(), Counter()
    for state, start in model.start().items():
        for probability, steps in every_episode(model, policies, state):
            met = set()
            for t, (seen, action, _) in enumerate(steps):
                following = sum(gamma**k * step[2] for k, step in enumerate(steps[t:]))
                for key in {seen, (seen, action)} - met:
                    totals[key] += start * probability * following
                    weights[key] += start * probability
                met |= set() if every_visit else {seen, (seen, action)}
    return {key: totals[key] / weight for key, weight in weights.items() if weight}


@given(tasks(limits=False), gammas, st.booleans(), st.lists(st.booleans(), min_size=1, max_size=4))
def test_values_are_means_over_all_episodes(task, gamma, every_visit, stubborn):
    free, policy, scale = task
    model = mc.Model(
        free.start, free.actions, free.step, observe=free.observe, time_limit=len(stubborn)
    )
    first = {seen: {"a": 1.0} for seen in policy}
    policies = [first if each else policy for each in stubborn]
    played = TimedPolicy(policies) if len(set(stubborn)) > 1 else policies[0]
    values = mc.exact.evaluate(model, played, gamma, every_visit=every_visit)
    expected = by_enumeration(model, policies, gamma, every_visit)
    assume(expected)
    found = {key: (values.q if isinstance(key, tuple) else values.v)[key] for key in expected}
    assert found == pytest.approx(expected, abs=1e-9 * scale)


def test_a_value_does_not_depend_on_which_were_read_before():
    table = mc.tabulate(corridor(length=90, time_limit=150))

    def policy(cell):
        return 1 if cell % 3 else {-1: 0.3, 1: 0.7}

    together = dict(mc.exact.evaluate(table, policy).q)
    for pair in list(together)[::7]:
        assert mc.exact.evaluate(table, policy).q[pair] == together[pair]
    assert len(set(np.round(list(together.values()), 9))) > 150


def test_look_alikes_in_an_endless_loop_have_a_discounted_value():
    loop = mc.Model(0, [0], lambda s, a: {(s, 1 - s): 1}, observe=lambda s: "?")
    for every_visit in (False, True):
        values = mc.exact.evaluate(loop, {"?": 0}, 0.5, every_visit=every_visit)
        assert values.episode_return == pytest.approx(2 / 3)
        assert 2 / 3 <= values.v["?"] <= 4 / 3
