"""Either way, the answers are those of a plain loop; and a stepped environment is a value."""

import os
import pickle
import random
import subprocess
import sys
import threading
import types
from concurrent.futures import ProcessPoolExecutor

import attrs
import numpy as np
import pytest
from scipy import sparse
from toolz import pipe

import mcpure as mc
from mcpure.envs import blackjack
from mcpure.sampling.simulator_identity import simulator_fingerprint

gym = pytest.importorskip("gymnasium")
spaces, wrappers = gym.spaces, gym.wrappers

LAKE_POLICY = [0, 3, 3, 3, 0, 0, 0, 0, 3, 1, 0, 0, 0, 2, 1, 0].__getitem__


class Walk(gym.Env):
    """From 5 up to 8, by steps that sometimes fail. Its spaces do not count from 0."""

    def __init__(self, grip=0.7):
        self.observation_space = spaces.Discrete(4, start=5)
        self.action_space = spaces.Discrete(2, start=-1)
        self.grip, self.tags = grip, {"in", "no", "fixed", "order"}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 5
        return np.int64(5), {}

    def luck(self):
        return self.np_random.random()

    def step(self, action):
        self.place += {-1: True, 0: False}[action] and self.luck() < self.grip
        return np.int64(self.place), np.float32(-1), self.place == 8, False, {}


class OwnDice(Walk):
    def reset(self, *, seed=None, options=None):
        if seed is not None:
            self.dice = random.Random(seed)
        return super().reset(seed=seed)

    def luck(self):
        return self.dice.random()


class Twice(gym.Wrapper):
    """Two steps for one, so that the limit inside it counts double."""

    def step(self, action):
        first = self.env.step(action)
        return first if first[2] or first[3] else self.env.step(action)


class Fumble(gym.ActionWrapper):
    def action(self, action):
        return self.action_space.sample() if self.np_random.random() < 0.3 else action


def lake(**options):
    return gym.make("FrozenLake-v1", **{"max_episode_steps": 20, **options})


def scaled(factor):
    return wrappers.TransformReward(lake(), lambda reward: factor * reward)


def peeking():
    inner = lake()
    return wrappers.TransformReward(inner, lambda reward: inner.unwrapped.s)


def peeking_class():
    inner = lake()

    class Peek(gym.RewardWrapper):
        def reward(self, reward):
            return inner.unwrapped.s

    return Peek(inner)


def peeking_object():
    inner = lake()

    class Shaper:
        def __call__(self, reward):
            return inner.unwrapped.s

    return wrappers.TransformReward(inner, Shaper())


def patched():
    env = lake()
    step = env.unwrapped.step
    env.unwrapped.step = lambda action: step(2)
    return env


def edited_after_construction():
    class Easy(Walk, gym.utils.EzPickle):
        def __init__(self):
            Walk.__init__(self)
            gym.utils.EzPickle.__init__(self)

    env = Easy()
    env.grip = 0.3
    return env


def uncopyable():
    env = Walk()
    env.lock = threading.Lock()
    return env


def onward(state):
    return -1


def taxi_policy():
    return mc.exact.solve(mc.from_gymnasium(gym.make("Taxi-v4"), time_limit=None)).policy


def plain_loop(env, policy, episodes):
    """The return of each episode, and whether the limit cut it."""
    found = np.zeros((episodes, 2))
    env.action_space.seed(1)
    for episode in range(episodes):
        state, _ = env.reset(seed=None if episode else 1)
        terminated = truncated = False
        while not (terminated or truncated):
            action = policy(state) if callable(policy) else policy[state]
            state, reward, terminated, truncated, _ = env.step(action)
            found[episode] += reward, truncated and not terminated
    return found


CASES = {
    "lake": (lake, LAKE_POLICY, False),
    "blackjack": (lambda: gym.make("Blackjack-v1"), blackjack.stick_at(18), False),
    "hurried": (
        lambda: gym.make("Blackjack-v1", max_episode_steps=1),
        blackjack.stick_at(18),
        False,
    ),
    "rain": (lambda: gym.make("Taxi-v4", is_rainy=True, max_episode_steps=16), None, False),
    "fickle": (lambda: gym.make("Taxi-v4", fickle_passenger=True), None, True),
    "scaled": (lambda: scaled(10), LAKE_POLICY, True),
    "twice": (lambda: Twice(lake()), LAKE_POLICY, True),
    "fumble": (lambda: Fumble(lake()), LAKE_POLICY, True),
    "peeking": (peeking, LAKE_POLICY, True),
    "peeking class": (peeking_class, LAKE_POLICY, True),
    "peeking object": (peeking_object, LAKE_POLICY, True),
    "patched": (patched, LAKE_POLICY, True),
    "edited": (edited_after_construction, onward, True),
    "uncopyable": (uncopyable, onward, True),
    "own dice": (lambda: wrappers.TimeLimit(OwnDice(), 4), onward, True),
}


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


