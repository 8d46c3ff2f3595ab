"""Whether a layout can be drawn, and which of a result's states each of its cells shows."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from toolz import groupby

from mcpure.core.checks import brief
from mcpure.core.labels import fields_of
from mcpure.core.layout import Axis, Layout, Place, Square
from mcpure.core.record import Floats, Ints
from mcpure.tabular.index import Index

MOST_CELLS = 4_000
"""A layout with more cells than this is not drawn."""
_SPARSEST = 10  # Cells for each state.


def cell_count(layout: Layout) -> int:
    return len(layout.columns.labels) * len(layout.rows.labels) * len(layout.panels)


def _is_a_pair_of_integers(state: object) -> bool:
    if not isinstance(state, tuple) or len(state) != 2:
        return False
    return all(isinstance(part, Integral) and not isinstance(part, bool) for part in state)


def default_layout(states: Sequence[Any]) -> Layout | None:
    """For pairs of integers that fill a good part of it: a grid, by row and then by column."""
    if len(states) < 2 or not all(map(_is_a_pair_of_integers, states)):
        return None
    rows, columns = (
        {n: at for at, n in enumerate(sorted(set(ns)))} for ns in zip(*states, strict=True)
    )
    if len(rows) * len(columns) > min(MOST_CELLS, _SPARSEST * len(states)):
        return None
    down, across = fields_of(states[0]) or ("First number", "Second number")
    return Layout(
        rows=Axis(down, map(str, rows)),
        columns=Axis(across, map(str, columns)),
        places=(Place(state, columns[state[1]], rows[state[0]]) for state in states),
    )


def checked(layout: Layout, environment: str) -> Layout:
    """`layout`, or an error where it would draw something wrong."""
    columns, rows = layout.columns.labels, layout.rows.labels
    where = f"the layout of {environment}"
    for label in (*columns, *rows, *layout.panels):
        if not isinstance(label, str):
            raise TypeError(f"{where} has the label {brief(label)}; expected text")
    sizes = len(columns), len(rows), len(layout.panels)
    cells: list[Place | Square] = [*layout.places, *layout.squares]
    for cell in cells:
        at = cell.column, cell.row, getattr(cell, "panel", 0)
        if not all(0 <= i < size for i, size in zip(at, sizes, strict=True)):
            raise ValueError(
                f"{where} has {brief(cell)} outside its (columns, rows, panels) of {sizes}"
            )
    for fact in layout.facts:
        if len(fact.probabilities) != len(columns):
            raise ValueError(f"{where} needs one probability for each column in {brief(fact)}")
    return layout


class Cells(NamedTuple):
    """By cell. Where several states share one, it shows the most prominent."""

    places: list[Place]
    numbers: Ints
    """The state's number in the index."""
    visits: Floats
    """To all the states there."""
    shared: bool


def cells_of(layout: Layout, index: Index, prominence: Floats, visits: Floats | None) -> Cells:
    ranks = prominence.tolist()
    counts = [0.0] * len(ranks) if visits is None else visits.tolist()
    known = [(p, n) for p in layout.places if (n := index.state_number(p.state)) is not None]
    sharing = groupby(lambda each: (each[0].panel, each[0].row, each[0].column), known)
    groups = [sharing[cell] for cell in sorted(sharing)]
    shown = [max(group, key=lambda each: ranks[each[1]]) for group in groups]
    return Cells(
        [place for place, _ in shown],
        np.array([number for _, number in shown], np.int64),
        np.array([sum(counts[number] for _, number in group) for group in groups]),
        len(groups) < len(known),
    )
