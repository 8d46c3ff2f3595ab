"""The default learner's steps a second, beside those of ε-greedy control."""

from functools import partial
from typing import Any

import gymnasium
from timing import once, row, sized

import mcpure as mc
from mcpure.envs.blackjack import Blackjack
from mcpure.envs.racetrack import BEND, Racetrack


def _rate(learner: mc.Learner, task: Any, episodes: int) -> float:
    """Steps, since the two learners' episodes differ in length."""
    steps: list[float] = []

    def job(episodes: int, seed: int) -> None:
        scores: Any = mc.control(learner, episodes=episodes, seed=seed)(task).history.scores
        steps.append(scores[:, 1].sum())

    once(partial(job, 1000))
    seconds = sum(once(partial(job, episodes)) for _ in range(3))
    return sum(steps[1:]) / seconds


def beside_epsilon_greedy() -> None:
    cases: dict[str, Any] = {
        "Blackjack": (Blackjack(), 20_000_000),
        "Taxi": (mc.from_gymnasium(gymnasium.make("Taxi-v4")), 1_000_000),
        "FrozenLake8x8": (mc.from_gymnasium(gymnasium.make("FrozenLake8x8-v1")), 1_000_000),
        "racetrack": (Racetrack(BEND), 1_000_000),
    }
    for name, (model, episodes) in cases.items():
        table = mc.tabulate(model)
        ours, plain = (
            _rate(each, table, sized(episodes)) for each in (mc.Automatic(), mc.EpsilonGreedy())
        )
        row(name, f"{ours / 1e6:.3g} million steps/s", f"{ours / plain:.2f} × ε-greedy")
