"""Whether a layout can be drawn, and which of a result's states each of its cells shows."""

from typing import NamedTuple

import numpy as np
from toolz import groupby

from mcpure.core.layout import Layout, Place, Square
from mcpure.core.record import Floats, Ints
from mcpure.reporting.words import named
from mcpure.tabular.index import Index

MOST_CELLS = 4_000
"""A layout with more cells than this is not drawn."""


def cell_count(layout: Layout) -> int:
    return len(layout.columns.labels) * len(layout.rows.labels) * len(layout.panels)


def checked(layout: Layout, environment: str) -> Layout:
    """`layout`, or an error where it would draw something wrong."""
    columns, rows = layout.columns.labels, layout.rows.labels
    where = f"the layout of {environment}"
    for label in (*columns, *rows, *layout.panels):
        if not isinstance(label, str):
            raise TypeError(f"{where} has the label {named(label)}; expected text")
    sizes = len(columns), len(rows), len(layout.panels)
    cells: list[Place | Square] = [*layout.places, *layout.squares]
    for cell in cells:
        at = cell.column, cell.row, getattr(cell, "panel", 0)
        if not all(0 <= i < size for i, size in zip(at, sizes, strict=True)):
            raise ValueError(
                f"{where} has {named(cell)} outside its (columns, rows, panels) of {sizes}"
            )
    for fact in layout.facts:
        if len(fact.probabilities) != len(columns):
            raise ValueError(f"{where} needs one probability for each column in {named(fact)}")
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
