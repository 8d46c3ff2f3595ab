"""Learners, held episode by episode to plain ones, and by their results to the optimum."""

import math
from collections import Counter, defaultdict
from itertools import pairwise

import numpy as np
import pytest
from attrs import frozen
from hypothesis import given
from hypothesis import strategies as st
from oracle import Draws, simulator_of, z_for
from toolz import pipe
from worlds import bandit, corridor, gammas, tasks

import mcpure as mc
from mcpure.envs.blackjack import GYMNASIUM, SIMPLE, SUTTON_BARTO, Blackjack, Rules
from mcpure.envs.examples import Gridworld

GAME = Blackjack()


def plain_learner(table, learner, episodes, seed, gamma):
    """The textbook's boxes, with dicts. Gives Q and every episode's return."""
    draws, off_policy = Draws(table, seed), isinstance(learner, mc.OffPolicy)
    q, sums, weights, played = {}, defaultdict(float), defaultdict(float), []
    initial = -math.inf if off_policy else learner.initial

    def greedy(state, legal):
        values = [q.get((state, action), initial) for action in legal]
        return [action for action, value in zip(legal, values, strict=True) if value == max(values)]

    for number in range(episodes):
        epsilon, steps, forced = learner.exploration(), [], None
        epsilon = epsilon(np.array([number + 1.0]))[0] if callable(epsilon) else epsilon
        if isinstance(learner, mc.ExploringStarts):
            forced = draws.sample(draws.choices, 0, number, 0)
        row = draws.sample(draws.rows, 0, number, 0) if forced is None else table.row_of[forced]
        while row >= 0 and len(steps) != table.time_limit:
            state, legal, bits = (
                table.state(row),
                table.actions(row),
                draws.bits(number, 2 * len(steps) + 1),
            )
            best = greedy(state, legal)
            among = legal if (bits >> 32) / 2**32 < epsilon else best
            action = among[(bits % 2**31) * len(among) >> 31]
            if forced is not None and not steps:
                action = legal[forced - table.first_choice[row]]
            choice = table.first_choice[row] + legal.index(action)
            outcome = draws.sample(draws.outcomes, choice, number, 2 * len(steps) + 2)
            chance = epsilon / len(legal) + (1 - epsilon) * ((action in best) / len(best))
            steps.append(((state, action), table.reward[outcome], legal, chance))
            row = table.successor[outcome]
        returns = [0.0]
        for _, reward, _, _ in reversed(steps):
            returns.insert(0, reward + gamma * returns[0])
        played.append(returns[0])
        pairs, weight = [step[0] for step in steps], 1.0
        for t in reversed(range(len(steps))) if off_policy else range(len(steps)):
            pair, _, legal, chance = steps[t]
            if not off_policy and not learner.every_visit and pair in pairs[:t]:
                continue
            sums[pair] += weight * returns[t]
            weights[pair] += weight
            if not off_policy and learner.step_size:
                old = q.get(pair, initial)
                q[pair] = old + learner.step_size * (returns[t] - old)
            else:
                q[pair] = sums[pair] / weights[pair]
            if off_policy:
                best = greedy(pair[0], legal)
                weight = weight * ((pair[1] in best) / len(best)) / chance
                if weight == 0:
                    break
    return q, played


def assert_learns_plainly(environment, learner, episodes, seed, gamma=1.0):
    run = mc.control(learner, episodes=episodes, seed=seed, gamma=gamma)(environment)
    q, played = plain_learner(mc.tabulate(environment), learner, episodes, seed, gamma)
    assert run.history.recent.tolist() == played
    assert {pair: estimate.mean for pair, estimate in run.q.items()} == pytest.approx(q)


LEARNERS = [
    mc.EpsilonGreedy(0.1),
    mc.EpsilonGreedy(mc.Harmonic(50), initial=1),
    mc.EpsilonGreedy(mc.Linear(1, 0, 2000), step_size=0.1, every_visit=True),
    mc.EpsilonGreedy(mc.Exponential(0.5, 0.05, 500), every_visit=True),
    mc.ExploringStarts(),
]


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
@pytest.mark.parametrize(
    "environment", [Blackjack(SUTTON_BARTO), corridor(time_limit=15)], ids=repr
)
def test_every_episode_is_a_plain_learners(environment, learner):
    assert_learns_plainly(environment, learner, 4000, seed=17)


