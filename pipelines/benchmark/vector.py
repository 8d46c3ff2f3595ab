"""CartPole in bins: 1,024 copies side by side, against a plain loop over one."""

import random
from bisect import bisect
from functools import partial
from typing import Any

import gymnasium
import plain
from timing import in_turns, row, sized

import mcpure as mc

COPIES = 1024
BINS = mc.Bins([3, 3, 8, 8], low=[-2.4, -1.5, -0.21, -2], high=[2.4, 1.5, 0.21, 2])


class _Binned:
    """The least that a plain loop can do to get states, with no wrapper of Gymnasium's."""

    def __init__(self, env: Any) -> None:
        self._env, self._edges, self.action_space = env, BINS.edges, env.action_space

    def reset(self, seed: int | None = None) -> Any:
        observation, info = self._env.reset(seed=seed)
        return tuple(map(bisect, self._edges, observation.tolist())), info

    def step(self, action: int) -> Any:
        observation, *rest = self._env.step(action)
        return tuple(map(bisect, self._edges, observation.tolist())), *rest


def cartpole() -> None:
    """Actions are random throughout, so that episodes are equally long."""
    few, many = sized(2000), sized(200_000)
    one = _Binned(gymnasium.make("CartPole-v1"))
    task = mc.from_gymnasium(gymnasium.make_vec("CartPole-v1", COPIES), observe=BINS)

    def predict(seed: int) -> object:
        return mc.first_visit()(mc.play(mc.uniform, episodes=many, seed=seed)(task))

    def learn(seed: int) -> object:
        return mc.control(mc.EpsilonGreedy(1.0), episodes=many, seed=seed)(task)

    jobs = {
        "control": (partial(plain.control, one, 1.0, few), learn),
        "prediction": (
            partial(plain.prediction, one, lambda _: int(random.random() * 2), few),
            predict,
        ),
    }
    for name, pair in jobs.items():
        loop, ours = in_turns(*pair)
        row(
            f"CartPole-v1, {COPIES:,} copies, {name}",
            f"{many / ours:,.0f}/s",
            f"{many / ours / (few / loop):.0f} × its loop",
        )
