"""Ways in which a result could be quietly wrong, each ruled out."""

import enum
import math
import random
from collections import namedtuple

import attrs
import numpy as np
import pytest
from hypothesis import given
from oracle import assert_holds, simulator_of, z_for
from toolz import pipe
from worlds import bandit, chain, gammas, tasks

import mcpure as mc
from mcpure import END
from mcpure.envs.blackjack import Blackjack, stick_at
from mcpure.envs.examples import Gridworld

CHANCE = 0.5


def folded(environment, policy=mc.uniform, seed=0, **options):
    return mc.first_visit(**options)(mc.play(policy, episodes=2000, seed=seed)(environment))


@pytest.mark.parametrize("learner", [mc.EpsilonGreedy(0.1), mc.OffPolicy()], ids=repr)
@pytest.mark.parametrize("stepped", [False, True])
def test_control_keeps_long_episodes_among_short_ones(learner, stepped):
    def step(state, action):
        if state == "start":
            return {(0.5, END): 1} if action == "safe" else {(1, END): 0.9, (0, 0): 0.1}
        return {(-1, state): 0.99, (-1, state + 1 if state < 29 else END): 0.01}

    model = mc.Model("start", lambda s: ["safe", "risky"] if s == "start" else ["wait"], step)
    run = mc.control(learner, episodes=5000)(simulator_of(model) if stepped else model)
    assert (run.policy["start"], run.abandoned) == ("safe", 0)


@pytest.mark.parametrize("seed", range(5))
def test_exploring_starts_get_past_the_many_loops_of_a_large_grid(seed):
    run = mc.control(mc.ExploringStarts(), episodes=5000, seed=seed)(Gridworld(20, 20))
    assert 0 < run.abandoned < run.episodes / 2


def test_a_target_that_never_ends():
    stream, left = mc.play(mc.uniform, episodes=200_000)(Gridworld()), lambda cell: "left"
    with pytest.raises(mc.EndlessEpisodeError, match="target never ends"):
        mc.off_policy(left, gamma=0.4)(stream)
    exact = mc.exact.evaluate(Gridworld(), left, 0.4)
    result = mc.off_policy(left, "per_decision", 0.4)(stream)
    assert_holds(result.v, exact.v)
    assert result.episode_return.stderr < 0.01
    # With no model to go by, the weights themselves show that something is missing.
    logged = mc.off_policy(left)(list(mc.play(mc.uniform, episodes=5000)(Gridworld())))
    assert logged.episode_return.stderr == math.inf


@pytest.mark.parametrize("left", [0.28, 0.34])
def test_moderately_heavy_weights_keep_their_coverage(left):
    def target(cell):
        return dict.fromkeys(("up", "down", "right"), (1 - left) / 3) | {"left": left}

    truth, seeds = mc.exact.evaluate(Gridworld(), target).episode_return, 600
    stages = mc.play(mc.uniform, episodes=5000), mc.off_policy(target), lambda r: r.episode_return
    found = [each.interval() for each in mc.repeat(*stages, seeds=seeds)(Gridworld())]
    excess = sum(low <= truth <= high for low, high in found) / seeds - 0.95
    slack = z_for(3) * math.sqrt(0.95 * 0.05 / seeds)
    assert excess > -slack
    assert excess < slack or left > 0.3  # Only heavy tails may make intervals wider than need be.


def test_heavy_tailed_weights_give_no_false_precision():
    def target(cell):
        return {"left": 0.4, "up": 0.2, "down": 0.2, "right": 0.2}

    truth = mc.exact.evaluate(Gridworld(), target).episode_return
    results = mc.repeat(mc.play(mc.uniform, episodes=5000), mc.off_policy(target), seeds=50)(
        Gridworld()
    )
    assert all(low <= truth <= high for low, high in (r.episode_return.interval() for r in results))


@pytest.mark.parametrize("draw", [random.random, np.random.random])
def test_a_policy_that_is_random_in_one_state_is_refused(draw):
    def policy(state):
        return int(draw() < 0.05) if state == (16, 10, False) else 0

    with pytest.raises(ValueError, match="two different answers"):
        folded(Blackjack(), policy)


def test_a_model_is_seen_afresh_when_what_its_functions_read_has_changed(monkeypatch):
    prize = {"size": 1}
    model = mc.Model("s", [0], lambda s, a: {(prize["size"], END): CHANCE, (0, END): 1 - CHANCE})
    assert mc.exact.solve(model).episode_return == 0.5
    prize["size"] = 4
    assert mc.exact.solve(model).episode_return == 2
    monkeypatch.setitem(globals(), "CHANCE", 0.25)
    assert mc.exact.solve(model).episode_return == 1


def test_a_result_holds_its_own_environments_states():
    for state in (object(), object(), (1, 2), namedtuple("Cell", "x y")(1, 2)):
        model = mc.Model(state, [0], lambda s, a: {(1, END): 1})
        assert next(iter(folded(model))) is state is next(iter(mc.exact.solve(model).policy))