@given(tasks(scales=[1.0]), st.sampled_from(LEARNERS), st.integers(0, 100))
def test_so_it_is_on_any_environment(task, learner, seed):
    assert_learns_plainly(task[0], learner, 150, seed)


@pytest.mark.parametrize("gamma", [0.9, 1.0])
def test_off_policy_control_is_the_books(gamma):
    # Irrational rewards rule out exact ties, which two ways of rounding could break differently.
    def step(cell, move):
        size = math.sqrt(2 + 3 * cell + move)
        return {
            (-size / 3, (cell + move) % 4): 0.6,
            (size, mc.END): 0.25,
            (-math.e * size, mc.END): 0.15,
        }

    assert_learns_plainly(mc.Model(0, [0, 1, 2], step), mc.OffPolicy(epsilon=0.4), 3000, 1, gamma)


@pytest.mark.parametrize("stepped", [False, True])
def test_tied_actions_are_equally_likely(stepped):
    arms = simulator_of(bandit(1, 0, 1)) if stepped else bandit(1, 0, 1)
    count = 30_000
    run = mc.control(mc.EpsilonGreedy(0.3, initial=2), episodes=count)(arms)
    for arm, share in enumerate((0.45, 0.1, 0.45)):
        assert abs(run.q["s", arm].count - share * count) < z_for(6) * math.sqrt(count * share)


def test_an_untried_action_has_no_value_and_is_not_the_policy():
    run = mc.control(mc.EpsilonGreedy(0.1), episodes=1)(bandit(-1, -1))
    assert len(run.q) == 1 and ("s", run.policy["s"]) in run.q and run.undecided == ("s",)


def test_a_runs_q_offers_no_interval():
    run = mc.control(mc.EpsilonGreedy(0.1), episodes=100)(bandit({0: 0.5, 1: 0.5}))
    with pytest.raises(ValueError, match="afresh"):
        run.q["s", 0].interval()


def test_undecided_states_are_the_close_ones():
    run = mc.control(mc.ExploringStarts(), episodes=2_000_000)(GAME)
    assert (12, 4, False) in run.undecided and (20, 10, False) not in run.undecided
    assert len(run.undecided) < 20


def test_the_exercise():
    run = pipe(GAME, mc.control(mc.EpsilonGreedy(0.1), episodes=500_000, seed=17))
    outcomes, curve = run.history.outcomes(), run.history.learning_curve(5000)
    soft = {s: {a: 0.95, 1 - a: 0.05} for s, a in run.policy.items()}
    worth = mc.exact.evaluate(GAME, soft).episode_return
    assert outcomes.episodes == 50_000 and abs(outcomes.mean - worth) < z_for(1) / math.sqrt(50_000)
    assert outcomes.win - outcomes.loss == pytest.approx(outcomes.mean)
    assert outcomes.win + outcomes.draw + outcomes.loss == pytest.approx(1)
    assert curve.episodes[0] == 5000 and curve.mean[-1] == pytest.approx(
        run.history.recent[-5000:].mean()
    )
    assert list(run.checkpoints)[-3:] == [100_000, 200_000, 500_000]
    assert (
        run.checkpoints[20_000]
        == mc.control(mc.EpsilonGreedy(0.1), episodes=20_000, seed=17)(GAME).policy
    )
    assert Counter(run.history.recent)[0] / 10_000 == run.history.outcomes(10_000).draw


@pytest.mark.parametrize("episodes", [0, 1, 999, 1001, 3_000_001])
def test_the_history_is_bounded_and_counts_every_episode(episodes):
    history = mc.control(mc.EpsilonGreedy(0.1), episodes=episodes)(GAME).history
    assert len(history.ends) <= 1000 and len(history.recent) <= 10_000
    assert history.totals[:, 1:].sum() == episodes


