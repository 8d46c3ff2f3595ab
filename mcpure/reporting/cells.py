"""Which of a result's states each cell of a layout shows."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from mcpure.core.layout import Place
from mcpure.core.record import Floats, Ints
from mcpure.reporting.sheet import Sheet


class Cells(NamedTuple):
    """By cell. Where several states share one, it shows the most prominent."""

    places: list[Place]
    numbers: Ints
    """The state's number in the sheet's index."""
    visits: Floats
    """To all the states there."""
    shared: bool


_KNOWN: WeakKeyDictionary[Sheet, Cells] = WeakKeyDictionary()


def cells_of(sheet: Sheet) -> Cells:
    if sheet not in _KNOWN:
        _KNOWN[sheet] = _cells(sheet)
    return _KNOWN[sheet]


def _cells(sheet: Sheet) -> Cells:
    assert sheet.layout is not None
    prominence = sheet.prominence.tolist()
    visits = [0.0] * len(prominence) if sheet.visits is None else sheet.visits.tolist()
    sharing: dict[tuple[int, int, int], list[tuple[Place, int]]] = {}
    for place in sheet.layout.places:
        if (number := sheet.index.state_number(place.state)) is not None:
            sharing.setdefault((place.panel, place.row, place.column), []).append((place, number))
    groups = [sharing[cell] for cell in sorted(sharing)]
    shown = [max(group, key=lambda each: prominence[each[1]]) for group in groups]
    return Cells(
        [place for place, _ in shown],
        np.array([number for _, number in shown], np.int64),
        np.array([sum(visits[number] for _, number in group) for group in groups]),
        any(len(group) > 1 for group in groups),
    )
