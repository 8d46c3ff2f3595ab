"""Intervals hold as often as they say. `pipelines/interval_coverage.py` is the full study."""

import math
from statistics import NormalDist

import pytest
from oracle import assert_holds, simulator_of, z_for
from toolz import pipe
from worlds import bandit, corridor

import mcpure as mc
from mcpure.envs.blackjack import Blackjack, stick_at

GAME, SEEDS = Blackjack(), 1000
SLACK = z_for(8) * math.sqrt(0.95 * 0.05 / SEEDS)


def coverage(environment, truth, *stages):
    found = mc.repeat(*stages, lambda estimate: estimate.interval(), seeds=SEEDS)(environment)
    return sum(low <= truth <= high for low, high in found) / SEEDS


def whole(result):
    return result.episode_return


def test_first_visit():
    truth = mc.exact.evaluate(GAME, stick_at(20)).episode_return
    assert (
        abs(
            coverage(GAME, truth, mc.play(stick_at(20), episodes=500), mc.first_visit(), whole)
            - 0.95
        )
        < SLACK
    )


def test_every_visit_with_cycles():
    model = corridor()
    stages = mc.play(mc.uniform, episodes=1000), mc.every_visit(), lambda result: result.v[1]
    assert abs(coverage(model, mc.exact.evaluate(model, mc.uniform).v[1], *stages) - 0.95) < SLACK


def test_weighted_importance_sampling():
    stages = mc.play(mc.uniform, episodes=4000), mc.off_policy(stick_at(20)), whole
    assert (
        abs(coverage(GAME, mc.exact.evaluate(GAME, stick_at(20)).episode_return, *stages) - 0.95)
        < SLACK
    )


@pytest.mark.parametrize("rare", [0.005, 0.03, 0.08, 0.15])
@pytest.mark.parametrize("usual", [-1, 0, 1])
def test_a_few_dozen_returns_that_are_nearly_all_the_same(usual, rare):
    """Exactly, by the binomial distribution of the number of unusual ones."""
    other, count, held = 1 if usual < 1 else -1, 30, 0
    for k in range(count + 1):
        log = [mc.Episode.from_steps([("s", 0, other if i < k else usual)]) for i in range(count)]
        estimate = mc.first_visit()(log).episode_return
        bounded = mc.Estimate(
            estimate.mean, estimate.stderr, count, count, estimate.skew_term, (-1, 1)
        )
        low, high = bounded.interval()
        held += (
            (low <= usual + rare * (other - usual) <= high)
            * math.comb(count, k)
            * rare**k
            * (1 - rare) ** (count - k)
        )
    assert held >= 0.9


def test_no_spread_is_not_certainty():
    arms = bandit(0.1, -1, 1)
    low, high = pipe(arms, mc.play({"s": 0}, episodes=1000), mc.every_visit()).v["s"].interval()
    assert -1 < low < 0.1 < high < 1
    unbounded = pipe(simulator_of(arms), mc.play({"s": 0}, episodes=1000), mc.first_visit())
    assert unbounded.v["s"].interval() == (-math.inf, math.inf)


def test_a_large_symmetric_sample_has_the_usual_interval():
    estimate = pipe(bandit({-1: 0.5, 1: 0.5}), mc.play(mc.uniform, episodes=1e6), mc.first_visit())[
        "s"
    ]
    half = NormalDist().inv_cdf(0.995) * estimate.stderr
    assert estimate.interval(0.99) == pytest.approx(
        (estimate.mean - half, estimate.mean + half), abs=1e-7
    )


def test_stopping_on_precision_keeps_the_coverage():
    stages = mc.play(stick_at(20), episodes=1e9), mc.until(0.1), whole
    assert (
        abs(coverage(GAME, mc.exact.evaluate(GAME, stick_at(20)).episode_return, *stages) - 0.95)
        < SLACK
    )


def test_stopping_gives_the_plain_fold_of_just_enough_episodes():
    state = (20, 10, False)
    result = pipe(GAME, mc.play(stick_at(20), episodes=1e9), mc.until(0.005, states=[state]))
    low, high = result.v[state].interval()
    assert 0.004 < high - low < 0.005
    assert result == pipe(GAME, mc.play(stick_at(20), episodes=result.episodes), mc.first_visit())
    with pytest.warns(RuntimeWarning, match="cap of 2,000"):
        assert pipe(GAME, mc.play(stick_at(20), episodes=2000), mc.until(0.005)).episodes == 2000


def test_comparing_two_policies():
    better, worse = (mc.exact.evaluate(GAME, stick_at(n)).episode_return for n in (17, 18))
    stage = mc.compare(stick_at(17), stick_at(18), episodes=2000)
    assert abs(coverage(GAME, better - worse, stage) - 0.95) < SLACK
    paired = mc.compare(stick_at(17), stick_at(18), episodes=1e6)(GAME)
    assert_holds({0: paired}, {0: better - worse})
    assert paired.count == 1e6 and paired.stderr < 0.5 * math.sqrt(2 / 1e6)
