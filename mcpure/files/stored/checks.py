"""What a loaded record must satisfy before kernels, which check no bounds, may see it."""

import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcpure.core.checks import LARGEST_REWARD, SUM_TOLERANCE
from mcpure.core.record import Floats, Ints
from mcpure.files.stored.archive import expect
from mcpure.files.stored.classes import KINDS, Shape
from mcpure.results.history import History
from mcpure.results.origin import Origin
from mcpure.results.prediction import Prediction
from mcpure.results.run import Run
from mcpure.statistics.cells import Statistics, cells_in
from mcpure.statistics.convergence import checkpoints_to
from mcpure.statistics.moments import Moments
from mcpure.tabular.index import Index
from mcpure.tabular.table import Table

_SLACK = 10 * SUM_TOLERANCE
_MOST_BINS = 4000
_HUGE = float(np.finfo(float).max)


def _within(name: str, values: NDArray[Any], size: int, low: Any, high: Any) -> None:
    """NaN is within no range."""
    expect(len(values) == size, f"{name} has {len(values):,} entries, not {size:,}")
    expect(((values >= low) & (values <= high)).all(), f"{name} has an entry out of range")


def _sums_to_one(name: str, chances: Floats, edges: Ints) -> None:
    expect((abs(np.add.reduceat(chances, edges) - 1) <= _SLACK).all(), f"{name} does not sum to 1")


def _counts(name: str, cells: Moments, shape: tuple[int, ...]) -> None:
    expect(cells.shape == shape, f"{name} has the shape {cells.shape}, not {shape}")
    for count in ("samples", "visits"):
        _within(f"{name}.{count}", cells[count], len(cells), 0, _HUGE)


def shape(it: Shape) -> None:
    expect(it.kind in KINDS, "a class is of an unknown kind")
    named = all(name.isidentifier() and not name.startswith("__") for name in it.fields)
    expect(named and set(it.compared) <= set(it.fields), "a class has impossible fields")
    if it.kind == "enum":
        expect(it.fields == ("name", "value") and len(it.compared) == 1, "an enum has other fields")


def index(it: Index) -> None:
    pairs = len(it.state_of)
    expect(len(set(it.states)) == len(it.states), "a state is listed twice")
    expect(len(set(it.actions)) == len(it.actions), "an action is listed twice")
    state_of, action_of = it.state_of.astype(np.int64), it.action_of.astype(np.int64)
    _within("state_of", state_of, pairs, 0, len(it.states) - 1)
    _within("action_of", action_of, pairs, 0, len(it.actions) - 1)
    expect(np.diff(np.sort(state_of * len(it.actions) + action_of)).all(), "a pair is listed twice")
    if it.complete:
        in_order = (np.diff(state_of) >= 0).all()
        expect(in_order and np.diff(it.first_pair).all(), "states lack their runs of pairs")


def table(it: Table) -> None:
    rows, states, outcomes = it.rows, len(it.index.states), len(it.probability)
    expect(it.index.complete and 0 < states <= rows, "a table lacks states or actions")
    _within("observation", it.observation, rows, 0, states - 1)
    expect(np.bincount(it.observation, minlength=states).all(), "a state has no row")
    _within("initial", it.initial, rows, 0, 1 + _SLACK)
    _sums_to_one("initial", it.initial, np.zeros(1, np.int64))
    edges = it.first_outcome
    _within("first_outcome", edges, it.first_choice[-1] + 1, 0, outcomes)
    rising = edges[0] == 0 and edges[-1] == outcomes and (np.diff(edges) > 0).all()
    expect(rising, "first_outcome does not rise from the first outcome to the last")
    _within("probability", it.probability, outcomes, np.nextafter(0, 1), 1 + _SLACK)
    _sums_to_one("probability", it.probability, edges[:-1])
    _within("reward", it.reward, outcomes, -LARGEST_REWARD, LARGEST_REWARD)
    _within("successor", it.successor, outcomes, -1, rows - 1)
    expect(it.copies in (1, it.time_limit) and not rows % it.copies, "copies does not fit the rows")


def origin(it: Origin) -> None:
    expect(it.bounds[0] <= it.bounds[1], "the bounds are reversed")
    expect(len(it.skipped) in (0, len(it.episode_ranges)), "skipped does not fit used")
    for (seed, start, stop), skipped in it.runs:
        expect(len(skipped) in (0, -((start - stop) // 8)), "skipped does not fit its run")
        expect(type(seed) in (int, str) and start <= stop, "used lists impossible episodes")
    for name, chances in (("behaviour", it.behaviour), ("target", it.target)):
        if chances is not None:
            choices = -1 if it.table is None else len(it.table.first_outcome) - 1
            _within(name, chances, choices, 0, 1 + _SLACK)


def statistics(it: Statistics) -> None:
    layers, noted = it.convergence.shape
    expect(
        layers in (1, 2) and noted <= checkpoints_to(it.episodes), "the trace has the wrong shape"
    )
    _counts("moments", it.moments, (layers, cells_in(it.index)))
    _counts("trace", it.convergence, (layers, noted))
    expect(it.timed_out <= it.episodes, "more episodes timed out than there were")


def prediction(it: Prediction) -> None:
    model, now, then = it.origin.table, it.statistics, it.resume_point or it.statistics
    earlier = then.episodes <= now.episodes and len(then.moments) == len(now.moments)
    expect(earlier, "settled is not an earlier form of the statistics")
    expect(it.resume_point is None or len(it.origin.seeds) == 1, "settled comes without a seed")
    if model is not None:
        expect(it.origin.behaviour is not None, "the table comes without the policy played")
        expect(now.index is then.index is model.index, "the index is not the table's")


def history(it: History) -> None:
    bins = len(it.ends)
    expect(bins <= _MOST_BINS and it.totals.shape == (bins, 4), "the bins have the wrong shape")
    _within("totals", it.totals, bins, [-_HUGE, 0, 0, 0], [_HUGE, 2.0**63, 2.0**63, 2.0**63])
    for name, numbers in (("ends", it.ends), ("checkpoints", it.checkpoints)):
        rising = (numbers > np.append(0, numbers)[:-1]).all()
        expect(rising, f"{name} does not rise")


def run(it: Run) -> None:
    memory, past, model, pairs = (
        it.learner_state,
        it.history,
        it.origin.table,
        len(it.index.state_of),
    )
    expect(it.index.complete and len(it.origin.seeds) == 1, "the run lacks actions or a seed")
    expect(max(it.abandoned, it.timed_out_episodes) <= it.episodes, "episodes are miscounted")
    _within("value", memory.value, pairs, -np.inf, _HUGE)
    _within("score", memory.score, pairs, -np.inf, _HUGE)
    _counts("moments", memory.moments, (pairs,))
    if model is None:
        generator = isinstance(json.loads(memory.random_state or "null"), dict)
        expect(generator and memory.starts is None, "a simulator's run lacks its generator")
    else:
        expect(it.index is model.index, "the index is not the table's")
    if memory.starts is not None:
        _within("starts", memory.starts, pairs, 0, _HUGE / max(pairs, 1))
        expect(memory.starts.any(), "starts has no weight")
    expect(past.ends.max(initial=0) == it.episodes, "the history does not end with the run")
    expect(past.checkpoints.max(initial=0) <= it.episodes, "a checkpoint lies after the end")
    expect(past.greedy.shape[1] == len(it.index.states), "greedy does not fit the states")
    _within("greedy", past.greedy, len(past.checkpoints), -1, np.diff(it.index.first_pair) - 1)
