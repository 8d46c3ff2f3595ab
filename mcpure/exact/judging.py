"""How far policies and estimates are from the truth."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from attrs import frozen

from mcpure.core.environment import EndlessEpisodeError, Environment
from mcpure.core.policy import AnyPolicy, as_policy
from mcpure.core.record import Ints
from mcpure.exact.evaluation import evaluate, greedy, of, table_of, values_of
from mcpure.exact.linear import backup_for
from mcpure.exact.solving import Solution, shortfall, solve
from mcpure.results.curve import Curve
from mcpure.results.prediction import Prediction
from mcpure.results.run import Run
from mcpure.statistics.convergence import CHECKPOINTS, checkpoints_to
from mcpure.tabular.argmax import argmax_by_group
from mcpure.tabular.policy import tabulate_policy
from mcpure.tabular.tabulate import tabulate


def regret(environment: Environment, policy: AnyPolicy, gamma: float = 1.0) -> float:
    """How much less `policy` earns in an episode than the best policy does."""
    table = tabulate(environment)
    worth = evaluate(table, policy, gamma).episode_return
    return shortfall(worth, solve(table, gamma).episode_return)


@frozen
class Mistake:
    """A state in which a policy does worse than it could."""

    state: Hashable
    action: Hashable
    """The policy's costliest action there."""
    best: tuple[Hashable, ...]
    gap: float
    """What one visit loses."""
    cost: float
    """What an episode loses, given how often the state is visited. Costs sum to the regret."""


def mistakes(
    environment: Environment, policy: AnyPolicy, gamma: float = 1.0
) -> tuple[Mistake, ...]:
    """Every state in which `policy` is not optimal, the costliest first.

    Under a time limit, an action that is best at first may be a mistake later on.
    """
    table = tabulate(environment)
    solution, bound = solve(table, gamma), tabulate_policy(table, as_policy(policy))
    backup, chances = backup_for(table), bound.probability.reshape(-1, len(table.row_of))

    def losses(step: int) -> Any:
        chance = chances[min(step, len(chances) - 1)]
        return chance * np.where(chance > 0, solution.shortfalls(step), 0)

    if table.time_limit:
        cost, mass = np.zeros(len(table.row_of)), table.initial
        for step in range(table.time_limit):
            cost += mass[table.row_of] * losses(step)
            flow = mass[table.row_of] * chances[min(step, len(chances) - 1)]
            mass = gamma * (flow @ backup.leads)
    else:
        if gamma == 1:
            bound.expect_an_end()
        reached = np.isfinite(bound.distance)[table.row_of]
        visits = backup.occupancy(bound.probability * reached, gamma)[table.row_of]
        cost = visits * np.where(reached, losses(0), 0)
    index, pair = table.index, table.pair_of
    by_pair, gap = np.bincount(pair, cost), np.bincount(pair, losses(0)) / np.bincount(pair)
    worst = argmax_by_group(np.where(gap + by_pair > 0, gap + by_pair, np.nan), index.first_pair)
    gaps, costs = np.bincount(index.state_of, gap), np.bincount(index.state_of, by_pair)
    found = [
        Mistake(
            *index.pair(worst[s]), solution.best[index.states[s]], float(gaps[s]), float(costs[s])
        )
        for s in np.flatnonzero(worst >= 0)
    ]
    return tuple(sorted(found, key=lambda mistake: (-mistake.cost, -mistake.gap)))


def _regret_or_infinite(positions: Ints, solution: Solution) -> float:
    try:
        values = values_of(greedy(solution.table, positions), solution.gamma)
        return shortfall(values.episode_return, solution.episode_return)
    except EndlessEpisodeError:
        return np.inf


def regret_curve(runs: Run | Sequence[Run], level: float = 0.95) -> Curve:
    """The greedy policy's regret at each checkpoint; for several runs, the mean with a band.

    The policy acts at random where the run had not yet been. A checkpoint at which some run's
    policy never ends has no regret, and is left out.
    """
    curves = []
    for run in [runs] if isinstance(runs, Run) else runs:
        solution = solve(table_of(run), run.origin.gamma)
        regrets = {n: _regret_or_infinite(at, solution) for n, at in run.noted.items()}
        finite = {n: value for n, value in regrets.items() if value < np.inf}
        curves.append(Curve(np.array(list(finite)), np.array(list(finite.values()))))
    return Curve.across(curves, (0, np.inf), level)


def error_curve(results: Prediction | Sequence[Prediction], level: float = 0.95) -> Curve:
    """The squared error of the episode's return as it went; for several, the mean with a band.

    As in the textbook, a weighted estimate counts as 0 until some episode has a weight.
    """
    curves = []
    for result in [results] if isinstance(results, Prediction) else results:
        truth, curve = of(result).episode_return, result.convergence()
        before = CHECKPOINTS[
            : checkpoints_to(int(curve.episodes[0]) - 1 if curve else result.episodes)
        ]
        errors = np.append(np.zeros(len(before)), curve.mean) - truth
        curves.append(Curve(np.append(before, curve.episodes), errors**2))
    return Curve.across(curves, (0, np.inf), level)
