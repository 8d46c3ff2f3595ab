"""Exact values where they are hardest: weakly joined clusters, and long time limits."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from scaling import maze
from scipy import sparse
from timing import in_turns, once, peak_megabytes, row, sized

import mcpure as mc


def clusters(count: int, size: int, joining: float, ending: float = 1e-5) -> mc.Table:
    """Each state moves to three of its own cluster, or with probability `joining` to any other."""
    rng, states = np.random.default_rng(0), np.arange(count * size)
    near = states // size * size + rng.integers(size, size=(3, len(states)))
    after = [*near, rng.integers(len(states), size=len(states)), np.full_like(states, len(states))]
    weights = np.array([*[(1 - joining) / 3] * 3, joining]) * (1 - ending)
    entries = (
        np.repeat([*weights, ending], len(states)),
        (np.tile(states, 5), np.concatenate(after)),
    )
    moves = sparse.csr_matrix(entries, shape=(len(states) + 1,) * 2)
    rewards = np.append(rng.normal(states // size % 3), 0)
    return mc.from_arrays([moves], rewards, start=0, terminal=[len(states)], reward_axes="state")


def _report_under_a_time_limit(states: int, steps: int) -> tuple[float, float]:
    endless = maze(states)
    model = mc.Model(endless.start, endless.actions, endless.step, time_limit=steps)
    run = mc.control(mc.EpsilonGreedy(0.1), episodes=sized(10_000))(model)
    return once(lambda _: mc.report(run).html), peak_megabytes()


def exact_values() -> None:
    weak, strong = (clusters(20, 1000, joining) for joining in (1e-4, 0.25))
    slow, quick = in_turns(
        lambda _: mc.exact.evaluate(weak, mc.uniform).episode_return,
        lambda _: mc.exact.evaluate(strong, mc.uniform).episode_return,
    )
    row(
        "evaluating 20 weakly joined clusters", f"{slow:.2f} s", f"{slow / quick:.1f} × well joined"
    )
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        seconds, memory = pool.submit(_report_under_a_time_limit, sized(20_000), 200).result()
    row("a report on 20,000 states and 200 steps", f"{seconds:.1f} s", f"{memory:.0f} MB")
