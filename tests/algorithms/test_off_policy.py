"""Importance sampling, held to its definitions and to exact values."""

import math
from collections import defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import assert_close, assert_holds, discounted_sum, simulator_of
from toolz import pipe
from worlds import bandit, corridor, gammas, tasks

import mcpure as mc
from mcpure.envs.blackjack import GYMNASIUM, Blackjack, stick_at

ESTIMATORS = ["ordinary", "weighted", "per_decision", "doubly_robust", "discounting_aware"]
GAME = Blackjack(GYMNASIUM)


def fold(target, estimator, gamma=1.0, q=None, **settings):
    q = (q or {}) if estimator == "doubly_robust" else None
    return mc.off_policy(target, estimator, gamma, q=q, **settings)


def by_definition(steps, target, estimator, gamma, guess, given_action):
    """One sample's (numerator, denominator, weight), by the sums and products in the book."""
    ratios = [target[s.state].get(s.action, 0) / s.probability for s in steps]
    if given_action:
        ratios[0] = 1
    rewards, end = [s.reward for s in steps], len(steps)
    upto = [math.prod(ratios[: k + 1]) for k in range(end)]
    if estimator in ("ordinary", "weighted"):
        return (
            upto[-1] * discounted_sum(rewards, gamma),
            upto[-1] if estimator == "weighted" else 1,
            upto[-1],
        )
    shares = [gamma**h * (1 - gamma if h < end - 1 else 1) * upto[h] for h in range(end)]
    if estimator == "discounting_aware":
        return (
            sum(share * sum(rewards[: h + 1]) for h, share in enumerate(shares)),
            sum(shares),
            sum(shares),
        )
    total = discounted_sum([w * r for w, r in zip(upto, rewards, strict=True)], gamma)
    for k, step in list(enumerate(steps))[given_action:] if estimator == "doubly_robust" else ():
        v_hat = sum(p * guess[step.state, a] for a, p in target[step.state].items())
        total += gamma**k * (
            (upto[k - 1] if k else 1) * v_hat - upto[k] * guess[step.state, step.action]
        )
    return total, 1, sum(shares)


@given(tasks(scales=[1.0]), gammas, st.sampled_from(ESTIMATORS), st.booleans(), st.booleans())
def test_each_estimator_is_its_definition(task, gamma, estimator, as_records, every_visit):
    model, target, _ = task
    stream = mc.play(mc.uniform, episodes=30)(model)
    guess = {(state, action): state - ord(action) % 3 for state in target for action in "abc"}
    stage = fold(target, estimator, gamma, guess, every_visit=every_visit)
    result = stage(list(stream) if as_records else stream)
    for estimates, by_pair in ((result.v, False), (result.q, True)):
        samples = defaultdict(list)
        for episode in stream:
            keys = [(s.state, s.action) if by_pair else s.state for s in episode]
            for key in set(keys):
                visits = [t for t, each in enumerate(keys) if each == key]
                tails = (episode.transitions[t:] for t in (visits if every_visit else visits[:1]))
                own = [by_definition(t, target, estimator, gamma, guess, by_pair) for t in tails]
                samples[key].append([sum(column) for column in zip(*own, strict=True)])
        for key, own in samples.items():
            tops, bottoms, weights = zip(*own, strict=True)
            if not sum(bottoms):
                assert key not in estimates
                continue
            assert estimates[key].mean == pytest.approx(sum(tops) / sum(bottoms), abs=1e-9)
            effective = sum(weights) ** 2 / (sum(w * w for w in weights) or 1)
            assert estimates[key].effective == pytest.approx(effective)


@given(tasks(), gammas, st.sampled_from(ESTIMATORS), st.booleans())
def test_each_reduces_to_on_policy_if_the_target_is_the_behaviour(task, gamma, estimator, every):
    model, policy, scale = task
    stream = mc.play(policy, episodes=200)(model)
    on_policy = (mc.every_visit if every else mc.first_visit)(gamma)(iter(stream))
    for episodes in (stream, iter(stream)):
        assert_close(fold(policy, estimator, gamma, every_visit=every)(episodes), on_policy, scale)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_batches_and_records_agree(estimator):
    stream, stage = mc.play(mc.uniform, episodes=50_000)(GAME), fold(stick_at(19), estimator, 0.9)
    one, other = stage(stream), stage(iter(stream))
    for a, b in ((one.v, other.v), (one.q, other.q)):
        assert set(a) == set(b)
        for key in a:
            assert (a[key].mean, a[key].count) == pytest.approx((b[key].mean, b[key].count))
            # One is checked against the table, and the other against the model counted.
            if not a[key].caveat and not b[key].caveat:
                assert a[key].stderr == pytest.approx(b[key].stderr)
    assert one.episode_return.interval() == pytest.approx(other.episode_return.interval())


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize(
    ("model", "target"),
    [(GAME, stick_at(20)), (corridor(3, time_limit=5), lambda s: {1: 0.8, -1: 0.2})],
)
def test_estimates_hold_the_targets_exact_values(model, target, estimator):
    guess = mc.exact.evaluate(model, mc.uniform).q
    result = pipe(
        model, mc.play(mc.uniform, episodes=4_000_000), fold(target, estimator, 0.9, guess)
    )
    exact = mc.exact.of(result)
    assert exact.episode_return == mc.exact.evaluate(model, target, 0.9).episode_return
    assert_holds(result.v, exact.v, least=500)
    assert_holds(result.q, exact.q, least=500)
    assert_holds({0: result.episode_return}, {0: exact.episode_return})