@pytest.mark.parametrize(
    "learner", [mc.EpsilonGreedy(0.2), mc.OffPolicy(), mc.OffPolicy(mc.uniform)], ids=repr
)
@pytest.mark.parametrize("stepped", [False, True])
def test_learners_find_the_way_down_a_corridor(learner, stepped):
    model = corridor(4)
    run = mc.control(learner, episodes=3000)(simulator_of(model) if stepped else model)
    assert mc.exact.regret(model, run.policy) == 0


@pytest.mark.parametrize("learner", [mc.OffPolicy(), mc.OffPolicy(mc.uniform)], ids=repr)
def test_off_policy_control_learns_the_greedy_policys_values(learner):
    run, best = mc.control(learner, episodes=10_000_000)(GAME), mc.exact.solve(GAME)
    for pair, estimate in run.q.items():
        assert abs(estimate.mean - best.q[pair]) <= z_for(800) * estimate.stderr + 1e-12


def test_exploring_starts_are_uniform_over_pairs():
    def step(state, action):
        return {(0, mc.END): 1}

    model = mc.Model(
        {0: 0.98, 1: 0.01, 2: 0.01}, lambda s: "ab" if s else "xyz", step, observe=bool
    )
    run = mc.control(mc.ExploringStarts(), episodes=50_000)(model)
    assert len(run.q) == 5
    assert all(abs(e.count - 10_000) < z_for(5) * 100 for e in run.q.values())


@pytest.mark.parametrize(
    "rules", [SIMPLE, Rules(dealer_hits_soft_17=True, natural_payout=1.5), GYMNASIUM]
)
def test_adaptive_starts_beat_uniform_ones_which_beat_epsilon_greedy(rules):
    game = Blackjack(rules)

    def regrets(learner):
        runs = mc.repeat(mc.control(learner, episodes=500_000), seeds=40)(game)
        return np.array([mc.exact.regret(game, run.policy) for run in runs])

    found = [
        regrets(learner)
        for learner in (mc.AdaptiveStarts(), mc.ExploringStarts(), mc.EpsilonGreedy(0.1))
    ]
    for better, worse in pairwise(found):
        assert worse.mean() - better.mean() > 3 * math.hypot(worse.std(), better.std()) / math.sqrt(
            40
        )


@given(tasks(), gammas)
def test_adaptive_starts_run_on_any_environment(task, gamma):
    run = mc.control(mc.AdaptiveStarts(), episodes=3000, gamma=gamma)(task[0])
    assert run.learner_state.starts.min() > 0 and len(run.q) == len(run.index.state_of)


@pytest.mark.parametrize(
    "learner", [mc.ExploringStarts(), mc.AdaptiveStarts(), mc.EpsilonGreedy(0)], ids=repr
)
@pytest.mark.parametrize("seed", range(4))
def test_a_greedy_loop_is_abandoned_and_enters_no_statistic(learner, seed):
    grid = Gridworld()
    run = mc.control(learner, episodes=20_000, seed=seed)(grid)
    assert run.history.totals[:, 1:].sum() == run.episodes - run.abandoned
    assert run.history.recent.min() > -100 and min(e.mean for e in run.q.values()) > -500
    assert mc.exact.evaluate(grid, run.policy).episode_return > -5


def test_loops_do_occur_on_a_gridworld():
    runs = mc.repeat(mc.control(mc.ExploringStarts(), episodes=2000), seeds=5)(Gridworld())
    assert sum(run.abandoned for run in runs) > 0


def test_long_episodes_are_not_mistaken_for_loops():
    slow = mc.Model("s", [0], lambda s, a: {(1, "s"): 1 - 1e-4, (1, mc.END): 1e-4})
    run = mc.control(mc.EpsilonGreedy(0.1), episodes=2000)(slow)
    assert run.abandoned == 0 and abs(run.q["s", 0].mean - 1e4) < z_for(1) * run.q["s", 0].stderr


def test_a_new_learner_needs_no_edit_to_the_engine():
    @frozen
    class FirstPairOnly(mc.Learner):
        chooses_starts = True

        def starts(self, q, episodes):
            return np.arange(len(q.mean)) == 0

    assert list(mc.control(FirstPairOnly(), episodes=50)(bandit(1, 2)).q) == [("s", 0)]
