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
    # A learner that gets better plays long episodes, in which copies seldom wait for each other.
    steps: dict[str, float] = {}

    def plain_learning(seed: int) -> None:
        steps["loop"] = plain.control(one, 0.1, sized(300), 0)

    def learning(seed: int) -> None:
        run = mc.control(mc.EpsilonGreedy(0.1), episodes=sized(20_000))(task)
        steps["ours"] = run.history.totals[:, 0].sum()  # Every step pays 1.

    loop, ours = in_turns(plain_learning, learning)
    row(
        f"CartPole-v1, {COPIES:,} copies, control at ε = 0.1",
        f"{steps['ours'] / ours / 1e6:.1f} million steps/s",
        f"{steps['ours'] / ours / (steps['loop'] / loop):.0f} × its loop",
    )
