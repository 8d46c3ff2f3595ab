"""Rare exits, rare losses and time limits."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from oracle import simulator_of
from toolz import pipe
from worlds import bandit, corridor, gammas, tasks

import mcpure as mc
from mcpure import END
from mcpure.results.return_variance import return_variance


def ring(size, leak, safe=None):
    """Action 0 goes round, and leaves cell 0 for 1 with probability `leak`. 1 takes `safe`."""

    def step(cell, action):
        onward = 0, (cell + 1) % size
        if action:
            return {(safe, END): 1}
        return {onward: 1} if cell else {onward: 1 - leak, (1, END): leak}

    return mc.Model(0, [0] if safe is None else [0, 1], step, observe=lambda cell: cell > 0)


@pytest.mark.parametrize("leak", [1e-9, 1e-13, 1e-16, 1e-17, 1e-200])
@pytest.mark.parametrize("size", [1, 2, 50])
def test_a_rare_exit_is_still_taken(size, leak):
    values = mc.exact.evaluate(ring(size, leak), mc.uniform, every_visit=True)
    assert [values.episode_return, *values.v.values()] == pytest.approx([1] * (2 + (size > 1)))
    assert mc.exact.solve(ring(size, leak)).episode_return == pytest.approx(1)


def test_a_large_chain_that_rounding_would_swamp_is_refused():
    with pytest.raises(mc.EndlessEpisodeError, match="so rarely"):
        _ = mc.exact.evaluate(ring(2500, 1e-17), mc.uniform).episode_return


@pytest.mark.parametrize("leak", [1e-10, 1e-12, 1e-14, 1e-17])
def test_waiting_for_a_rare_exit_is_found_best_or_refused(leak):
    assert mc.exact.solve(ring(1, leak, safe=0.5)).episode_return == pytest.approx(1)
    assert mc.exact.solve(ring(1, leak, safe=2)).best[False] == (1,)
    (mistake,) = mc.exact.mistakes(ring(1, leak, safe=2), lambda _: 0)
    assert mistake.cost == pytest.approx(1)
    assert mc.exact.solve(ring(2, leak, safe=2)).episode_return == 2
    try:
        assert mc.exact.solve(ring(2, leak, safe=0.5)).episode_return == pytest.approx(1)
    except ValueError as refusal:
        assert "cannot be told" in str(refusal)


def test_an_exit_against_a_long_drift_is_reached_in_the_end():
    crossing, steps = Fraction(0), 0  # The mean time from each cell to the next.
    for _ in range(40):
        steps += (crossing := (1 + crossing * Fraction(3, 4)) * 4)
    values = mc.exact.evaluate(corridor(40, slip=0.25), lambda cell: -1)
    assert values.episode_return == pytest.approx(-float(steps), rel=1e-12)


def test_time_is_named_as_the_cause():
    def step(state, action):
        return {(1, "s"): 1} if action == "wait" else {(3, END): 1}

    model = mc.Model("s", ["wait", "leave"], step, time_limit=4)
    with pytest.warns(RuntimeWarning, match="time left"):
        timeless = dict(mc.exact.solve(model).policy)
    late = mc.exact.Mistake("s", "wait", ("leave",), gap=2, cost=2, cause="time", step=3)
    assert mc.exact.mistakes(model, timeless) == (late,)
    early = mc.exact.Mistake("s", "leave", ("wait",), gap=3, cost=3)
    assert mc.exact.mistakes(model, {"s": "leave"}) == (early,)


def test_too_many_first_visit_values_are_refused_at_once():
    values = mc.exact.evaluate(corridor(9000, time_limit=9000), lambda cell: 1).v
    for read in (dict, list, lambda v: v.items(), lambda v: v.at(v.numbers)):
        with pytest.raises(ValueError, match="every_visit=True"):
            read(values)
    assert len(values) == 9000 and 5 in values and "past the limit" in values.refusal


def test_a_timed_policy_too_large_to_sample_is_still_evaluated():
    payouts = {(reward, "s"): 1 / 60_000 for reward in range(60_000)}
    model = mc.Model("s", [0, 1], lambda s, a: {(9e4, END): 1} if a else payouts, time_limit=2000)
    policy = mc.exact.solve(table := mc.tabulate(model)).policy
    assert mc.exact.evaluate(table, policy).episode_return == pytest.approx(1999 * 29999.5 + 9e4)
    with pytest.raises(ValueError, match="a copy of the table"):
        mc.play(policy, episodes=1)(table)


def squared_return(model, policy, gamma):
    """E[G] and E[G²], by iterating their recurrences."""
    table, moments = mc.tabulate(model), {}
    steps = {
        row: [
            (p * q, reward, after)
            for action, p in policy[table.state(row)].items()
            for (reward, after), q in table.step(row, action).items()
        ]
        for row in range(table.rows)
    }

    def backed_up(p, reward, after):
        g, gg = moments.get(after, (0, 0))
        return p * (reward + gamma * g), p * (reward**2 + 2 * gamma * reward * g + gamma**2 * gg)

    for _ in range(model.time_limit or 400):
        moments = {
            row: tuple(map(sum, zip(*(backed_up(*each) for each in steps[row]), strict=True)))
            for row in steps
        }
    return sum(p * np.array(moments[row]) for row, p in table.start().items())


@given(tasks(), gammas)
def test_the_exact_variance_is_that_of_the_return(task, gamma):
    model, policy, scale = task
    played = mc.play(policy, episodes=1)(model).behaviour
    mean, square = squared_return(model, policy, gamma)
    found = return_variance(played, gamma)
    assert found == pytest.approx(square - mean**2, abs=1e-7 * scale**2)


def test_the_error_over_all_states_is_that_of_each_result():
    model, stage = corridor(), mc.scan(mc.first_visit(), every=5)
    streams = [list(pipe(model, mc.play([1] * 5, episodes=20, seed=s), stage)) for s in range(3)]
    truth = mc.exact.evaluate(model, [1] * 5).v
    errors = [
        [np.mean([(r[s].mean - v) ** 2 for s, v in truth.items()]) for r in each]
        for each in streams
    ]
    curve = mc.exact.value_error_curve(map(iter, streams))
    assert list(curve.episodes) == [5, 10, 15, 20] and (curve.low < curve.high).all()
    assert curve.mean == pytest.approx(np.sqrt(errors).mean(axis=0))
    assert mc.exact.value_error_curve(streams[0], squared=True).mean == pytest.approx(errors[0])
    with pytest.raises(ValueError, match="a list of such streams"):
        mc.exact.value_error_curve([each[-1] for each in streams])


def test_a_runs_error_is_from_the_optimal_q_or_a_given_one():
    arms, stage = bandit(1, 3), mc.scan(mc.control(mc.EpsilonGreedy(1), episodes=50), every=1)
    curve = mc.exact.value_error_curve(stage(arms), squared=True, unvisited=2)
    assert (curve.mean[0], curve.mean[-1]) == (0.5, 0)
    truth = {("s", 0): 1, ("s", 1): 5}
    assert mc.exact.value_error_curve(stage(simulator_of(arms)), truth, squared=True).mean[-1] == 2
    with pytest.raises(ValueError, match="none of the keys"):
        mc.exact.value_error_curve(stage(arms), {"s": 1})
