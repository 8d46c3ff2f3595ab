"""Control on Gymnasium's CartPole and MountainCar, with their observations cut into bins.

Each score is the greedy policy's mean return on fresh episodes. `--quick` runs a tiny version.
"""

import statistics
import sys
import time
from typing import Any

import gymnasium as gym
from attrs import evolve
from toolz import pipe

import mcpure as mc

QUICK = "--quick" in sys.argv
SEEDS = 1 if QUICK else 5

POLE = mc.Bins([3, 3, 8, 8], low=[-2.4, -1.5, -0.21, -2], high=[2.4, 1.5, 0.21, 2])
CAR = mc.Bins([20, 20], low=[-1.2, -0.07], high=[0.6, 0.07])


def put_car(env: Any, state: tuple[int, int]) -> None:
    """Anywhere in that bin."""
    within = env.np_random.random(2)
    ranges = zip(state, within, CAR.counts, CAR.low, CAR.high, strict=True)
    env.unwrapped.state = [
        low + (high - low) * (n + u) / count for n, u, count, low, high in ranges
    ]


def study(name: str, task: Any, stage: Any, judge: Any, fresh: int) -> None:
    """Learn on `task`, and score on `fresh` episodes of `judge`."""
    if QUICK:
        stage, fresh = evolve(stage, episodes=5), 5
    scores, began = [], time.process_time()
    for run in pipe(task, mc.repeat(stage, seeds=SEEDS)):
        playing = mc.play(run.policy.otherwise(mc.uniform), episodes=fresh)
        scores.append(pipe(judge, playing, mc.first_visit()).episode_return.mean)
    seconds = (time.process_time() - began) / SEEDS
    print(
        f"{name:<52}{stage.episodes:>8,} episodes {seconds:5.1f} s a seed   median "
        f"{statistics.median(scores):6.1f} of {', '.join(f'{score:.0f}' for score in scores)}",
        flush=True,
    )


def cartpole() -> None:
    poles = mc.from_gymnasium(gym.make_vec("CartPole-v1", 1024), observe=POLE)
    for name, stage in {
        "default": mc.control(episodes=100_000),
        "ε = 0.1": mc.control(mc.EpsilonGreedy(0.1), episodes=100_000),
    }.items():
        study(f"CartPole, {name}", poles, stage, poles, 1000)


def mountain_car() -> None:
    """Random actions never reach the goal within the limit, so at first every return is −200."""
    env = gym.make("MountainCar-v0")
    car = mc.from_gymnasium(env, observe=CAR)
    patient = mc.from_gymnasium(env, observe=CAR, time_limit=5000)
    placed = mc.from_gymnasium(env, observe=CAR, start_at=put_car)
    starts, sarsa = mc.ExploringStarts(step_size=0.05), mc.Sarsa(0.01, step_size=0.1, lambda_=0.9)
    for name, (task, stage) in {
        "default": (car, mc.control(episodes=5000)),
        "default, with 5,000 steps to learn in": (patient, mc.control(episodes=5000)),
        "exploring starts": (placed, mc.control(starts, episodes=10_000, gamma=0.99)),
        "Sarsa(λ)": (car, mc.control(sarsa, episodes=2000)),
    }.items():
        study(f"MountainCar, {name}", task, stage, car, 200)


if __name__ == "__main__":
    cartpole()
    mountain_car()