def identity(env, **options):
    return simulator_fingerprint(mc.from_gymnasium(env, **options))


def test_different_tasks_are_told_apart():
    identities = [
        *(identity(Walk(grip)) for grip in (0.7, 0.6)),
        *(identity(scaled(factor)) for factor in (2, 3)),
        *(identity(Twice(wrappers.TimeLimit(Walk(), steps))) for steps in (5, 6)),
        identity(Walk(), observe=lambda place: place % 2),
        identity(Walk(), observe=lambda place: place // 2),
    ]
    assert len(set(identities)) == len(identities)


@pytest.mark.parametrize("case", ["scaled", "twice", "peeking", "own dice", "uncopyable"])
def test_playing_does_not_change_a_tasks_identity(case):
    make, policy, _ = CASES[case]
    env = make()
    simulator = mc.from_gymnasium(env)
    before = simulator_fingerprint(simulator)
    list(mc.play(policy, episodes=5)(simulator))
    plain_loop(env, policy, 3)
    assert simulator_fingerprint(simulator) == identity(env) == before


def test_a_task_has_the_same_identity_in_another_process():
    code = f"from {__name__} import *; print(identity(Walk()), identity(scaled(2)))"
    environ = {**os.environ, "PYTHONHASHSEED": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environ, text=True)
    assert printed.split() == [identity(Walk()), identity(scaled(2))]


@attrs.frozen
class Settings:
    odds: object


class Slotted:
    __slots__ = ("odds",)

    def __init__(self, odds):
        self.odds = odds


def as_frame(odds):
    return pytest.importorskip("pandas").DataFrame({"odds": odds})


@pytest.mark.parametrize("hold", [Settings, Slotted, as_frame, lambda x: sparse.csr_array([x])])
def test_data_that_a_repr_leaves_out_is_part_of_the_identity(hold):
    def holding(middle):
        env, odds = Walk(), np.ones(2001)
        odds[1000] = middle
        env.settings = hold(odds)
        return identity(env)

    assert holding(2) == holding(2) != holding(3)


def test_what_it_reads_from_the_users_other_modules_is_part_of_the_identity(monkeypatch):
    settings = types.ModuleType("settings")
    monkeypatch.setitem(globals(), "SETTINGS", settings)

    def paying(factor):
        settings.factor = factor
        return identity(wrappers.TransformReward(Walk(), lambda reward: SETTINGS.factor * reward))

    assert paying(2) == paying(2) != paying(3)


SETTINGS = None


class Holding(Walk):
    """Its luck comes from something that no seed given to `reset` reaches."""

    def __init__(self, source):
        super().__init__()
        self.source = source(self)

    def luck(self):
        if isinstance(self.source, spaces.Space):
            return self.source.sample()[0] / 10
        return self.source.random()


SOURCES = {
    "generator": lambda env: np.random.default_rng(1),
    "legacy": lambda env: np.random.RandomState(1),
    "python": lambda env: random.Random(1),
    "cached": lambda env: env.np_random,
    "space": lambda env: spaces.Tuple([spaces.Discrete(10)], seed=1),
}


@pytest.mark.parametrize("source", SOURCES)
def test_an_environments_own_generators_follow_the_seed(source):
    env = Holding(SOURCES[source])

    def lengths(simulator, seed):
        return list(map(len, mc.play(onward, episodes=128, seed=seed)(simulator)))

    simulator = mc.from_gymnasium(env)
    played = lengths(simulator, 0)
    assert played == lengths(simulator, 0) == lengths(pickle.loads(pickle.dumps(simulator)), 0)
    assert played != lengths(mc.from_gymnasium(env), 1)
    assert played[:64] != played[64:]


DICE = np.random.default_rng(0)


class ModuleDice(Walk):
    def luck(self):
        return DICE.random()


class GlobalDice(Walk):
    def luck(self):
        return np.random.random()


def lengths_of(simulator):
    return list(map(len, mc.play(onward, episodes=64)(simulator)))


@pytest.mark.parametrize("kind", [ModuleDice, GlobalDice])
def test_workers_do_not_repeat_each_other_on_a_programs_generators(kind):
    np.random.seed(0)
    simulator, played = mc.from_gymnasium(kind()), []
    for _ in range(2):
        with ProcessPoolExecutor(1) as pool:
            played.append(pool.submit(lengths_of, simulator).result())
    assert played[0] != played[1]


def holding_the_global_generator():
    env = Holding(lambda env: np.random.random.__self__)
    env.lock = threading.Lock()
    return env


@pytest.mark.parametrize("make", [GlobalDice, holding_the_global_generator])
def test_a_programs_generators_are_not_reseeded_in_its_own_process(make):
    simulator = mc.from_gymnasium(make())
    np.random.seed(0)
    first, second = lengths_of(simulator), lengths_of(simulator)
    np.random.seed(0)
    assert lengths_of(simulator) == first != second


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
