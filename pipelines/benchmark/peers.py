"""The same prediction job on the fastest Blackjacks on PyPI, where they are installed.

Each steps many games at once, restarts a game as soon as it ends, may use every core, and is timed
warm at its best number of games. The statistics are NumPy's, on whole arrays.
"""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from rates import STICK_20, against_the_loop, predict
from timing import row, sized, warm

import mcpure as mc
from mcpure.envs.blackjack import GYMNASIUM, Blackjack

STEPS = 1 << 19
Rollout = Callable[[int], Any]
"""From a seed to (observations, rewards, ended, real), each by step and game."""


def _estimate(rollout: Rollout, seed: int) -> tuple[int, float]:
    """Sums for V, Q and their errors; gives the episodes finished and V(20, 10, no ace)."""
    seen, reward, ended, real = map(np.asarray, rollout(seed))
    following = np.full(reward.shape[1], np.nan)  # An episode still going has no return.
    returns = np.empty(reward.shape)
    for t in reversed(range(len(reward))):
        returns[t] = following = reward[t] + np.where(ended[t], 0, following)
    kept = real & ~np.isnan(returns)
    state = (seen[..., 0] * 22 + seen[..., 1] * 2 + seen[..., 2])[kept]
    # No state repeats in Blackjack, and under this policy a state's Q is its V.
    counts, sums, _ = (np.bincount(state, returns[kept] ** power) for power in (0, 1, 2))
    return int(ended.sum()), float(sums[460] / counts[460])


def _jax(games: int) -> Rollout:
    jax = import_module("jax")
    env = import_module("gymnasium.envs.tabular.blackjack").BlackjackFunctional()

    def step(state: Any, key: Any) -> Any:
        move, restart = jax.random.split(key)
        seen = env.observation(state, move)
        action = (seen[0] < 20).astype("int32")
        after = env.transition(state, action, move)
        ended, reward = env.terminal(after, move), env.reward(state, action, after, move)
        after = jax.tree.map(partial(jax.numpy.where, ended), env.initial(restart), after)
        return after, (seen, reward, ended, ended | True)

    def rollout(seed: Any) -> Any:
        keys = jax.random.split(jax.random.key(seed), (STEPS // games + 1, games))
        return jax.lax.scan(jax.vmap(step), jax.vmap(env.initial)(keys[0]), keys[1:])[1]

    compiled: Rollout = jax.jit(rollout)
    return compiled


def _envpool(games: int, threads: int) -> Rollout:
    envpool = import_module("envpool")
    pool = envpool.make_gymnasium("Blackjack-v1", num_envs=games, num_threads=threads)

    def rollout(seed: int) -> Any:
        seen, real, steps = pool.reset()[0], np.ones(games, bool), []
        for _ in range(STEPS // games):
            after, reward, ended, _, _ = pool.step((seen[:, 0] < 20).astype(np.int32))
            steps.append((seen, reward, ended, real))
            seen, real = after, ~ended  # The step after an end only deals again.
        return zip(*steps, strict=True)

    return rollout


def side_by_side() -> None:
    ours = partial(predict, Blackjack(GYMNASIUM), STICK_20, mc.first_visit(), sized(500_000))
    against_the_loop("mcpure, one core", sized(500_000), warm(ours))
    sizes = (256, 1024, 4096, 16_384)
    for name, needs, set_ups in (
        ("Gymnasium's JAX Blackjack", ("jax", "flax"), [partial(_jax, n) for n in sizes]),
        ("envpool", ("envpool",), [partial(_envpool, n, t) for n in sizes for t in (1, 0)]),
    ):
        if not all(map(find_spec, needs)):
            row(name, "not installed", f"pip install {' '.join(needs)}")
            continue
        trials = []
        for set_up in set_ups:
            job = partial(_estimate, set_up())
            episodes, value = job(0)
            trials.append((warm(job) / episodes, set_up.args[0], value))
        seconds, games, value = min(trials)
        against_the_loop(f"{name}, {games} games, V(20, 10) {value:.3f}", 1, seconds)
