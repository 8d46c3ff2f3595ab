"""The loops that people write over a Gymnasium environment: the yardstick for every figure."""

import random
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from typing import Any

import gymnasium
from timing import sized, warm


def _learn_from_episodes(
    env: Any, policy: Callable[[Any], int], episodes: int, seed: int, by_pair: bool, means: Any
) -> int:
    """First-visit averages into `means`; gives the number of steps."""
    counts: dict[Any, int] = defaultdict(int)
    steps = 0
    env.reset(seed=seed)
    for _ in range(episodes):
        (state, _), episode, over = env.reset(), [], False
        while not over:
            action = policy(state)
            after, reward, terminated, truncated, _ = env.step(action)
            episode.append(((state, action) if by_pair else state, reward))
            state, over = after, terminated or truncated
        following, first = 0.0, {}
        for key, reward in reversed(episode):
            first[key] = following = reward + following
        for key, value in first.items():
            counts[key] += 1
            means[key] += (value - means[key]) / counts[key]
        steps += len(episode)
    return steps


def prediction(env: Any, policy: Callable[[Any], int], episodes: int, seed: int) -> int:
    """V alone, with no standard errors."""
    return _learn_from_episodes(env, policy, episodes, seed, False, defaultdict(float))


def control(env: Any, epsilon: float, episodes: int, seed: int) -> int:
    q: dict[Any, float] = defaultdict(float)
    actions, rng = range(env.action_space.n), random.Random(seed)

    def policy(state: Any) -> int:
        if rng.random() < epsilon:
            return rng.choice(actions)
        return max(actions, key=lambda action: q[state, action])

    return _learn_from_episodes(env, policy, episodes, seed, True, q)


class Corridor(gymnasium.Env):
    """About the cheapest environment that one can write, where any overhead shows most."""

    def __init__(self, length: int) -> None:
        self.length, self.cell = length, 0
        self.observation_space = gymnasium.spaces.Discrete(length + 1)
        self.action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        super().reset(seed=seed)
        self.cell = 0
        return self.cell, {}

    def step(self, action: int) -> Any:
        self.cell = self.cell + 1 if action else max(self.cell - 1, 0)
        return self.cell, -1.0, self.cell == self.length, False, {}


class Scatter(gymnasium.Env):
    """As cheap, with many states: it jumps among them, and ends one time in twenty."""

    def __init__(self, cells: int) -> None:
        self.cells, self.cell = cells, 0
        self.observation_space = gymnasium.spaces.Discrete(cells)
        self.action_space = gymnasium.spaces.Discrete(4)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        super().reset(seed=seed)
        self.cell = int(self.np_random.integers(self.cells))
        return self.cell, {}

    def step(self, action: int) -> Any:
        self.cell = (self.cell * 7919 + 104_729 * action + 1) % self.cells
        return self.cell, -1.0, self.np_random.random() < 0.05, False, {}


def stick_on_20(state: tuple[int, int, int]) -> int:
    return int(state[0] < 20)


@cache
def blackjack_rate() -> float:
    """Episodes a second of first-visit prediction on Blackjack-v1."""
    env = gymnasium.make("Blackjack-v1")
    return sized(10_000) / warm(lambda seed: prediction(env, stick_on_20, sized(10_000), seed))
