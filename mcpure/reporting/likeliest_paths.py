"""A policy's most likely episodes on a map, read from the table and never sampled."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from attrs import frozen
from scipy import sparse
from scipy.sparse import csgraph

from mcpure.core.geometry import crossed
from mcpure.core.layout import Layout, Place, Shift
from mcpure.core.record import Floats
from mcpure.reporting.state_view import StateView
from mcpure.tabular.table import Table

_GOLDEN = (5**0.5 - 1) / 2
_TIE_BREAK = 1e-9  # Of two equally likely ways, the shorter; and no edge may weigh nothing.
_ONE_SQUARE = (0, -1), (1, 0), (0, 1), (-1, 0)


class Stop(NamedTuple):
    """Where a step runs into something, such as a "wall", a "hole" or the "goal"."""

    kind: str
    """Empty if the map does not tell."""
    right: float = 0
    down: float = 0
    """In squares, from the middle of the one that the step began on."""


@frozen
class Leg:
    """Places joined by straight lines. The step from the last one ends the episode, or jumps."""

    places: tuple[Place, ...]
    stop: Stop


@frozen
class Path:
    """The likeliest way from one start to the end of an episode. A restart begins a new leg."""

    legs: tuple[Leg, ...]
    probability: float


@frozen(eq=False)
class _Map:
    """A table says which state follows a step. Its layout says what the step met on the way."""

    table: Table
    layout: Layout
    odds: Floats
    """By outcome: its probability under the policy, given its row."""

    @cached_property
    def place_of(self) -> dict[object, Place]:
        return {place.state: place for place in self.layout.places}

    @cached_property
    def obstacles(self) -> dict[Shift, str]:
        """The features on which no state stands."""
        stood_on = {(place.column, place.row) for place in self.layout.places}
        kinds = {(s.column, s.row): s.kind for s in self.layout.squares if s.kind != "start"}
        return {square: kind for square, kind in kinds.items() if square not in stood_on}

    def stop(self, place: Place, shift: Shift) -> Stop | None:
        """What a straight line first enters that is no road. Beyond the edge is wall."""
        width, height = len(self.layout.columns.labels), len(self.layout.rows.labels)
        for square in crossed(*shift):
            column, row = place.column + square[0], place.row + square[1]
            inside = 0 <= column < width and 0 <= row < height
            if kind := self.obstacles.get((column, row)) if inside else "wall":
                share = max(
                    (abs(k) - 0.5) / abs(d) for k, d in zip(square, shift, strict=True) if k
                )
                return Stop(kind, share * shift[0], share * shift[1])
        return None

    def outcomes(self, row: int, after: int) -> list[int]:
        """Those that lead from one row to another, or to −1, the likeliest first."""
        table = self.table
        own = range(*table.first_outcome[table.first_choice[row : row + 2]])
        found = [i for i in own if table.successor[i] == after and self.odds[i] > 0]
        return sorted(found, key=lambda i: -self.odds[i])

    def shifts(self, place: Place, outcomes: Sequence[int]) -> Iterator[Shift]:
        """How the actions behind these outcomes can move a state; one square, if none is stated."""
        stated = {move.action: move.shifts for move in self.layout.moves}
        for choice in self.table.choice_of[outcomes]:
            action = self.table.index.pair(self.table.pair_of[choice])[1]
            for right, down in stated.get(action) or _ONE_SQUARE:
                yield place.velocity[0] + right, place.velocity[1] + down

    def interruption(self, row: int, after: int) -> Stop | None:
        """What ends a leg at this step, unless it is an ordinary move."""
        table, outcomes = self.table, self.outcomes(row, after)
        here = self.place_of[table.state(row)]
        met = {shift: self.stop(here, shift) for shift in self.shifts(here, outcomes)}
        stops = [stop for stop in met.values() if stop]
        if after < 0:  # With a goal and a hole both in reach, the reward tells which it was.
            won = table.reward[outcomes[0]] == table.reward[table.successor < 0].max()
            ends = [stop for stop in stops if stop.kind != "wall"]
            return max(ends, key=lambda stop: (stop.kind == "goal") == won, default=Stop(""))
        there = self.place_of[table.state(after)]
        moved = there.column - here.column, there.row - here.row
        restarts = table.initial[after] > 0 and moved not in met and any(moved)
        if restarts or there.panel != here.panel or self.stop(here, moved):
            return next((stop for stop in stops if restarts and stop.kind != "goal"), Stop(""))
        return None

    def legs(self, rows: Sequence[int]) -> Iterator[Leg]:
        places = []
        for row, after in pairwise([*rows, -1]):
            places.append(self.place_of[self.table.state(row)])
            if stop := self.interruption(row, after):
                yield Leg(tuple(places), stop)
                places = []


def _ways_to_the_end(table: Table, odds: Floats) -> tuple[Floats, list[int]]:
    """By row: the likeliest way's probability, as minus its logarithm, and its next row."""
    taken, end = np.flatnonzero(odds > 0), table.rows
    here = table.row_of[table.choice_of[taken]]
    there = np.where(table.successor[taken] < 0, end, table.successor[taken])
    # Endings with different rewards are different endings, so only the likeliest is an edge.
    final = np.full(end, -1)
    endings = taken[there == end][np.argsort(odds[taken[there == end]], kind="stable")]
    final[table.row_of[table.choice_of[endings]]] = endings
    kept = (there != end) | (final[here] == taken)
    backward = sparse.csr_matrix((odds[taken[kept]], (there[kept], here[kept])), (end + 1,) * 2)
    backward.data = _TIE_BREAK - np.log(np.minimum(backward.data, 1))
    cost, onward = csgraph.dijkstra(backward, indices=end, return_predecessors=True)
    return cost[:end], onward.tolist()


def likeliest_paths(view: StateView, most: int) -> list[Path]:
    """From up to `most` starts, evenly spread over those from which the policy can end.

    A path is left out if the time limit would cut it, or it passes a state that has no place.
    """
    table, layout, policy = view.table, view.layout, view.target
    if table is None or layout is None or policy is None:
        return []
    # Of a policy that changes with time, these are the first step's choices.
    map_ = _Map(table, layout, table.probability * policy.probability[table.choice_of])
    cost, onward = _ways_to_the_end(table, map_.odds)
    starts = np.flatnonzero((table.initial > 0) & np.isfinite(cost))
    spread = np.linspace(0, len(starts) - 1, min(most, len(starts))).round().astype(int)
    if len(starts) > 10 * most:  # Over a whole grid, even steps could all land on one edge.
        spread = (np.arange(1, most + 1) * _GOLDEN % 1 * len(starts)).astype(int)
    paths = []
    for start in starts[spread].tolist():
        rows = [start]
        while onward[rows[-1]] != table.rows:
            rows.append(onward[rows[-1]])
        placed = all(table.state(row) in map_.place_of for row in rows)
        if placed and len(rows) <= (table.time_limit or len(rows)):
            paths.append(Path(tuple(map_.legs(rows)), float(np.exp(-cost[start]))))
    return paths
