"""What a run says of itself, whichever learner made it, and what loops cost it."""

from functools import partial

import gymnasium
import numpy as np
import pytest
from attrs import evolve
from oracle import simulator_of, z_for
from worlds import bandit, chain, corridor

import mcpure as mc

LEARNERS = [
    mc.Automatic(),
    mc.EpsilonGreedy(0.1),
    mc.ExploringStarts(),
    mc.AdaptiveStarts(),
    mc.OffPolicy(),
]
CLIFF = mc.tabulate(mc.from_gymnasium(gymnasium.make("CliffWalking-v1")))
PRIZE = mc.Model(
    0,
    [-1, 1],
    lambda cell, move: {(1, mc.END) if cell + move == 6 else (0, max(cell + move, 0)): 1},
)


def steps_of(run):
    return run.history.scores[:, 1].sum()


def counting(model):
    """A simulator of `model`, and the list of the steps that it has been asked for."""
    simulator, taken = simulator_of(model), []

    def step(state, action, rng):
        taken.append(action)
        return simulator.step(state, action, rng)

    return evolve(simulator, step=step, identity="counted"), taken


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_among_tied_actions_the_policy_takes_the_one_that_ends_soonest(learner):
    for run in mc.repeat(mc.control(learner, episodes=2000), seeds=5)(PRIZE):
        assert set(run.policy.values()) == set(run.checkpoints[1000].values()) == {1}


def test_so_it_does_on_a_simulator_and_once_stored(tmp_path):
    run = mc.control(mc.EpsilonGreedy(0.1), episodes=300)(simulator_of(PRIZE))
    mc.save(tmp_path / "run")(run)
    assert set(mc.load(tmp_path / "run").policy.values()) == {1}


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_and_on_the_dry_lake(learner):
    lake = mc.from_gymnasium(gymnasium.make("FrozenLake-v1", is_slippery=False))
    for run in mc.repeat(mc.control(learner, episodes=20_000), seeds=5)(lake):
        assert mc.exact.regret(lake, run.policy.otherwise(mc.uniform)) == 0


@pytest.mark.parametrize("seed", range(3))
def test_a_state_that_exploring_makes_look_settled_is_undecided(seed):
    run = mc.control(mc.EpsilonGreedy(0.1), episodes=100_000, seed=seed)(CLIFF)
    costly = {mistake.state for mistake in mc.exact.mistakes(CLIFF, run.policy) if mistake.cost}
    assert costly and costly <= set(run.undecided)


def test_v_is_the_greedy_actions_q():
    run = mc.control(episodes=500)(corridor(4))
    assert dict(run.v) == {state: run.q[state, action] for state, action in run.policy.items()}
    assert not mc.control(episodes=0)(corridor(4)).v


@pytest.mark.parametrize("form", [lambda model: model, simulator_of], ids=["table", "simulator"])
def test_the_history_keeps_undiscounted_scores_and_lengths(form, tmp_path):
    task = form(evolve(mc.tabulate(chain(3)), reward=[2, 2, 2]))
    stage = partial(mc.control, mc.EpsilonGreedy())
    mc.save(tmp_path / "run")(stage(episodes=700, gamma=0.5)(task))
    history = stage(episodes=2500, gamma=0.5, resume=mc.load(tmp_path / "run"))(task).history
    for of, expected in {"return": 3.5, "score": 6, "length": 3}.items():
        assert set(history.learning_curve(of=of).mean) == {expected}
    with pytest.raises(ValueError, match="'steps'"):
        history.learning_curve(of="steps")


def test_on_a_simulator_the_greedy_policy_is_played_afresh(tmp_path):
    model = corridor(4, time_limit=8)
    run = mc.control(mc.EpsilonGreedy(0.5), episodes=20_000, gamma=0.9)(simulator_of(model))
    fresh = run.evaluation
    assert (run.episodes, fresh.episodes, fresh.episode_return.count) == (20_000, 1000, 1000)
    for estimate, gamma in ((fresh.episode_return, 0.9), (fresh.score, 1.0)):
        truth = mc.exact.evaluate(model, run.policy, gamma).episode_return
        assert abs(estimate.mean - truth) < z_for(2) * estimate.stderr
    assert 0 < fresh.timed_out < run.timed_out and "greedy return" in repr(run)
    assert mc.save(tmp_path / "run")(run).evaluation == mc.load(tmp_path / "run").evaluation


