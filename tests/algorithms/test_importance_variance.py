"""The check on importance weights: its arithmetic, and its intervals where samples mislead."""

import math

import numpy as np
import pytest
from attrs import evolve
from off_policy_cases import (
    GRID,
    TEN_STEPS,
    TEN_TIMED,
    holds,
    leaning,
    mostly_one,
    records,
    slippery,
)
from oracle import discounted_sum, simulator_of
from scipy.stats import binom

import mcpure as mc
from mcpure.algorithms.importance_model import chain_of_counts, chain_of_table
from mcpure.algorithms.importance_sampling import ESTIMATORS
from mcpure.algorithms.importance_variance import errors_of
from mcpure.tabular.policy import tabulate_policy


def every_episode(table, row, left):
    """Each as its probability under a uniform behaviour, and its steps."""
    if row is mc.END or not left:
        yield 1.0, []
        return
    for action in (0, 1):
        for (reward, after), p in table.step(row, action).items():
            for rest, steps in every_episode(table, after, left - 1):
                yield p * rest / 2, [(table.state(row), action, reward), *steps]


def error_of(steps, estimator, gamma, truth, q):
    """One episode's term in the estimator's error, from the definitions."""
    weights = np.cumprod([2 * mostly_one(0)[action] for _, action, _ in steps])
    rewards, discounts = np.array([reward for *_, reward in steps]), gamma ** np.arange(len(steps))
    if estimator == "weighted":
        return weights[-1] * (discounts @ rewards - truth)
    if estimator == "ordinary":
        return weights[-1] * (discounts @ rewards) - truth
    if estimator == "discounting_aware":
        horizons = discounts * np.append(np.full(len(steps) - 1, 1 - gamma), 1)
        return (horizons * weights) @ (rewards.cumsum() - truth)
    if estimator == "doubly_robust":
        v = [
            sum(p * q[t][s, a] for a, p in mostly_one(s).items()) for t, (s, *_) in enumerate(steps)
        ]
        rewards = rewards + gamma * np.append(v[1:], 0)
        rewards -= [q[t][state, action] for t, (state, action, _) in enumerate(steps)]
        truth -= v[0]
    return (discounts * weights) @ rewards - truth


def q_by_step(table, gamma):
    q, v = [], dict.fromkeys([*range(table.rows), mc.END], 0.0)
    for _ in range(table.time_limit):
        by_row = {
            (row, a): sum(p * (r + gamma * v[s]) for (r, s), p in table.step(row, a).items())
            for row in range(table.rows)
            for a in (0, 1)
        }
        v |= {row: 0.1 * by_row[row, 0] + 0.9 * by_row[row, 1] for row in range(table.rows)}
        q.insert(0, {(table.state(row), a): value for (row, a), value in by_row.items()})
    return q


@pytest.mark.parametrize("gamma", [1.0, 0.8])
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_the_models_variance_is_that_over_every_possible_episode(estimator, gamma):
    table = slippery(time_limit=3)
    truth, q = mc.exact.evaluate(table, mostly_one, gamma).episode_return, q_by_step(table, gamma)
    expected = sum(
        start * p * error_of(steps, estimator, gamma, truth, q) ** 2
        for row, start in enumerate(table.initial)
        for p, steps in every_episode(table, row, 3)
    )
    behaviour, target = (tabulate_policy(table, policy) for policy in (mc.uniform, mostly_one))
    chain = chain_of_table(behaviour, target.probability)
    assert errors_of(chain, ESTIMATORS[estimator], gamma, 3).horizons.variance[
        0, 0
    ] == pytest.approx(expected)
    counts = mc.off_policy(mostly_one)(records(table, 4000)).statistics.counts
    counted = errors_of(chain_of_counts(counts), ESTIMATORS[estimator], gamma, 3)
    assert counted.horizons.variance[0, 0] == pytest.approx(expected, rel=0.15)


@pytest.mark.parametrize("gamma", [1.0, 0.8])
def test_the_bias_at_a_horizon_comes_from_the_episodes_that_outlast_it(gamma):
    table = slippery(time_limit=3)
    truth = mc.exact.evaluate(table, mostly_one, gamma).episode_return
    late = [
        (start * p * math.prod(2 * mostly_one(0)[action] for _, action, _ in steps), steps)
        for row, start in enumerate(table.initial)
        for p, steps in every_episode(table, row, 3)
        if len(steps) > 2
    ]
    beyond = sum(p for p, _ in late)
    square = sum(p * (discounted_sum([r for *_, r in s], gamma) - truth) ** 2 for p, s in late)
    behaviour, target = (tabulate_policy(table, policy) for policy in (mc.uniform, mostly_one))
    chain = chain_of_table(behaviour, target.probability)
    horizons = errors_of(chain, ESTIMATORS["weighted"], gamma, 3).horizons
    assert horizons.beyond[:2, 0] == pytest.approx([0, beyond])
    assert horizons.bias[:2, 0] == pytest.approx([0, math.sqrt(beyond * square)])


def test_infinite_variance_from_a_few_long_episodes_still_leaves_an_interval():
    estimate = mc.off_policy(leaning(0.31))(records(GRID, 1000)).episode_return
    assert "widened" in estimate.caveat and estimate.stderr < 20
    assert holds(estimate, mc.exact.evaluate(GRID, leaning(0.31)).episode_return)


