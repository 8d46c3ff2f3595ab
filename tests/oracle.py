"""The slow, obvious versions that the engine is held to, and tolerances for sampled values."""

import math
import statistics
from collections import defaultdict

import numpy as np
import pytest
from attrs import evolve
from scipy.stats import norm

import mcpure as mc
from mcpure.jit.random_bits import fill_bits, key_of
from mcpure.sampling.alias import alias_tables


def z_for(comparisons):
    """How many standard errors leave a sound test one chance in 10,000 of failing anywhere."""
    return norm.isf(1e-4 / 2 / max(comparisons, 1))


def assert_holds(estimates, truth, least=30):
    """Every well-sampled estimate has the truth in its interval, at a level for their number."""
    level = 1 - 1e-4 / max(len(estimates), 1)
    assert any(estimate.effective >= least for estimate in estimates.values())
    for key, estimate in estimates.items():
        if estimate.effective >= least:
            low, high = estimate.interval(level)
            slack = 1e-9 * abs(truth[key])
            assert low - slack <= truth[key] <= high + slack, (key, estimate, truth[key])


def discounted_sum(rewards, gamma):
    return sum(gamma**k * reward for k, reward in enumerate(rewards))


def returns_by_key(episodes, gamma, every_visit, by_pair):
    """For each key, a list for each episode that visits it, of the returns that count."""
    found = defaultdict(list)
    for episode in episodes:
        own, rewards = defaultdict(list), episode.rewards
        for t, step in enumerate(episode):
            key = (step.state, step.action) if by_pair else step.state
            if every_visit or key not in own:
                own[key].append(discounted_sum(rewards[t:], gamma))
        for key, returns in own.items():
            found[key].append(returns)
    return found


def mean_and_stderr(groups):
    """The mean of all the returns, with each episode's group as one unit of error."""
    returns = [value for group in groups for value in group]
    mean, units = statistics.fmean(returns), len(returns) ** 2 / sum(len(g) ** 2 for g in groups)
    if len(groups) < 2:
        return mean, math.inf
    squares = sum((sum(group) - len(group) * mean) ** 2 for group in groups)
    return mean, math.sqrt(squares * units / (units - 1)) / len(returns)


def as_sampled(result):
    """Without its model, whose exact variance may widen the interval of the episode's return."""
    return evolve(result, origin=evolve(result.origin, table=None, behaviour=None, target=None))


def assert_is_the_obvious_fold(result, episodes, gamma, every_visit):
    result = as_sampled(result)
    scale = max((abs(r) * len(e) for e in episodes for r in e.rewards), default=0)
    for estimates, by_pair in ((result.v, False), (result.q, True)):
        expected = returns_by_key(episodes, gamma, every_visit, by_pair)
        assert set(estimates) == set(expected)
        for key, groups in expected.items():
            assert estimates[key].count == sum(map(len, groups))
            got = estimates[key].mean, estimates[key].stderr
            assert got == pytest.approx(mean_and_stderr(groups), rel=1e-7, abs=1e-11 * scale)
    if episodes:
        whole = mean_and_stderr([[discounted_sum(e.rewards, gamma)] for e in episodes])
        got = result.episode_return.mean, result.episode_return.stderr
        assert got == pytest.approx(whole, rel=1e-7, abs=1e-11 * scale)
    assert result.episodes == result.episode_return.count == len(episodes)


def assert_close(one, other, scale=1.0):
    """Two predictions are the same up to rounding."""
    one, other = as_sampled(one), as_sampled(other)
    for a, b in (
        (one.v, other.v),
        (one.q, other.q),
        ({0: one.episode_return}, {0: other.episode_return}),
    ):
        assert set(a) == set(b)
        for key in a:
            assert a[key].count == b[key].count
            expected = pytest.approx(
                (b[key].mean, b[key].stderr), rel=1e-7, abs=1e-9 * scale, nan_ok=True
            )
            assert (a[key].mean, a[key].stderr) == expected


def simulator_of(model, **options):
    """The same task with its probabilities hidden."""

    def pick(weights, rng):
        left = rng.random()
        for outcome, probability in weights.items():
            left -= probability
            if probability and left < 0:
                return outcome
        return max(weights, key=weights.get)

    return mc.Simulator(
        lambda rng: pick(model.start(), rng),
        model.actions,
        lambda state, action, rng: pick(model.step(state, action), rng),
        observe=getattr(model, "observe", None),
        time_limit=getattr(model, "time_limit", None),
        **options,
    )


class Draws:
    """The random numbers that a run has, with none of its logic."""

    def __init__(self, table, seed):
        self.table, self.key = table, key_of(seed, 0, learning=True)
        self.outcomes = alias_tables(table.choice_of, table.probability, len(table.row_of))
        alike = np.bincount(table.pair_of)[table.pair_of]
        self.rows, self.choices = (
            alias_tables(np.zeros(len(w), int), w, 1) for w in (table.initial, 1 / alike)
        )

    def bits(self, episode, turn):
        out = np.zeros(1, np.uint64)
        fill_bits(self.key, episode, np.zeros(1, np.uint32), turn, out)
        return int(out[0])

    def sample(self, tables, number, episode, turn):
        handle, bits = int(tables.handles[number]), self.bits(episode, turn)
        threshold, outcomes = tables.slots[(handle >> 32) + (handle & bits & 0xFFFFFFFF)]
        return int(outcomes[int(bits >= int(threshold))])