def test_that_takes_a_twentieth_more_episodes_and_a_model_needs_none():
    simulator, taken = counting(chain(1))
    assert mc.control(episodes=19)(simulator).evaluation is None
    short = len(taken)
    mc.control(episodes=1019)(simulator)
    assert len(taken) - 2 * short == 1000 + 50
    assert mc.control(episodes=100)(chain(1)).evaluation is None


def test_a_greedy_policy_that_never_ends_is_reported_and_the_run_is_kept(tmp_path):
    def step(state, action, rng):
        return (1, "s") if action == "stay" else (0, mc.END)

    stage = mc.control(mc.EpsilonGreedy(0.5), episodes=100, gamma=0.9, max_steps=500)
    run = stage(mc.Simulator(lambda rng: "s", ["leave", "stay"], step))
    assert run.policy["s"] == "stay" and run.evaluation.endless and "does not end" in repr(run)
    assert mc.save(tmp_path / "run")(run).evaluation == mc.load(tmp_path / "run").evaluation


def test_a_discount_ends_the_episodes_of_a_model_that_has_no_end(tmp_path):
    def step(wealth, action):
        return {(1 + 4 * wealth, wealth) if action == "spend" else (0, 1): 1}

    model, stage = mc.Model(0, ["spend", "invest"], step), mc.control(episodes=50_000, gamma=0.9)
    run = stage(model)
    assert dict(run.policy) == {0: "invest", 1: "spend"} and run.origin.gamma == 0.9
    assert abs(run.v[0].mean - 45) < z_for(1) * run.v[0].stderr
    assert mc.exact.of(run).episode_return == pytest.approx(45) and not run.history.has_scores
    evolve(stage, episodes=300, checkpoint=tmp_path / "run")(model)
    assert evolve(stage, checkpoint=tmp_path / "run")(model) == run
    with pytest.raises(mc.EndlessEpisodeError, match=r"mc\.discounted"):
        mc.control(episodes=10)(model)


def test_a_loop_on_a_simulator_is_given_up_long_before_max_steps():
    simulator, taken = counting(CLIFF)
    stage = mc.control(mc.EpsilonGreedy(0.1), episodes=19)
    run = stage(simulator)
    assert run.abandoned and len(taken) - steps_of(run) < 50_000 * run.abandoned
    assert evolve(stage, resume=evolve(stage, episodes=7)(simulator))(simulator) == run


def test_long_costly_episodes_on_a_simulator_are_not_mistaken_for_loops():
    slow = mc.Model("s", [0], lambda s, a: {(-1, "s"): 1 - 3e-4, (-1, mc.END): 3e-4})
    run = mc.control(mc.EpsilonGreedy(0.1), episodes=15)(simulator_of(slow))
    assert run.abandoned == 0 and run.history.recent.min() < -4096


def test_a_loop_costs_little_more_under_a_discount():
    runs = mc.repeat(mc.control(mc.EpsilonGreedy(0.1), episodes=1000, gamma=0.99), seeds=3)(CLIFF)
    assert np.median([steps_of(run) for run in runs]) < 200_000


def test_but_a_cheap_loop_is_not_given_up_for_a_dear_way_out():
    def step(state, action):
        return {(-1, "s") if action == "wait" else (-100, mc.END): 1}

    stage = mc.control(mc.EpsilonGreedy(0.002), episodes=300, gamma=0.9)
    run = stage(mc.Model("s", ["pay", "wait"], step))
    assert run.abandoned == 0 and run.policy["s"] == "wait"


@pytest.mark.parametrize("seed", range(3))
def test_an_update_by_step_gets_itself_out_of_a_loop(seed):
    assert mc.control(mc.Sarsa(0.1, step_size=0.5), episodes=500, seed=seed)(CLIFF).abandoned == 0


def test_a_run_knows_that_it_chose_starts_even_if_its_last_round_did_not():
    runs = [mc.control(episodes=count)(PRIZE) for count in range(200, 400, 20)]
    assert all(run.chose_starts for run in runs)
    assert any(run.learner_state.starts is None for run in runs)
    assert not mc.control(episodes=400)(corridor(4, time_limit=9)).chose_starts


def test_advice_fits_the_run():
    assert "default learner" in mc.control(mc.OffPolicy(), episodes=50)(corridor()).advice
    assert "ten times" in mc.control(episodes=50)(corridor()).advice
    assert "yet to find" in mc.control(episodes=50)(bandit(0, 0)).advice