def test_policies_and_simulators_that_differ_only_in_their_data_are_told_apart(monkeypatch):
    class Always:
        def __init__(self, action):
            self.action = action

        def __call__(self, state):
            return self.action

    def coin():
        return mc.Simulator(
            lambda rng: 0, [0, 1], lambda s, a, rng: (a + (rng.random() < CHANCE), END)
        )

    first = folded(coin(), Always(0))
    assert first.merge(folded(coin(), Always(0), seed=1)).episodes == 4000
    with pytest.raises(ValueError, match="different problems"):
        folded(coin(), Always(1), resume=first)
    monkeypatch.setitem(globals(), "CHANCE", 0.9)
    with pytest.raises(ValueError, match="different problems"):
        first.merge(folded(coin(), Always(0), seed=1))


def test_bounds_that_the_returns_break_are_dropped():
    hands = mc.play(stick_at(20), episodes=2000)(Blackjack())
    scaled = (
        attrs.evolve(e, transitions=[attrs.evolve(s, reward=10 * s.reward) for s in e])
        for e in hands
    )
    estimate = mc.first_visit()(scaled).episode_return
    assert estimate.interval()[0] < estimate.mean < estimate.interval()[1] < -1


@pytest.mark.parametrize("time_limit", [None, 5])
def test_one_huge_penalty_blurs_no_other_action(time_limit):
    model = mc.Model("s", range(3), bandit(0, 1, -1e15).step, time_limit=time_limit)
    assert mc.exact.solve(model).best["s"] == (1,) and mc.exact.regret(model, {"s": 0}) == 1


def test_max_steps_holds_all_through_a_long_stream():
    rare = mc.Model(
        1, [0], lambda s, a: {(0, END): 1 - 1e-6, (0, 2): 1e-6} if s == 1 else chain(9).step(s, a)
    )
    with pytest.raises(mc.EndlessEpisodeError):
        pipe(rare, mc.play(mc.uniform, episodes=1e8, max_steps=3), mc.first_visit())


def test_a_set_of_actions_has_one_order():
    assert mc.tabulate(
        mc.Model("s", lambda s: set("hgfedcba"), lambda s, a: {(0, END): 1})
    ).index.actions == tuple("abcdefgh")


def test_exploring_is_given_time_to_leave_a_loop_that_pays():
    model = mc.Model(0, ["stay", "quit"], lambda s, a: {(1, 0) if a == "stay" else (0, END): 1})
    for seed in range(6):
        run = mc.control(mc.EpsilonGreedy(0.01), episodes=5000, seed=seed)(model)
        assert (run.policy[0], run.abandoned) == ("stay", 0)


def test_greedy_control_on_a_simulator_gets_past_one_loop_after_another():
    grid = simulator_of(Gridworld(6, 6))
    runs = mc.repeat(mc.control(mc.EpsilonGreedy(0), episodes=300, max_steps=1000), seeds=3)(grid)
    assert all(run.episodes == 300 for run in runs) and max(run.abandoned for run in runs) > 8


def test_a_simulator_is_known_by_its_data_and_not_by_where_its_last_episode_left_off(monkeypatch):
    Move = enum.Enum("Move", "left right")
    hidden = {"steps": 0, "huge": 1 << 20_000}

    def reset(rng):
        hidden["steps"] = 0
        return 0

    def step(state, action, rng):
        hidden["steps"] += 1
        return action.value * CHANCE, END if state == 2 else state + 1

    walk, plan = mc.Simulator(reset, Move, step), [Move.left, Move.right, Move.left]
    first = folded(walk, lambda state: plan[state])
    assert first.merge(folded(walk, lambda state: plan[state], seed=1)).episodes == 4000
    plan[2] = Move.right
    others = [folded(walk, lambda state: plan[state], seed=1)]
    plan[2] = Move.left
    others.append(
        folded(attrs.evolve(walk, step=lambda *_: (9, END)), lambda state: plan[state], seed=1)
    )
    monkeypatch.setitem(globals(), "CHANCE", 100)
    others.append(folded(walk, lambda state: plan[state], seed=1))
    for other in others:
        with pytest.raises(ValueError, match="different problems"):
            first.merge(other)


@given(tasks(), gammas)
def test_any_environments_results_come_back_whole(tmp_path_factory, task, gamma):
    model, policy, _ = task
    stream, path = mc.play(mc.uniform, episodes=50)(model), tmp_path_factory.mktemp("any") / "r"
    results = (
        mc.every_visit(gamma)(stream),
        mc.off_policy(policy, "per_decision", gamma)(stream),
        mc.control(mc.AdaptiveStarts(), episodes=300, gamma=gamma)(model),
    )
    mc.save(path)(results)
    for loaded, result in zip(mc.load(path), results, strict=True):
        assert loaded == result and loaded.q == result.q
        assert mc.exact.of(loaded).v == mc.exact.of(result).v
