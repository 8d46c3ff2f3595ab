"""Either way, the answers are those of a plain loop; and a stepped environment is a value."""

import pickle

import numpy as np
import pytest
from gymnasium_cases import (
    CASES,
    Fumble,
    Twice,
    Walk,
    lake,
    onward,
    plain_loop,
    scaled,
    taxi_policy,
    uncopyable,
)
from toolz import pipe

import mcpure as mc
from mcpure.sampling.simulator_identity import simulator_fingerprint

gym = pytest.importorskip("gymnasium")
spaces, wrappers = gym.spaces, gym.wrappers


@pytest.mark.parametrize("case", CASES)
def test_the_answers_agree_with_a_plain_loop(case):
    make, policy, stepped = CASES[case]
    policy, episodes = policy or taxi_policy(), 500
    environment = mc.from_gymnasium(make())
    assert isinstance(environment, mc.Simulator) == stepped
    stream = pipe(environment, mc.play(policy, episodes=episodes))
    ours = np.array([(sum(episode.rewards), episode.timed_out) for episode in stream])
    theirs = plain_loop(make(), policy, episodes)
    stderr = np.sqrt((ours.var(axis=0) + theirs.var(axis=0)) / episodes)
    # With 30 comparisons, 4 standard errors leave a chance of 0.2% of a false alarm.
    assert (abs(ours.mean(axis=0) - theirs.mean(axis=0)) <= 4 * stderr).all()
    assert mc.first_visit()(stream).episode_return.mean == pytest.approx(ours[:, 0].mean())


@pytest.mark.parametrize("case", ["scaled", "fumble", "peeking", "own dice"])
def test_streams_repeat_and_control_resumes(case):
    make, policy, _ = CASES[case]
    one, other = mc.from_gymnasium(make()), mc.from_gymnasium(make())
    play = mc.play(policy, episodes=70, seed=3)
    assert list(play(one)) == list(play(one)) == list(play(other))
    assert list(play(one)) != list(mc.play(policy, episodes=70, seed=4)(one))
    learner = mc.EpsilonGreedy(0.3)
    resumed = mc.control(learner, episodes=90, resume=mc.control(learner, episodes=40)(one))(other)
    assert resumed.learner_state == mc.control(learner, episodes=90)(one).learner_state


@pytest.mark.parametrize(
    "make", [lambda: scaled(2), lambda: gym.make("Taxi-v4", fickle_passenger=True)]
)
def test_the_users_own_environment_is_left_alone(make):
    env, twin = make(), make()
    env.reset(seed=5), twin.reset(seed=5)
    pipe(mc.from_gymnasium(env, time_limit=3), mc.play(mc.uniform, episodes=20), list)
    assert [env.step(1)[:4] for _ in range(5)] == [twin.step(1)[:4] for _ in range(5)]


@pytest.mark.parametrize("wrap", [lambda env: env, lambda env: Fumble(env), Twice])
def test_a_limit_is_lifted_or_replaced_wherever_it_lies(wrap):
    env = wrap(wrappers.TimeLimit(uncopyable(), 2))
    play = mc.play(onward, episodes=50)
    assert not any(e.timed_out for e in play(mc.from_gymnasium(env, time_limit=None)))
    assert max(map(len, play(mc.from_gymnasium(env, time_limit=3)))) == 3
    assert all(e.timed_out for e in play(mc.from_gymnasium(env)))
    assert plain_loop(env, onward, 5)[:, 1].all()


def test_a_stepped_walk_that_never_ends_is_an_error():
    with pytest.raises(mc.EndlessEpisodeError):
        pipe(mc.from_gymnasium(Walk()), mc.play(lambda state: 0, episodes=1), mc.first_visit())


def test_exports_of_one_simulator_play_side_by_side():
    simulator = mc.from_gymnasium(Walk(grip=1))
    one, other = mc.to_gymnasium(simulator), mc.to_gymnasium(simulator)
    one.reset(), other.reset()
    assert [env.step(-1)[0] for env in (one, other, one, other)] == [6, 6, 7, 7]


def test_a_mask_gives_the_legal_actions_on_request():
    env = gym.make("Taxi-v4", fickle_passenger=True)
    episodes = mc.play(mc.uniform, episodes=5)(mc.from_gymnasium(env, action_mask=True))
    for step in (step for episode in episodes for step in episode):
        mask = env.unwrapped.action_mask(step.state)
        assert mask[step.action] and step.probability == 1 / mask.sum()


def test_a_simulator_pickles():
    simulator, play = mc.from_gymnasium(Fumble(lake())), mc.play(mc.uniform, episodes=30)
    episodes = list(play(simulator))
    copy = pickle.loads(pickle.dumps(simulator))
    assert (list(play(copy)), simulator_fingerprint(copy)) == (
        episodes,
        simulator_fingerprint(simulator),
    )


def test_control_learns_a_stepped_task():
    run = pipe(mc.from_gymnasium(Walk()), mc.control(mc.EpsilonGreedy(0.3), episodes=2000))
    assert dict(run.policy) == {5: -1, 6: -1, 7: -1}
    assert {type(state) for state in run.policy} == {int}


class Still(gym.Env):
    def __init__(self, observation_space, observation, action_space):
        self.observation_space, self.action_space = observation_space, action_space
        self.observation = observation

    def reset(self, *, seed=None, options=None):
        return self.observation, {}

    def step(self, action):
        assert action in self.action_space
        return self.observation, float(np.sum(action)), True, True, {}


TWO = spaces.Discrete(2)


@pytest.mark.parametrize(
    ("space", "observation", "state"),
    [
        (spaces.Tuple([TWO, TWO]), (np.int64(1), 0), (1, 0)),
        (spaces.Tuple([TWO, spaces.MultiBinary(2)]), (1, np.array([0, 1])), (1, (0, 1))),
        (spaces.MultiDiscrete([3, 3]), np.array([2, 1]), (2, 1)),
        (spaces.Dict({"a": TWO, "b": TWO}), {"b": 0, "a": 1}, (1, 0)),
    ],
)
@pytest.mark.parametrize("actions", [spaces.MultiDiscrete([2, 2]), spaces.Tuple([TWO, TWO])])
def test_compound_spaces_become_tuples(space, observation, state, actions):
    simulator = mc.from_gymnasium(Still(space, observation, actions))
    (episode,) = mc.play({state: (1, 1)}, episodes=1)(simulator)
    assert (repr(episode.states), episode.rewards) == (repr((state,)), (2,))
    assert not episode.timed_out


def test_continuous_observations_need_a_function():
    pole = gym.make("CartPole-v1")
    with pytest.raises(TypeError, match="observe="):
        mc.from_gymnasium(pole)
    coarse = mc.from_gymnasium(pole, observe=lambda x: np.digitize(x[2:], [0]))
    values = pipe(coarse, mc.play(mc.uniform, episodes=50), mc.first_visit())
    assert set(values.v) == {(0, 0), (0, 1), (1, 0), (1, 1)}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gym.make("Pendulum-v1"), "DiscretizeAction"),
        (lambda: Still(TWO, 0, spaces.MultiDiscrete([100] * 10)), "the limit is 100,000"),
        (lambda: "Taxi-v4", r"gymnasium.make\('Taxi-v4'\)"),
    ],
)
def test_other_things_are_refused_with_advice(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mc.from_gymnasium(make())
