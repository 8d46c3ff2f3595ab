"""Which of a result's states each cell of a layout shows."""

from typing import NamedTuple

import numpy as np

from mcpure.core.layout import Layout, Place
from mcpure.core.record import Floats, Ints
from mcpure.tabular.index import Index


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
    sharing: dict[tuple[int, int, int], list[tuple[Place, int]]] = {}
    for place in layout.places:
        if (number := index.state_number(place.state)) is not None:
            sharing.setdefault((place.panel, place.row, place.column), []).append((place, number))
    groups = [sharing[cell] for cell in sorted(sharing)]
    shown = [max(group, key=lambda each: ranks[each[1]]) for group in groups]
    return Cells(
        [place for place, _ in shown],
        np.array([number for _, number in shown], np.int64),
        np.array([sum(counts[number] for _, number in group) for group in groups]),
        any(len(group) > 1 for group in groups),
    )
