"""A compiled simulator, against the first-visit loop that its author would write in numba."""

from functools import partial
from typing import Any

import numba
import numpy as np
from rates import learn, predict
from timing import in_turns, row, sized

import mcpure as mc

njit: Any = numba.njit
CAPACITY, DAYS, EPISODES = 20, 40, sized(250_000)


def _reset(rng: np.random.Generator) -> float:
    return 0.0


def _step(stock: float, order: int, rng: np.random.Generator) -> tuple[float, float, bool]:
    """An inventory of something that is sold by weight."""
    stock = min(stock + order, CAPACITY)
    sold = min(stock, rng.exponential(4.0))
    return 8 * sold - 2 * order - 0.5 * (stock - sold), stock - sold, rng.random() < 0.02


def _observe(stock: float) -> int:
    return int(stock)


reset, step, observe = njit(_reset), njit(_step), njit(_observe)


def _own_loop(orders: Any, episodes: int, rng: np.random.Generator) -> tuple[Any, int]:
    """It keeps V alone, with no errors."""
    totals, counts, last_seen = np.zeros(len(orders)), np.zeros(len(orders)), -np.ones(len(orders))
    states, rewards, first = np.empty(DAYS, np.int64), np.empty(DAYS), np.empty(DAYS, np.bool_)
    steps = 0
    for episode in range(episodes):
        stock, t, done = reset(rng), 0, False
        while t < DAYS and not done:
            states[t] = state = observe(stock)
            first[t], last_seen[state] = last_seen[state] != episode, episode
            rewards[t], stock, done = step(stock, orders[state], rng)
            t += 1
        g, steps = 0.0, steps + t
        for i in range(t - 1, -1, -1):
            g += rewards[i]
            if first[i]:
                totals[states[i]] += g
                counts[states[i]] += 1
    return totals / np.maximum(counts, 1), steps


def beside_the_authors_loop() -> None:
    shop = mc.CompiledSimulator(reset, [0, 5, 10], step, observe=observe, time_limit=DAYS)
    orders, own_loop = np.where(np.arange(CAPACITY + 1) < 6, 10, 0), njit(_own_loop)
    steps = own_loop(orders, EPISODES, np.random.default_rng(0))[1]
    own, prediction, control, default = in_turns(
        lambda seed: own_loop(orders, EPISODES, np.random.default_rng(seed)),
        partial(predict, shop, dict(enumerate(orders.tolist())), mc.first_visit(), EPISODES),
        partial(learn, shop, mc.EpsilonGreedy(0.1), EPISODES),
        partial(learn, shop, mc.Automatic(), EPISODES),
    )
    row("the author's own numba loop", f"{steps / own / 1e6:.0f} million steps/s")
    for what, seconds, base, name in (
        ("prediction", prediction, own, "that loop"),
        ("ε-greedy control", control, prediction, "our prediction"),
        ("the default learner", default, prediction, "our prediction"),
    ):
        row(what, f"{steps / seconds / 1e6:.0f} million steps/s", f"{base / seconds:.2f} × {name}")
