"""Returns, the visit rules and the statistics, on episodes written by hand."""

import math
import statistics

import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import assert_close, assert_is_the_obvious_fold, discounted_sum

import mcpure as mc

rewards = st.floats(-100, 100).map(lambda reward: round(reward, 6))
steps = st.lists(
    st.tuples(st.sampled_from(["a", "b", (1, 2), None]), st.integers(0, 1), rewards), max_size=8
)
logs = st.lists(steps.map(mc.Episode.from_steps), max_size=8)
any_gamma = st.floats(0, 1)
episode = mc.Episode.from_steps


@given(steps, any_gamma)
def test_the_recurrence_is_the_discounted_sum(steps, gamma):
    paid = [reward for _, _, reward in steps]
    expected = [discounted_sum(paid[t:], gamma) for t in range(len(paid))]
    assert mc.returns(episode(steps), gamma) == pytest.approx(expected, abs=1e-9)
    assert mc.returns([(state, reward) for state, _, reward in steps], gamma) == mc.returns(
        steps, gamma
    )
    assert mc.returns(steps, 0) == tuple(paid)
    assert mc.returns(steps, 1) == pytest.approx(
        [sum(paid[t:]) for t in range(len(paid))], abs=1e-9
    )


@given(steps, any_gamma)
def test_first_visit_returns(steps, gamma):
    states, following = [state for state, _, _ in steps], mc.returns(steps, gamma)
    assert mc.first_visit_returns(steps, gamma) == {s: following[states.index(s)] for s in states}


@given(logs, any_gamma, st.booleans())
def test_folds_are_the_obvious_ones(log, gamma, every):
    fold = mc.every_visit if every else mc.first_visit
    assert_is_the_obvious_fold(fold(gamma)(iter(log)), log, gamma, every)


@given(st.lists(st.lists(rewards, max_size=6), max_size=6), any_gamma)
def test_the_visit_rules_agree_where_nothing_repeats(payouts, gamma):
    log = [episode([(t, 0, reward) for t, reward in enumerate(paid)]) for paid in payouts]
    assert_close(mc.first_visit(gamma)(log), mc.every_visit(gamma)(log))


@given(logs, logs, logs, st.sampled_from([mc.first_visit(0.9), mc.every_visit(0.9)]))
def test_merging_is_associative_and_equals_folding_together(a, b, c, fold):
    x, y, z = fold(a), fold(b), fold(c)
    assert_close(x.merge(y).merge(z), x.merge(y.merge(z)))
    assert_close(mc.merge(z, x, y), fold(a + b + c))


def test_three_states_worked_by_hand():
    values = mc.first_visit(0.9)([episode([("a", 0, 0), ("b", 0, 0), ("c", 0, 1)])])
    assert [(values[s].mean, values[s].count) for s in "abc"] == [(0.81, 1), (0.9, 1), (1, 1)]
    assert values["c"].interval() == (-math.inf, math.inf)


def test_the_same_state_twice():
    log = [episode([("a", 0, 1), ("a", 0, 1)])]
    assert (mc.first_visit()(log)["a"].mean, mc.every_visit()(log)["a"].mean) == (2, 1.5)


def test_a_state_never_visited_is_missing():
    values = mc.first_visit()([episode([("a", 0, 1)])])
    assert "b" not in values and values.v.get("b") is None and ("a", 1) not in values.q
    with pytest.raises(KeyError, match="looks like 'a'"):
        values.v["b"]


@pytest.mark.parametrize("fold", [mc.first_visit(), mc.every_visit()])
def test_the_variance_survives_returns_that_dwarf_their_spread(fold):
    small = [float(i * i % 7) for i in range(40_000)]
    estimate = fold(episode([("s", 0, 1e12 + x)]) for x in small)["s"]
    assert estimate.stderr == pytest.approx(statistics.stdev(small) / len(small) ** 0.5, rel=1e-9)
    assert estimate.mean - 1e12 == pytest.approx(statistics.fmean(small), abs=1e-3)


def test_states_that_turn_up_late_in_a_long_log():
    log = [episode([(i // 900, 0, i % 5), ("end", i % 2, 1)]) for i in range(40_000)]
    assert_is_the_obvious_fold(mc.first_visit()(log), log, 1.0, False)


def test_identical_returns_stay_exact_beside_others():
    arms = mc.Model(
        "s", [0, 1], lambda s, a: {(-1, mc.END): 1} if a else {(0.3, mc.END): 0.5, (1, mc.END): 0.5}
    )
    for seed in range(30):
        q = mc.first_visit()(mc.play(mc.uniform, episodes=70, seed=seed)(arms)).q["s", 1]
        assert (q.mean, q.stderr, q.interval()[0]) == (-1, 0, -1)
