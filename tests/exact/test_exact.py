"""Dynamic programming, held to brute force."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from worlds import bandit, corridor, gammas, tasks

import mcpure as mc
from mcpure import END


def by_value_iteration(model, gamma, pick):
    """The episode's return, where `pick(state, q by action)` gives a state's value."""
    states, v = range(mc.tabulate(model).rows), {}
    table = mc.tabulate(model)
    steps = {(s, a): table.step(s, a) for s in states for a in table.actions(s)}
    for _ in range(model.time_limit or 600):
        q = {
            k: sum(p * (r + gamma * v.get(to, 0)) for (r, to), p in out.items())
            for k, out in steps.items()
        }
        v = {s: pick(table.state(s), {a: q[s, a] for a in table.actions(s)}) for s in states}
    return sum(p * v[s] for s, p in table.start().items())


@given(tasks(), gammas)
def test_evaluation_is_value_iteration(task, gamma):
    model, policy, scale = task
    expected = by_value_iteration(
        model, gamma, lambda s, q: sum(p * q[a] for a, p in policy[s].items())
    )
    values = mc.exact.evaluate(model, policy, gamma)
    assert values.episode_return == pytest.approx(expected, abs=1e-9 * scale)
    low, high = mc.tabulate(model).bounds(gamma)
    assert all(low - 1e-9 * scale <= value <= high + 1e-9 * scale for value in values.q.values())


@given(tasks(look_alikes=False), gammas)
def test_solving_is_value_iteration_and_mistakes_add_up_to_the_regret(task, gamma):
    model, policy, scale = task
    best, close = mc.exact.solve(model, gamma), {"abs": 1e-9 * scale}
    assert best.episode_return == pytest.approx(
        by_value_iteration(model, gamma, lambda s, q: max(q.values())), **close
    )
    assert mc.exact.regret(model, best.policy, gamma) == pytest.approx(0, **close)
    costs = [mistake.cost for mistake in mc.exact.mistakes(model, policy, gamma)]
    assert sum(costs) == pytest.approx(mc.exact.regret(model, policy, gamma), **close)


@given(tasks(limits=False, scales=[1.0]))
def test_with_look_alikes_solve_is_best_or_refuses(task):
    model, policy, _ = task
    try:
        best = mc.exact.solve(model).episode_return
    except ValueError as error:
        assert "need different actions" in str(error) and mc.tabulate(model).rows > len(
            mc.tabulate(model).index.states
        )
        return
    every = (dict(zip(policy, picks, strict=True)) for picks in itertools.product(*policy.values()))
    assert best == pytest.approx(
        max(mc.exact.evaluate(model, each).episode_return for each in every), abs=1e-9
    )


def test_look_alikes_that_need_different_actions_are_refused():
    guess = mc.Model(
        {0: 0.5, 1: 0.5}, [0, 1], lambda s, a: {(int(s == a), END): 1}, observe=lambda s: "?"
    )
    with pytest.raises(ValueError, match=r"look like '\?'"):
        mc.exact.solve(guess)


def test_a_policy_that_never_ends_is_named():
    still = corridor(slip=0)
    with pytest.raises(mc.EndlessEpisodeError, match="state 0"):
        mc.exact.evaluate(still, lambda cell: -1)
    assert mc.exact.evaluate(still, lambda cell: -1, 0.5).v[0] == pytest.approx(-2)


def test_among_ties_the_best_policy_is_one_that_ends():
    def step(cell, move):
        return {(0, cell): 1} if move == "wait" else {(1, END) if cell == 3 else (0, cell + 1): 1}

    assert set(mc.exact.solve(mc.Model(0, ["wait", "go"], step)).policy.values()) == {"go"}


def test_traps_are_avoided_and_endless_gain_is_refused():
    def step(state, action):
        return (
            {(5, "trap"): 0.1, (5, END): 0.9}
            if (state, action) == ("s", 0)
            else {(0, END if state == "s" else "trap"): 1}
        )

    assert dict(mc.exact.solve(mc.Model("s", [0, 1], step)).policy) == {"s": 1}
    with pytest.raises(mc.EndlessEpisodeError, match="without limit"):
        mc.exact.solve(mc.Model("s", [0, 1], lambda s, a: {(1, "s") if a else (0, END): 1}))


def test_a_policy_need_not_cover_states_that_it_never_reaches():
    model = mc.Model("s", [0, 1], lambda s, a: {(1, "far") if (s, a) == ("s", 1) else (2, END): 1})
    values = mc.exact.evaluate(model, {"s": 0})
    assert dict(values.v) == {"s": 2} and ("s", 1) not in values.q


def test_the_best_policy_under_a_time_limit_can_be_played():
    def step(state, action):  # Waiting pays a little, and leaving more, once.
        return {(1, "s"): 1} if action == "wait" else {(3, END): 1}

    model = mc.Model("s", ["wait", "leave"], step, time_limit=4)
    best = mc.exact.solve(model)
    assert best.episode_return == 6 and mc.exact.regret(model, {"s": "wait"}) == 2
    assert next(iter(mc.play(best.policy, episodes=1)(model))).actions == ("wait",) * 3 + ("leave",)


@pytest.mark.parametrize("well_mixed", [False, True])
def test_large_tables(well_mixed):
    size, jumps = 20_000, np.random.default_rng(0).integers(20_000, size=(20_000, 3)).tolist()

    def step(cell, action):
        if well_mixed:
            return mc.Distribution(
                [((action, END), 0.01), *(((action, to), 0.33) for to in jumps[cell])]
            )
        return {
            (0, END) if not action else (size, END) if cell == size - 1 else (-0.5, cell + 1): 1
        }

    expected = 100 if well_mixed else size - (size - 1) / 2
    assert mc.exact.solve(mc.Model(0, [0, 1], step)).episode_return == pytest.approx(
        expected, rel=1e-10
    )


def test_curves_over_seeds():
    arms = bandit({0: 0.5, 1: 0.5}, {0: 0.4, 1: 0.6})
    runs = mc.repeat(mc.control(mc.ExploringStarts(), episodes=10_000), seeds=50)(arms)
    curve = mc.exact.regret_curve(runs)
    assert curve.mean[0] == pytest.approx(
        np.mean([0.1 * (run.checkpoints[10]["s"] == 0) for run in runs])
    )
    assert curve.low[0] < curve.mean[0] < curve.high[0] and curve.mean[-1] == 0
    errors = mc.exact.error_curve(
        mc.repeat(mc.play({"s": 0}, episodes=100), mc.first_visit(), seeds=400)(arms), 0.9999
    )
    assert errors.mean[0] == 0.25 and errors.low[-1] < 0.25 / 100 < errors.high[-1] < math.inf


def test_the_error_curve_counts_a_missing_weighted_estimate_as_zero():
    stages = mc.play({"s": {0: 0.9, 1: 0.1}}, episodes=200), mc.off_policy({"s": 1})
    results = mc.repeat(*stages, seeds=200)(bandit(0, 1e70))
    curve = mc.exact.error_curve(results)
    without = np.mean([result.convergence().episodes[0] > 1 for result in results])
    assert curve.episodes[0] == 1 and curve.mean[0] == pytest.approx(without * 1e140)
    assert np.isfinite(curve.high).all() and curve.mean[-1] < 1e120


@pytest.mark.parametrize("time_limit", [None, 40])
@pytest.mark.parametrize("size", [5, 3000])
@pytest.mark.parametrize("penalty", [1e9, 1e18, 1e60])
def test_a_huge_penalty_that_can_be_avoided_changes_nothing(penalty, size, time_limit):
    def step(cell, action):
        if cell == "pit":
            return {(-penalty, END): 1}
        if action == "jump":
            return {(-5, "pit"): 1}
        reward = cell % 3 - 1 + 1e-5 * (action == "stride")
        return {(reward, END): 0.1, (reward, (cell + 1) % size): 0.5, (0.5, cell * 7 % size): 0.4}

    safe, risky = (
        mc.tabulate(mc.Model(0, actions, step, time_limit=time_limit))
        for actions in (["walk", "stride"], ["walk", "stride", "jump"])
    )
    best = mc.exact.solve(risky)
    assert best.episode_return == pytest.approx(mc.exact.solve(safe).episode_return, abs=1e-12)
    assert {best.best[cell] for cell in range(size)} == {("stride",)}
    regret = mc.exact.regret(risky, lambda cell: "walk")
    assert regret == pytest.approx(mc.exact.regret(safe, lambda cell: "walk")) and regret > 1e-5


@pytest.mark.parametrize("time_limit", [None, 9])
def test_actions_tie_though_their_rewards_cancel_with_rounding(time_limit):
    rewards = {"a": 0, "b": 0.1, "c": 0.2, "d": -0.3}

    def step(state, action):
        after = {"s": "a" if action else END, "a": "b", "b": "c", "c": "d", "d": END}[state]
        return {(rewards.get(state, 0), after): 1}

    assert mc.exact.solve(mc.Model("s", [0, 1], step, time_limit=time_limit)).best["s"] == (0, 1)
