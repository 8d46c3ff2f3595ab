"""What ten times the episodes, states or episode length costs. benchmark_logs.py has log rows."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import pairwise
from statistics import median
from typing import Any

import numpy as np
from rates import STICK_20, learn, predict
from scipy import sparse
from timing import QUICK, in_turns, peak_megabytes, row, sized, warm
from toolz import merge_with

import mcpure as mc
from mcpure.envs.blackjack import Blackjack

_REPEATS = 1 if QUICK else 5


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


def _one_product(table: mc.Table) -> float:
    """SciPy's time to multiply the model's matrix by a vector: the least that a pass can take."""
    entries = table.probability, table.successor % table.rows, table.first_outcome
    matrix, vector = sparse.csr_matrix(entries), np.ones(table.rows)
    return warm(lambda _: matrix @ vector)


def _on_a_maze(states: int) -> tuple[dict[str, float], float]:
    """Each stage's time and the memory gained, in this process, after a small maze warms it."""
    for size in (3000, states):
        before = peak_megabytes()
        start = time.perf_counter()
        model = mc.tabulate(maze(size))
        times = {"tabulating": time.perf_counter() - start}
        stages = {
            "solving the table": partial(mc.exact.solve, model),
            "prediction": partial(predict, model, mc.uniform, mc.first_visit(), sized(200_000), 0),
            "control": partial(learn, model, mc.EpsilonGreedy(0.1), sized(200_000), 0),
        }
        for name, stage in stages.items():
            start = time.perf_counter()
            stage()
            times[name] = time.perf_counter() - start
    times["tabulating and solving"] = times["tabulating"] + times["solving the table"]
    memory = peak_megabytes() - before
    return times | {"one bare sparse product": _one_product(model)}, memory


def _row(what: str, small: float, large: float) -> None:
    row(what, f"{small:.3g} s, {large:.3g} s", f"{large / small:.1f} × the time")


def ten_times_as_much() -> None:
    for name, job in (
        ("prediction", lambda task, policy, *rest: predict(task, policy, mc.first_visit(), *rest)),
        ("control", lambda task, policy, *rest: learn(task, mc.EpsilonGreedy(0.1), *rest)),
    ):
        by_episodes = (partial(job, Blackjack(), STICK_20, n) for n in map(sized, (10**7, 10**8)))
        _row(f"10 and 100 million episodes, {name}", *in_turns(*by_episodes))
        by_length = (
            partial(job, mc.tabulate(clock(steps)), mc.uniform, 20)
            for steps in map(sized, (10**5, 10**6))
        )
        _row(f"episodes of 100,000 and 1 million steps, {name}", *in_turns(*by_length))
    fresh = multiprocessing.get_context("spawn")
    sizes = sized(10_000), sized(100_000), sized(1_000_000)
    with ProcessPoolExecutor(1, fresh, max_tasks_per_child=1) as pool:
        _, *runs = pool.map(_on_a_maze, (3000, *sizes * _REPEATS))
    seconds = [
        merge_with(median, *(times for times, _ in runs[i :: len(sizes)]))
        for i in range(len(sizes))
    ]
    for states, (small, large) in zip(sizes, pairwise(seconds), strict=False):
        for name in small:
            _row(f"{states:,} and {10 * states:,} states, {name}", small[name], large[name])
    (_, little), (_, much) = runs[-2:]
    row(
        "100,000 and 1,000,000 states, memory for all four",
        f"{little:.0f} MB, {much:.0f} MB",
        f"{much / little:.1f} × the memory",
    )
