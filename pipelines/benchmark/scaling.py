"""What ten times the episodes, states or episode length costs. benchmark_logs.py has log rows."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

from rates import STICK_20, learn, predict
from timing import in_turns, peak_megabytes, row

import mcpure as mc
from mcpure.envs.blackjack import Blackjack


def maze(states: int) -> mc.Model:
    """Two actions that jump about a ring of states, and end one time in twenty."""

    def step(state: int, action: int) -> dict[tuple[float, Any], float]:
        far = (state * 7919 + 104_729 * action) % states
        return {
            (-1, (state + 1) % states): 0.5,
            (action - 0.5, far): 0.45,
            (state % 7, mc.END): 0.05,
        }

    return mc.Model(0, [0, 1], step)


def clock(steps: int) -> mc.Model:
    """Ten states in a ring, until the time is up."""

    def step(state: int, action: int) -> dict[tuple[float, int], float]:
        return {(action, (state + 1) % 10): 0.5, (2, state): 0.25, (3, 0): 0.25}

    return mc.Model(0, [0, 1], step, time_limit=steps)


def _on_a_maze(states: int) -> tuple[dict[str, float], float]:
    """Each stage's time and the memory gained, in this process, after a small maze warms it."""
    for size in (3000, states):
        before = peak_megabytes()
        start = time.perf_counter()
        model = mc.tabulate(maze(size))
        times = {"tabulating": time.perf_counter() - start}
        stages = {
            "prediction": partial(predict, model, mc.uniform, mc.first_visit(), 200_000, 0),
            "control": partial(learn, model, mc.EpsilonGreedy(0.1), 200_000, 0),
            "solving": partial(mc.exact.solve, model),
        }
        for name, stage in stages.items():
            start = time.perf_counter()
            stage()
            times[name] = time.perf_counter() - start
    return times, peak_megabytes() - before


def _row(what: str, small: float, large: float) -> None:
    row(what, f"{small:.3g} s, {large:.3g} s", f"{large / small:.1f} × the time")


def ten_times_as_much() -> None:
    for name, job in (
        ("prediction", lambda task, policy, *rest: predict(task, policy, mc.first_visit(), *rest)),
        ("control", lambda task, policy, *rest: learn(task, mc.EpsilonGreedy(0.1), *rest)),
    ):
        by_episodes = (partial(job, Blackjack(), STICK_20, n) for n in (10**7, 10**8))
        _row(f"10 and 100 million episodes, {name}", *in_turns(*by_episodes))
        by_length = (
            partial(job, mc.tabulate(clock(steps)), mc.uniform, 20) for steps in (10**5, 10**6)
        )
        _row(f"episodes of 100,000 and 1 million steps, {name}", *in_turns(*by_length))
    fresh = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, fresh, max_tasks_per_child=1) as pool:
        _, (small, little), (large, much) = pool.map(_on_a_maze, (3000, 100_000, 1_000_000))
    for name in small:
        _row(f"100,000 and 1 million states, {name}", small[name], large[name])
    row(
        "100,000 and 1 million states, memory for all four",
        f"{little:.0f} MB, {much:.0f} MB",
        f"{much / little:.1f} × the memory",
    )
