"""What a course sets beside Monte Carlo, each held to a plain version on the same draws."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
import pytest
from attrs import field, frozen
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import Draws, discounted_sum, simulator_of
from worlds import bandit, corridor, gammas, tasks

import mcpure as mc
from mcpure.algorithms import epsilon_greedy
from mcpure.algorithms.action_values import ActionValues, set_value
from mcpure.envs.blackjack import Blackjack
from mcpure.statistics.moments import add
from mcpure.tabular.experience import Visit


def plain_td(episodes, step_size, lambda_, gamma, initial):
    v = defaultdict(lambda: initial)
    for episode in episodes:
        z = Counter()
        for t, (state, _, reward) in enumerate(episode):
            last, old = t + 1 == len(episode), v[state]
            if last and episode.timed_out:
                break
            delta = reward + (0 if last else gamma * v[episode[t + 1].state]) - old
            z[state] += 1
            for each in z:
                v[each] += step_size * delta * z[each]
                z[each] *= gamma * lambda_
    return v


def plain_constant_alpha(episodes, step_size, gamma, initial):
    v = defaultdict(lambda: initial)
    for episode in episodes:
        for t, state in enumerate(episode.states):
            v[state] += step_size * (discounted_sum(episode.rewards[t:], gamma) - v[state])
    return v


def means(estimates):
    return {key: estimate.mean for key, estimate in estimates.items()}


@settings(max_examples=25)
@given(tasks(scales=[1.0]), gammas, st.sampled_from([0, 0.6, 1]), st.booleans())
def test_folds_with_a_step_size_are_the_plain_ones(task, gamma, lambda_, stepped):
    stream = mc.play(task[1], episodes=150)(simulator_of(task[0]) if stepped else task[0])
    options = {"gamma": gamma, "initial": 0.5}
    found = mc.td(0.05, lambda_=lambda_, **options)(stream)
    assert means(found.v) == pytest.approx(plain_td(stream, 0.05, lambda_, **options))
    found = mc.constant_alpha(0.05, **options)(stream)
    assert means(found.v) == pytest.approx(plain_constant_alpha(stream, 0.05, **options))


@pytest.mark.parametrize("task", [Blackjack(), simulator_of(corridor())], ids=repr)
@pytest.mark.parametrize("fold", [mc.td, mc.constant_alpha])
def test_they_resume_but_offer_no_interval_and_do_not_merge(task, fold, tmp_path):
    def folded(episodes, **options):
        return fold(0.01, **options)(mc.play(mc.uniform, episodes=episodes)(task))

    span = mc.play(mc.uniform, episodes=1)(task).sampler.span
    folded(span + 9, checkpoint=tmp_path / "v")
    result = folded(span + 90, checkpoint=tmp_path / "v")
    assert result == folded(span + 90) and not result.q
    with pytest.raises(ValueError, match="no interval"):
        next(iter(result.v.values())).interval()
    with pytest.raises(ValueError, match="order of their episodes"):
        mc.merge(result, result)


def plain_control(table, learner, episodes, gamma):
    """The boxes of sections 6.4, 6.5 and 12.7, and that of 5.4 with ε by visits."""
    draws, q, counts, visits = Draws(table, 0), defaultdict(float), Counter(), Counter()

    def choose(row, number, t):
        state, legal, bits = table.state(row), table.actions(row), draws.bits(number, 2 * t + 1)
        epsilon = learner.epsilon
        if isinstance(epsilon, mc.ByVisits):
            epsilon = epsilon.scale / (epsilon.scale + visits[state])
        best = [a for a in legal if q[state, a] == max(q[state, b] for b in legal)]
        among = legal if (bits >> 32) / 2**32 < epsilon else best
        return state, among[(bits % 2**31) * len(among) >> 31]

    def count(pair):
        counts[pair] += 1
        visits[pair[0]] += 1

    for number in range(episodes):
        row, z, steps = draws.sample(draws.rows, 0, number, 0), Counter(), []
        pair = choose(row, number, 0)
        while row >= 0 and len(steps) != table.time_limit:
            choice = table.first_choice[row] + table.actions(row).index(pair[1])
            outcome = draws.sample(draws.outcomes, choice, number, 2 * len(steps) + 2)
            row, reward = table.successor[outcome], table.reward[outcome]
            steps.append((pair, reward))
            if isinstance(learner, mc.QLearning):
                later = 0 if row < 0 else max(q[table.state(row), a] for a in table.actions(row))
                count(pair)
                alpha = learner.step_size or 1 / counts[pair]
                q[pair] += alpha * (reward + gamma * later - q[pair])
            following = None if row < 0 else choose(row, number, len(steps))
            if isinstance(learner, mc.Sarsa):
                delta = reward + (0 if row < 0 else gamma * q[following]) - q[pair]
                count(pair)
                z[pair] += 1
                for each in z:
                    q[each] += (learner.step_size or 1 / counts[each]) * delta * z[each]
                    z[each] *= gamma * learner.lambda_
            pair = following
        if isinstance(learner, mc.EpsilonGreedy):
            for t, (pair, _) in enumerate(steps):
                count(pair)
                g = discounted_sum([reward for _, reward in steps[t:]], gamma)
                q[pair] += learner.step_size * (g - q[pair])
    return {pair: q[pair] for pair in counts}


@pytest.mark.parametrize(
    "learner",
    [
        mc.QLearning(0.2, step_size=0.3),
        mc.QLearning(mc.ByVisits(5), step_size=None),
        mc.Sarsa(0.2, step_size=0.3),
        mc.Sarsa(mc.ByVisits(5), step_size=None, lambda_=0.7),
        mc.EpsilonGreedy(mc.ByVisits(5), step_size=0.3, every_visit=True),
    ],
    ids=repr,
)
@pytest.mark.parametrize("task", [Blackjack(), corridor(4, time_limit=7)], ids=repr)
def test_learners_are_the_plain_ones(task, learner):
    run = mc.control(learner, episodes=600, gamma=0.9)(task)
    assert means(run.q) == pytest.approx(plain_control(mc.tabulate(task), learner, 600, 0.9))


@pytest.mark.parametrize(
    "schedule",
    [
        lambda k: max(1 - k / 1024, 0.25),
        lambda k: np.max([1 - k / 1024, 0 * k + 0.25]),  # It makes one number of an array.
        lambda k: max(1 - k.numerator / 1024, 0.25),  # An array has no such attribute.
    ],
)
def test_a_schedule_may_be_written_for_one_episode(schedule):
    def learned(schedule):
        return mc.control(mc.EpsilonGreedy(schedule), episodes=3000)(Blackjack()).q

    assert learned(schedule) == learned(lambda k: (1 - k / 1024).clip(0.25))


@pytest.mark.parametrize(
    ("mistake", "hint"),
    [
        (lambda: mc.td(alpha=0.1), "step_size="),
        (lambda: mc.EpsilonGreedy(0.1, alpha=0.1), "step_size="),
        (lambda: mc.play(Blackjack(), mc.uniform, episodes=1), r"pipe\(environment"),
        (lambda: mc.play(Blackjack(), episodes=1), r"pipe\(environment"),
    ],
)
def test_the_usual_first_guesses_get_a_hint(mistake, hint):
    with pytest.raises(TypeError, match=hint):
        mistake()


def constant_learner(value):
    """Its classes have the same names each time, as when a notebook's cell is edited."""

    class Constant(NamedTuple):
        q: ActionValues

        updates_by = Visit
        act = epsilon_greedy.act

        def update(self, visit):
            add(self.q.returns[visit.pair], visit.g, 1.0)
            return set_value(self.q, visit.pair, value) and False

    @frozen(repr=False)
    class ConstantLearner(mc.Learner):
        weights: np.ndarray = field(factory=lambda: np.ones(3))

        def init(self, q, gamma):
            return Constant(q)

    return ConstantLearner()


def test_a_learner_that_is_defined_again_runs_its_new_code():
    one, two = (mc.control(constant_learner(v), episodes=5)(bandit(0)) for v in (1.0, 2.0))
    assert (one.q["s", 0].mean, two.q["s", 0].mean) == (1, 2)
    assert "weights=array([1., 1., 1.])" in repr(one)
    with pytest.raises(ValueError, match="different methods"):
        mc.control(constant_learner(2.0), episodes=9, resume=one)(bandit(0))
