"""The default learner: that it finds good policies, and goes by nothing that it should not."""

import gymnasium
import numpy as np
import pytest
from attrs import evolve
from hypothesis import given, settings
from oracle import simulator_of, z_for
from worlds import bandit, corridor, gammas, tasks

import mcpure as mc
from mcpure.envs.blackjack import Blackjack
from mcpure.envs.examples import Gridworld

GRID = mc.tabulate(Gridworld(5, 5, slip=0.2))


def gym(name, **options):
    return mc.tabulate(mc.from_gymnasium(gymnasium.make(name, **options)))


def regret(model, run):
    return mc.exact.regret(model, run.policy.otherwise(mc.uniform), run.origin.gamma)


@pytest.mark.parametrize(
    ("name", "options"),
    [("Taxi-v4", {}), ("CliffWalking-v1", {}), ("FrozenLake8x8-v1", {"is_slippery": False})],
)
def test_it_solves_tasks_on_which_the_plain_average_stalls(name, options):
    task = gym(name, **options)
    runs = mc.repeat(mc.control(episodes=100_000), seeds=3)(task)
    assert np.median([regret(task, run) for run in runs]) < 1e-9


def test_it_needs_no_model_and_no_chosen_start():
    cliff = gym("CliffWalking-v1")
    run = mc.control(episodes=20_000)(simulator_of(cliff))
    assert regret(cliff, run) == 0 and run.evaluation.episode_return == -13


def test_it_loses_little_on_blackjack_where_forgetting_is_waste():
    game = Blackjack()
    runs = mc.repeat(mc.control(episodes=500_000), seeds=20)(game)
    assert np.mean([regret(game, run) for run in runs]) < 1e-4


def test_it_picks_the_best_of_dozens_of_noisy_actions():
    arms = bandit(*({0: 1 - chance, 1: chance} for chance in np.linspace(0.1, 0.7, 40)))
    assert mc.control(episodes=200_000)(arms).policy["s"] == 39


def test_it_finds_a_long_way_round_when_giving_up_at_once_looks_better():
    def step(cell, action):
        if cell == 0 and action:
            return {(0, mc.END): 1}
        return {(400, mc.END) if cell == 300 else (-1, cell + (not action)): 1}

    model = mc.Model(0, range(2), step)
    assert regret(model, mc.control(episodes=30_000)(model)) == 0


def test_its_q_is_the_greedy_policys_and_not_that_of_one_that_explores():
    task = corridor(6, slip=0.1, time_limit=1000)
    run, best = mc.control(episodes=100_000)(task), mc.exact.solve(task)
    for pair, estimate in run.q.items():
        assert abs(estimate.mean - best.q[pair]) < z_for(12) * estimate.stderr


@pytest.mark.parametrize("scale", [2.0**-80, 2.0**80])
def test_the_unit_of_reward_does_not_matter(scale):
    stage = mc.control(episodes=5000)
    run, scaled = stage(GRID), stage(evolve(GRID, reward=GRID.reward * scale))
    assert scaled.policy == run.policy
    assert (scaled.history.recent / scale).tolist() == run.history.recent.tolist()


@pytest.mark.parametrize("task", [GRID, simulator_of(GRID)], ids=["table", "simulator"])
@pytest.mark.parametrize("stop", [1, 20, 777, 1000])
def test_it_resumes_exactly_from_any_episode(task, stop, tmp_path):
    stage = mc.control(episodes=2000, seed=5)
    mc.save(tmp_path / "run")(evolve(stage, episodes=stop)(task))
    assert evolve(stage, resume=mc.load(tmp_path / "run"))(task) == stage(task)


def test_sampling_ahead_equals_playing_one_episode_at_a_time(monkeypatch):
    stage = mc.control(episodes=4000, gamma=0.9)
    ahead = stage(GRID)
    monkeypatch.setattr(mc.Automatic, "reports_changes", lambda self: False)
    in_turn = stage(GRID)
    assert in_turn == ahead and in_turn.history.scores.tolist() == ahead.history.scores.tolist()


def test_it_chooses_no_start_that_would_change_the_odds_of_what_is_hidden():
    # Guessing "common" is right, but only half of the time if both starts are made as likely.
    def step(hidden, guess):
        return {((guess == hidden) * (1 if guess == "common" else 3), mc.END): 1}

    model = mc.Model({"common": 0.9, "rare": 0.1}, ["common", "rare"], step, observe=lambda _: "?")
    run = mc.control(episodes=20_000)(model)
    assert abs(run.q["?", "rare"].mean - 0.3) < z_for(1) * run.q["?", "rare"].stderr


def test_it_ends_episodes_even_where_staying_pays_best():
    def step(state, action):
        return {(1, "s") if action == "stay" else (0, mc.END): 1}

    run = mc.control(episodes=2000, gamma=0.9)(mc.Model("s", ["leave", "stay"], step))
    assert run.policy["s"] == "stay" and run.history.learning_curve(of="length").mean.max() < 1000


@settings(max_examples=25)
@given(tasks(), gammas)
def test_its_values_are_possible_returns_on_any_environment(task, gamma):
    run = mc.control(episodes=1500, gamma=gamma)(task[0])
    (low, high), slack = run.origin.bounds, 1e-9 * task[2]
    assert run.q and all(low - slack <= each.mean <= high + slack for each in run.q.values())


def test_its_policy_prefers_a_sure_action_to_a_lucky_one():
    arms = bandit(0.5, *[{0: 0.5, 1: 0.5}] * 30)
    runs = mc.repeat(mc.control(episodes=20_000), seeds=5)(arms)
    for run in runs:
        assert run.v["s"].mean - run.v["s"].stderr == pytest.approx(
            max(each.mean - each.stderr for each in run.q.values()), abs=1e-2
        )
    assert any(run.v["s"] < max(run.q.values()) for run in runs)


def test_it_is_not_held_by_a_slow_policy_under_a_time_limit():
    lake = gym("FrozenLake8x8-v1")
    for run in mc.repeat(mc.control(episodes=150_000), seeds=6)(lake):
        assert mc.exact.evaluate(lake, run.policy).episode_return > 0.85


@pytest.mark.parametrize("penalty", [1e3, 1e6])
def test_a_large_reward_elsewhere_does_not_drown_small_differences(penalty):
    def step(cell, action):
        if action == "crash":
            return {(-penalty, mc.END): 1}
        reward, after = (-1, cell + 2) if action == "run" else (-0.4, cell + 1)
        return {(reward, mc.END if after >= 10 else after): 1}

    model = mc.Model(0, ["run", "walk", "crash"], step)
    assert regret(model, mc.control(episodes=20_000)(model)) < 1e-9