def test_a_good_q_narrows_doubly_robust_and_its_own_episodes_are_refused():
    first, second = (mc.play(mc.uniform, episodes=300_000, seed=seed)(GAME) for seed in (0, 1))
    rough = mc.off_policy(stick_at(20))(first)
    robust = mc.off_policy(stick_at(20), "doubly_robust", q=rough)
    assert (
        robust(second).episode_return.stderr
        < fold(stick_at(20), "per_decision")(second).episode_return.stderr
    )
    with pytest.raises(ValueError, match="episodes that it would correct"):
        robust(first)


def test_example_5_5_is_exactly_one_when_weighted():
    def step(state, action):
        return {(0, "s"): 0.9, (1, mc.END): 0.1} if action == "left" else {(0, mc.END): 1}

    stream = mc.play(mc.uniform, episodes=10_000)(mc.Model("s", ["left", "right"], step))
    assert mc.off_policy({"s": "left"})(stream).v["s"].mean == 1


def long_log(probability):
    """Two episodes of 3,000 steps, whose weights are far outside a float but stand 2 to 1."""
    common = [("s", "a", 0, probability)] * 3000
    return [mc.Episode.from_steps([*common, ("end", "a", r, p)]) for r, p in ((3, 0.25), (0, 0.5))]


@pytest.mark.parametrize("probability", [0.1, 0.99])
@pytest.mark.parametrize("estimator", ["weighted", "discounting_aware"])
def test_weights_beyond_a_float_still_give_the_weighted_mean(probability, estimator):
    result = fold(lambda s: {"a": 0.5, "b": 0.5}, estimator)(long_log(probability))
    assert (result.v["s"].mean, result.episode_return.effective) == pytest.approx((2, 1.8))


@pytest.mark.parametrize("estimator", ["ordinary", "per_decision"])
def test_unweighted_estimators_neither_overflow_nor_vanish_silently(estimator):
    stage = fold(lambda s: {"a": 0.5, "b": 0.5}, estimator)
    with pytest.raises(OverflowError, match="weighted"):
        stage(long_log(0.1))
    with pytest.warns(RuntimeWarning, match="weighted"):
        stage(long_log(0.99))


def test_episodes_without_probabilities_are_refused():
    with pytest.raises(ValueError, match=r"state 's'.*fourth item"):
        mc.off_policy({"s": 0})([mc.Episode.from_steps([("s", 0, 1)])])


@pytest.mark.parametrize("behaviour", [{"s": 0}, {"s": {0: 0.5, 1: 0.5}}])
def test_a_behaviour_that_never_takes_the_targets_action_is_refused(behaviour):
    arms, playing = bandit(0, 1, 2), mc.play(behaviour, episodes=50)
    for episodes in (playing(arms), list(playing(arms)), playing(simulator_of(arms))):
        with pytest.raises(ValueError, match="never takes action 2 in state 's'"):
            mc.off_policy({"s": 2})(episodes)


def test_probabilities_that_are_all_one_are_refused_for_their_sum():
    log = [mc.Episode.from_steps([("hall", action, 1, 1.0)]) for action in ("left", "right")]
    with pytest.raises(ValueError, match="in state 'hall' sum to 2"):
        mc.off_policy({"hall": "left"})(log)


def test_different_targets_do_not_merge():
    def result(seed, table):
        return mc.off_policy(lambda s: table[s])(
            list(mc.play(mc.uniform, episodes=20, seed=seed)(bandit(0, 1)))
        )

    assert result(0, {"s": 0}).merge(result(1, {"s": 0})).episodes == 40
    with pytest.raises(ValueError, match="different"):
        result(0, {"s": 0}).merge(result(1, {"s": 1}))
