"""A policy's most likely episodes, read from the table and never sampled."""

import numpy as np
from attrs import frozen
from scipy import sparse
from scipy.sparse import csgraph

from mcpure.core.layout import Layout, Place
from mcpure.reporting.state_view import StateView

_GOLDEN = (5**0.5 - 1) / 2
_TIE_BREAK = 1e-9  # Of two equally likely ways, the shorter; and no edge may weigh nothing.


@frozen
class Path:
    """The likeliest way from one start to the end of an episode."""

    places: tuple[Place, ...]
    probability: float
    goal: Place | None
    """The table does not say where an episode ends. After its best ending, this is the goal
    square nearest to where the path was heading."""


def _goal(layout: Layout, places: list[Place]) -> Place | None:
    before, last = places[max(len(places) - 2, 0)], places[-1]

    def distance(goal: Place) -> tuple[int, int]:
        across, down = goal.column - last.column, goal.row - last.row
        along = across * (last.column - before.column) + down * (last.row - before.row)
        return across**2 + down**2, -along

    goals = [Place(None, s.column, s.row, last.panel) for s in layout.squares if s.kind == "goal"]
    return min(goals, key=distance, default=None)


def likeliest_paths(view: StateView, most: int) -> list[Path]:
    """From up to `most` starts, evenly spread over those from which the policy can end.

    A path that the time limit would cut is no episode, and is left out.
    """
    table, layout, chance = view.table, view.layout, view.chance
    if table is None or layout is None or chance is None:
        return []
    chance = chance[: len(table.row_of)]  # Of a policy that changes with time, the first step.
    odds, end = table.probability * chance[table.choice_of], table.rows
    taken = np.flatnonzero(odds > 0)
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
    starts = np.flatnonzero((table.initial > 0) & np.isfinite(cost[:end]))
    spread = np.linspace(0, len(starts) - 1, min(most, len(starts))).round().astype(int)
    if len(starts) > 10 * most:  # Over a whole grid, even steps could all land on one edge.
        spread = (np.arange(1, most + 1) * _GOLDEN % 1 * len(starts)).astype(int)
    place_of = {place.state: place for place in layout.places}
    best_ending = table.reward[table.successor < 0].max(initial=-np.inf)
    paths = []
    for start in starts[spread].tolist():
        rows = [start]
        while onward[rows[-1]] != end:
            rows.append(onward[rows[-1]])
        places = [place_of[table.state(row)] for row in rows if table.state(row) in place_of]
        if places and len(rows) <= (table.time_limit or len(rows)):
            goal = _goal(layout, places) if table.reward[final[rows[-1]]] == best_ending else None
            paths.append(Path(tuple(places), float(np.exp(-cost[start])), goal))
    return paths
