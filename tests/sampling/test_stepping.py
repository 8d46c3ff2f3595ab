"""Simulators with more states than one batch of episodes sees."""

import math
import random
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from storage_cases import everything

import mcpure as mc


def anywhere(rng):
    return int(rng.integers(3000))


def legal(state):
    return ["a", "b", "c"][state % 2 :]


def hop(state, action, rng):
    return state % 5 + 0.1 * (action == "c"), mc.END if rng.random() < 0.5 else anywhere(rng)


WIDE = mc.Simulator(anywhere, legal, hop)


def stream(episodes):
    return mc.play(mc.uniform, episodes=episodes, seed=3)(WIDE)


def test_the_result_is_the_same_however_the_batches_are_shared_out():
    whole = mc.first_visit()(stream(5000))
    resumed = mc.first_visit(resume=mc.first_visit()(stream(2500)))(stream(5000))
    with ProcessPoolExecutor(2) as pool:
        spread = mc.first_visit(executor=pool)(stream(5000))
    assert everything(whole) == everything(resumed) == everything(spread)


def test_every_state_and_pair_gets_its_own_returns():
    episodes, totals, counts = list(stream(5000)), Counter(), Counter()
    for episode in episodes:
        assert all(step.action in legal(step.state) for step in episode)
        assert all(step.probability == 1 / len(legal(step.state)) for step in episode)
        for step, following in zip(episode, mc.returns(episode), strict=True):
            for key in step.state, (step.state, step.action):
                totals[key], counts[key] = totals[key] + following, counts[key] + 1
    halves = (mc.every_visit()(some) for some in (episodes[:2000], episodes[2000:]))
    for result in mc.every_visit()(stream(5000)), mc.merge(*halves):
        found = {**result.v, **result.q}
        assert {key: each.count for key, each in found.items()} == counts
        assert {key: each.mean * each.count for key, each in found.items()} == pytest.approx(totals)


def test_a_policy_that_rolls_dice_in_a_late_state_is_refused():
    dice = random.Random(0)
    late = list(dict.fromkeys(mc.first_visit()(mc.play(lambda s: "b", episodes=5000)(WIDE))))[-1]

    def policy(state):
        return dice.choice("bc") if state == late else "b"

    with pytest.raises(ValueError, match=f"two different answers for state {late}"):
        mc.first_visit()(mc.play(policy, episodes=5000)(WIDE))


@pytest.mark.parametrize("reward", [math.nan, np.float32("inf"), -1e80, 10**400, "1", None, [1]])
@pytest.mark.parametrize("learning", [False, True])
def test_a_bad_reward_is_named(reward, learning):
    bad = mc.Simulator(lambda rng: 0, ["go"], lambda s, a, _: (reward, mc.END) if s else (0, 1))
    with pytest.raises(ValueError, match="the reward for action 'go' in state 1 is"):
        if learning:
            mc.control(mc.EpsilonGreedy(), episodes=5)(bad)
        else:
            mc.first_visit()(mc.play(mc.uniform, episodes=5)(bad))


def test_the_order_in_which_look_alikes_list_their_actions_does_not_matter():
    hands = mc.Simulator(
        lambda rng: tuple(rng.permutation(3).tolist()),
        list,
        lambda hand, card, rng: (card, mc.END),
        observe=frozenset,
    )
    for seed in range(5):
        short, long = (mc.play(mc.uniform, episodes=n, seed=seed)(hands) for n in (2048, 5000))
        assert mc.first_visit(resume=mc.first_visit()(short))(long) == mc.first_visit()(long)


def test_a_slow_policy_is_asked_less_often_than_a_plain_loop_would_ask():
    calls = []

    def policy(state):
        calls.append(random.random())
        return 0

    five = mc.Simulator(lambda rng: 0, [0], lambda s, a, rng: (1, s + 1 if s < 4 else mc.END))
    mc.first_visit()(mc.play(policy, episodes=10)(five))
    assert 5 <= len(calls) < 50
