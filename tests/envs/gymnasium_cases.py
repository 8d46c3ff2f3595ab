"""Environments that have to be stepped, each for a reason of its own."""

import random
import threading

import numpy as np
import pytest

import mcpure as mc
from mcpure.envs import blackjack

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
