"""Results as tidy tables: a row for each state or pair, a column for each fact."""

import csv
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from attrs import field, frozen

from mcpure.atomic import replacing, writable
from mcpure.core import checks
from mcpure.core.estimate import Average
from mcpure.core.labels import field_names
from mcpure.files.logs.cells import to_cell, writable_label
from mcpure.files.logs.raw_table import joined
from mcpure.files.logs.rows import Labels, are_episodes, header, in_use, rows_of
from mcpure.files.stored.classes import StandIn
from mcpure.results.return_distribution import ReturnDistribution
from mcpure.results.run import Run
from mcpure.statistics.estimates import Estimates, Keyed

Table = dict[str, Any]
"""Columns by name: lists of states, their fields or actions, and arrays of numbers."""


def _state_columns(states: Sequence[Hashable], others: Table) -> Table:
    """A column for each named field, if all the states have the same ones."""
    # One of each class will do, but stand-ins for absent classes all have the same type.
    kinds = {
        state.__stored__[0] if isinstance(state, StandIn) else type(state): state
        for state in states
    }
    shapes = set(map(field_names, kinds.values()))
    names = shapes.pop() if len(shapes) == 1 else ()
    prefix = "state_" if set(names) & set(others) else ""
    columns = {prefix + name: [getattr(state, name) for state in states] for name in names}
    return columns or {"state": list(states)}


def _facts(values: Keyed[Any], level: float) -> Table:
    if not isinstance(values, Estimates):
        return {"value": np.array(list(values.values()), np.float64)}
    facts: Table = {"mean": values.mean, "count": values.visits.astype(np.int64)}
    if values.kind is not Average:
        low, high = values.intervals(level)
        facts |= {"stderr": values.stderr, "low": low, "high": high}
    return {name: column[values.numbers] for name, column in facts.items()}


def _table(result: Any, level: float) -> Table:
    if isinstance(result, ReturnDistribution):
        shares = result.probabilities
        return {"return": result.values, "probability": shares, "cdf": shares.cumsum()}
    values = result.q if isinstance(result, Run) else getattr(result, "v", result)
    if not isinstance(values, Keyed):
        hint = "; episodes are written by mc.write_episodes" if are_episodes(result) else ""
        raise TypeError(
            "expected a Prediction, a Run, exact values, the .v or .q of one, or a distribution, "
            f"not {checks.brief(result)}{hint}"
        )
    keys, facts = list(values), _facts(values, level)
    if isinstance(result, Run):
        facts["greedy"] = np.array([result.policy[state] == action for state, action in keys], bool)
    if values.by_pair:
        keys, facts = [state for state, _ in keys], {"action": [a for _, a in keys]} | facts
    return _state_columns(keys, facts) | facts


def _log(episodes: Any) -> Table:
    labels = {"state": Labels(), "action": Labels()}
    rows = joined(list(rows_of(episodes, *labels.values())))
    rows |= {name: _array(list(seen.numbers))[rows[name]] for name, seen in labels.items()}
    return {name: rows[name] for name in header(in_use(rows))}


def _array(labels: Sequence[Hashable]) -> Any:
    """Numbers of one kind as such; all else as objects, so that 1 and None stay what they are."""
    kinds = {type(label) for label in labels}
    if len(kinds) == 1 and issubclass(kinds.pop(), int | float | np.number | np.bool_):
        numbers = np.array(labels)
        if isinstance(labels[0], float) or numbers.dtype != np.float64:  # Not if ints overflow.
            return numbers
    return np.fromiter(labels, object, len(labels))


def to_frame(result: Any, level: float = 0.95) -> Any:
    """A pandas data frame of a result: V of a prediction or exact values, Q of a run.

    Pass `result.q` for Q. A state's named fields become columns. `low` and `high` are the ends of
    the interval at `level`; a run's Q has none. Episodes give the rows of their log, and a
    distribution of returns a row for each return.
    """
    try:
        import pandas
    except ImportError as error:
        raise ImportError(
            'mc.to_frame needs pandas: run pip install ".[pandas]" in a clone of mcpure. '
            "mc.to_csv works without it"
        ) from error
    level = checks.confidence(level)
    table = _log(result) if are_episodes(result) else _table(result, level)
    columns = {}
    for name, column in table.items():
        array = _array(column) if isinstance(column, list) else column
        # Without the dtype, None would turn into NaN.
        columns[name] = pandas.Series(array, dtype=array.dtype, copy=False)
    return pandas.DataFrame(columns, copy=False)


def _cell(label: Hashable) -> str:
    try:
        return to_cell(writable_label(label))
    except TypeError:  # A table is for reading, and need not turn back into the state.
        return to_cell(str(label))


@frozen
class to_csv:
    """The stage that writes the table that `to_frame` gives, and returns the path.

    It needs no pandas. Text that a spreadsheet would take for something else is put in quotes.
    """

    path: Path = field(converter=writable)
    level: float = field(default=0.95, converter=checks.confidence)

    def __call__(self, result: Any) -> Path:
        table = _table(result, self.level)
        columns = [
            map(_cell, column) if isinstance(column, list) else column.tolist()
            for column in table.values()
        ]
        with replacing(self.path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(table)
            writer.writerows(zip(*columns, strict=True))
        return self.path
