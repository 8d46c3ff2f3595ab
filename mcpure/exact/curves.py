"""How far policies and estimates were from the truth as a run went on."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import Any

import numpy as np

from mcpure.core import checks
from mcpure.core.environment import EndlessEpisodeError
from mcpure.core.record import Floats, Ints
from mcpure.exact.evaluation import Values, greedy, of, table_of
from mcpure.exact.solving import Solution, shortfall, solve
from mcpure.results.curve import Curve
from mcpure.results.prediction import Prediction
from mcpure.results.run import Run
from mcpure.statistics.convergence import CHECKPOINTS, checkpoints_to


def _regret_or_infinite(positions: Ints, solution: Solution) -> float:
    try:
        policy = greedy(solution.table, positions)
        values = Values(policy, policy, solution.gamma)
        return shortfall(values.episode_return, solution.episode_return)
    except EndlessEpisodeError:
        return np.inf


def regret_curve(runs: Run | Sequence[Run], level: float = 0.95) -> Curve:
    """The greedy policy's regret at each checkpoint; for several runs, the mean with a band.

    The policy acts at random where the run had not yet been. A checkpoint at which some run's
    policy never ends has no regret, and is left out.
    """
    curves, solved = [], cache(solve)
    for run in [runs] if isinstance(runs, Run) else runs:
        solution = solved(table_of(run), run.origin.gamma)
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


def _estimates(result: Any) -> Any:
    """What a run learns is Q; what a fold estimates is V."""
    return result.q if isinstance(result, Run) else result.v


def _true_values(result: Any, truth: Any) -> dict[Any, float]:
    if truth is None and isinstance(result, Run):
        q = solve(table_of(result), result.origin.gamma).q
        return dict(zip(map(q.index.pair, q.numbers), q.mean[q.numbers].tolist(), strict=True))
    if truth is None:
        values = of(result)
        reached = np.unique(values.table.observation[values.behaviour.reached]).astype(np.int64)
        states = [values.table.index.states[number] for number in reached]
        truth = dict(zip(states, values.v.at(reached).tolist(), strict=True))
    truth = getattr(truth, "q" if isinstance(result, Run) else "v", truth)
    if not isinstance(truth, Mapping):
        raise TypeError(f"truth must be a result or a mapping, not {checks.brief(truth)}")
    return {key: float(value) for key, value in truth.items() if not np.isnan(float(value))}


def _errors_of(results: Iterable[Any], truth: dict[Any, float], unvisited: float) -> Curve:
    """The mean squared error of each of one run's results."""
    expected, episodes, errors = np.array(list(truth.values())), [], []
    index, numbers = None, np.zeros(0, np.int64)
    for result in results:
        estimates = _estimates(result)
        if estimates.index is not index:
            index = estimates.index
            number_of = index.pair_number if estimates.by_pair else index.state_number
            numbers = np.array([-1 if (n := number_of(key)) is None else n for key in truth])
        found: Floats = np.append(estimates.mean, np.nan)[numbers]
        episodes.append(result.episodes)
        errors.append(np.mean((np.nan_to_num(found, nan=unvisited) - expected) ** 2))
    if (numbers < 0).all():
        raise ValueError(
            f"the results have none of the keys of truth, such as {checks.brief(list(truth)[:1])}; "
            "a fold's are states, and a control run's are (state, action)"
        )
    if (np.diff(episodes) <= 0).any():
        raise ValueError(
            "expected one run's results as it went, as from mc.scan(stage, every=...); "
            "for several runs, pass a list of such streams"
        )
    return Curve(np.array(episodes), np.array(errors))


def value_error_curve(
    results: Iterable[Any],
    truth: Any = None,
    *,
    squared: bool = False,
    unvisited: float = 0.0,
    level: float = 0.95,
) -> Curve:
    """The root mean squared error over all states, for each result that `mc.scan` gives.

    A fold's V is held to the exact values, and a control run's Q to the optimal ones; or either
    to `truth`, a result or a mapping. A key with no estimate yet counts as `unvisited`. Given
    several such streams, it is the mean over them with a band.

    >>> from mcpure import END, Model, first_visit, play, scan
    >>> coin = Model("s", [0], lambda s, a: {(1, END): 0.5, (-1, END): 0.5})
    >>> results = scan(first_visit(), every=1)(play({"s": 0}, episodes=9)(coin))
    >>> float(value_error_curve(results).mean[0])
    1.0
    """
    unvisited = checks.number("unvisited", unvisited)
    first, results = _peeked(results)
    curves, true_values = [], None
    for stream in [results] if hasattr(first, "origin") else results:
        first, stream = _peeked(stream)
        true_values = true_values or _true_values(first, truth)
        curve = _errors_of(stream, true_values, unvisited)
        curves.append(curve if squared else Curve(curve.episodes, np.sqrt(curve.mean)))
    return Curve.across(curves, (0, np.inf), level)


def _peeked(results: Any) -> tuple[Any, Iterable[Any]]:
    if isinstance(results, Iterable) and not isinstance(results, Mapping | str):
        rest = iter(results)
        if (first := next(rest, None)) is not None:
            return first, chain([first], rest)
    raise TypeError(
        f"expected the results of mc.scan(stage, every=...), not {checks.brief(results)}"
    )
