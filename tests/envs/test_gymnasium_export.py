"""Our environments in Gymnasium."""

import pickle

import pytest
from toolz import pipe

import mcpure as mc
from mcpure.envs import blackjack
from mcpure.envs.examples import Gridworld, OneStateLoop
from mcpure.envs.racetrack import Racetrack, Track

gym = pytest.importorskip("gymnasium")
from gymnasium.utils.env_checker import check_env  # noqa: E402

RACE = Racetrack(Track("...F\n..##\nSS##"))
COUNTER = mc.Model(0, [2, 1], lambda n, by: {(by, min(n + by, 9)): 1}, time_limit=3)
DRIFT = mc.Simulator(
    lambda rng: "a", ["x", "y"], lambda s, a, rng: (1, "b" if rng.random() < 0.8 else mc.END)
)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "make",
    [
        lambda: mc.to_gymnasium(blackjack.Blackjack()),
        lambda: mc.to_gymnasium(mc.tabulate(blackjack.Blackjack())),
        lambda: mc.to_gymnasium(Gridworld(slip=0.2)),
        lambda: mc.to_gymnasium(OneStateLoop()),
        lambda: mc.to_gymnasium(RACE),
        lambda: mc.to_gymnasium(COUNTER),
        lambda: mc.to_gymnasium(DRIFT),
        lambda: mc.to_gymnasium(DRIFT, observations="ab"),
        lambda: mc.to_gymnasium(mc.from_gymnasium(gym.make("Taxi-v4", fickle_passenger=True))),
    ],
)
def test_gymnasiums_own_checks_pass(make):
    check_env(make(), skip_render_check=True)


@pytest.mark.parametrize(
    ("model", "policy"),
    [(blackjack.Blackjack(), blackjack.stick_at(20)), (Gridworld(slip=0.3), mc.uniform)],
)
def test_there_and_back_keeps_the_value(model, policy):
    stepped = mc.from_gymnasium(mc.to_gymnasium(model))
    found = pipe(stepped, mc.play(policy, episodes=3000), mc.first_visit()).episode_return
    assert abs(found.mean - mc.exact.evaluate(model, policy).episode_return) < 4 * found.stderr


def test_the_time_limit_truncates_and_a_step_after_the_end_is_an_error():
    env = mc.to_gymnasium(COUNTER)
    assert env.action_space == gym.spaces.Discrete(2, start=1)
    env.reset()
    steps = [env.step(action)[:4] for action in (1, 2, 2)]
    assert steps == [(1, 1, False, False), (3, 2, False, False), (5, 2, False, True)]
    with pytest.raises(gym.error.ResetNeeded):
        env.step(1)


def test_an_illegal_action_is_masked_and_flagged():
    env = mc.to_gymnasium(RACE)
    car, info = env.reset(seed=0)
    unmasked = {a for a, legal in zip(env.actions, info["action_mask"], strict=True) if legal}
    assert unmasked == set(RACE.actions(car))
    reverse = env.actions.index((-1, 0))
    assert env.step(reverse)[4]["illegal_action"]
    assert not env.step(env.actions.index((1, 0)))[4]["illegal_action"]
    with pytest.raises(ValueError, match="is not in Discrete"):
        env.step(-1)


def test_what_a_simulator_did_not_list_is_named():
    with pytest.raises(ValueError, match="'a' is missing from observations="):
        mc.to_gymnasium(DRIFT, observations="b").reset()
    with pytest.raises(ValueError, match="'y' is a new action"):
        mc.to_gymnasium(DRIFT, actions="x").reset()
    with pytest.raises(TypeError, match="expected a model"):
        mc.to_gymnasium(Gridworld)


def test_it_pickles_in_mid_episode():
    env = mc.to_gymnasium(Gridworld(9, 9, slip=0.5))
    env.reset(seed=0)
    assert pickle.loads(pickle.dumps(env)).step(0)[:4] == env.step(0)[:4]


def test_numbers_too_large_for_a_space_are_numbered():
    env = mc.to_gymnasium(mc.Model(2**70, [2**70], lambda state, action: {(1, mc.END): 1}))
    assert (env.reset()[0], env.step(0)[1]) == (0, 1)


@pytest.mark.parametrize("outcomes", [(1, mc.END), {mc.END: 1}, {(1, mc.END): 0.5}])
def test_a_bad_model_is_named_with_its_state_and_action(outcomes):
    with pytest.raises((TypeError, ValueError), match="action 'go' in state 'here'"):
        mc.to_gymnasium(mc.Model("here", ["go"], lambda state, action: outcomes))