def test_slightly_wrong_probabilities_are_caught_in_long_episodes():
    log = [
        mc.Episode.from_steps([(s.state, s.action, s.reward, 0.245) for s in episode])
        for episode in records(GRID, 200)
    ]
    assert "do not average 1" in mc.off_policy(leaning(0.25), "ordinary")(log).v[2, 2].caveat


@pytest.mark.parametrize("estimator", ["weighted", "ordinary", "per_decision"])
def test_ten_short_steps_are_enough_to_need_the_check(estimator):
    seeds, fold = 60, mc.off_policy(mostly_one, estimator)
    streams = (mc.play(mc.uniform, episodes=300, seed=seed)(TEN_STEPS) for seed in range(seeds))
    covered = sum(holds(fold(stream).episode_return, 9) for stream in streams)
    assert covered >= binom.ppf(0.001, seeds, 0.95)


def test_a_stream_a_simulator_and_a_log_all_say_when_the_weights_are_hopeless():
    playing = mc.play(mc.uniform, episodes=300)
    for episodes in (playing(GRID), playing(simulator_of(GRID)), list(playing(GRID))):
        result = mc.off_policy(leaning(0.4))(episodes)
        assert result.episode_return.stderr == math.inf
        for shown in (result, result.episode_return, result.episode_return.interval()):
            assert "tail is too heavy" in str(shown) and '"fitted"' in str(shown)
        assert result.diagnostics.modelled_effective < 1 < result.diagnostics.effective


def test_sound_weights_keep_their_interval():
    result = mc.off_policy(lambda _: {0: 0.45, 1: 0.55})(records(TEN_TIMED, 2000))
    estimate, figures = result.episode_return, result.diagnostics
    assert not estimate.caveat and estimate.stderr < 0.05
    assert figures.modelled_effective == pytest.approx(2000 / 1.01**10, rel=1e-3)
    assert figures.mean_weight == pytest.approx(1, abs=0.03)
    assert 0.01 < figures.tail_weight < 0.04 and figures.untried_visits == 0


@pytest.mark.parametrize("logged", [0.45, 0.55])
@pytest.mark.parametrize("estimator", ["ordinary", "weighted"])
def test_wrong_probabilities_are_caught_on_either_side(logged, estimator):
    log = [
        mc.Episode.from_steps([(s.state, s.action, s.reward, logged) for s in episode])
        for episode in records(TEN_STEPS, 200)
    ]
    result = mc.off_policy(lambda _: {0: 0.5, 1: 0.5}, estimator)(log)
    for estimate in (result.episode_return, result.v[9]):
        assert estimate.stderr == math.inf and "do not average 1" in estimate.caveat


def test_an_action_that_the_log_should_have_shown_leaves_no_interval():
    log = [mc.Episode.from_steps([("s", "usual", i % 2, 0.999)]) for i in range(500)]
    estimate = mc.off_policy({"s": {"usual": 0.9, "rare": 0.1}})(log).episode_return
    assert estimate.stderr == math.inf and "never do" in estimate.caveat


def test_a_behaviour_that_varies_has_heavier_weights_than_its_average():
    """It takes the action with probability 0.1 at one visit in two, and else with 0.9."""
    tries = {(1, 0.1): 10, (0, 0.9): 90, (1, 0.9): 90, (0, 0.1): 10}
    log = [mc.Episode.from_steps([("s", a, a, b)]) for (a, b), n in tries.items() for _ in range(n)]
    modelled = mc.off_policy({"s": 1})(log).diagnostics.modelled_effective
    assert modelled == pytest.approx(200 / (0.5 / 0.1 + 0.5 / 0.9))


@pytest.mark.parametrize("first", [0.5, 0.6])
def test_a_models_rare_loss_widens_the_interval_even_with_no_weights(first):
    outcomes = {(-1e5, mc.END): 1e-4, (0, mc.END): 0.49995, (1, mc.END): 0.49995}
    stream = mc.play(mc.uniform, episodes=500)(mc.Model("s", [0, 1], lambda *_: outcomes))
    estimate = mc.off_policy({"s": {0: first, 1: 1 - first}})(stream).episode_return
    assert estimate > 0 and holds(estimate, -9.5)


def test_merged_logs_are_checked_as_their_whole_is():
    log, fold = records(slippery(12), 600), mc.off_policy(lambda _: {0: 0.15, 1: 0.85})
    whole, merged = fold(log), mc.merge(fold(log[:200]), fold(log[200:]))
    assert "widened" in whole.episode_return.caveat
    assert merged.episode_return.interval() == pytest.approx(whole.episode_return.interval())
    assert merged.diagnostics.tail_weight == pytest.approx(whole.diagnostics.tail_weight)


def test_importance_sampling_refuses_episodes_that_depend_on_each_other():
    log = [evolve(episode, group=i // 4) for i, episode in enumerate(records(TEN_STEPS, 8))]
    with pytest.raises(ValueError, match=r'come in groups.*"fitted"'):
        mc.off_policy(mostly_one)(log)
