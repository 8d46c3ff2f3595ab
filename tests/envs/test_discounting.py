"""Stages that change where episodes end and start."""

import pytest
from hypothesis import given
from oracle import assert_holds, simulator_of
from toolz import pipe
from worlds import corridor, gammas, tasks

import mcpure as mc
from mcpure.envs.discounting import discounted
from mcpure.envs.starts import starting_anywhere

ENDLESS = mc.Model(0, [0, 1], lambda s, a: {(s * a, 1 - s): 0.7, (-1, s): 0.3})


@given(tasks(), gammas)
def test_ending_early_is_discounting(task, gamma):
    model, policy, scale = task
    assert mc.exact.evaluate(discounted(gamma)(model), policy).episode_return == pytest.approx(
        mc.exact.evaluate(model, policy, gamma).episode_return, abs=1e-9 * scale
    )


@pytest.mark.parametrize("task", [ENDLESS, simulator_of(ENDLESS)])
def test_plain_returns_estimate_the_discounted_values(task):
    result = pipe(task, discounted(0.8), mc.play(mc.uniform, episodes=5000), mc.first_visit())
    assert_holds(result.q, mc.exact.evaluate(ENDLESS, mc.uniform, 0.8).q)


def test_random_starts_reach_what_the_policy_never_would():
    model = mc.Model(0, [0, 1], lambda s, a: {(s, s + 1 if a and s < 3 else mc.END): 1})
    result = pipe(model, starting_anywhere(), mc.play([0] * 4, episodes=99), mc.first_visit())
    assert {state: estimate.mean for state, estimate in result.items()} == {s: s for s in range(4)}
    halves = mc.Model(0, [-1, 1], corridor(3).step, observe=lambda cell: cell > 0)
    assert dict(starting_anywhere()(halves).start()) == {0: 0.5, 1: 0.25, 2: 0.25}
